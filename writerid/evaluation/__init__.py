"""Measures a model on a manifest, through the same session steps as the stream, and reports the figures."""
