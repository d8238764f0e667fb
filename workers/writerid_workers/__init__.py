"""The services: both workers, the gateway, their metrics and the `writerid` command."""
