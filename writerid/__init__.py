"""Tells who is writing, while they write."""
