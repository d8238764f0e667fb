"""The commands that need the services."""
