"""Checking a signature against a writer's references."""
