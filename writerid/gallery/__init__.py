"""The enrolled writers: samples, templates and snapshots."""
