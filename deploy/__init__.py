"""Deployment files, and the local servers that stand in for a deployment."""
