"""Ink files as devices save them."""

from writerid.ink.files.inkml_writer import write_inkml
from writerid.ink.files.limits import MAX_FILE_BYTES, MAX_FILE_POINTS
from writerid.ink.files.read import read_ink

__all__ = ["MAX_FILE_BYTES", "MAX_FILE_POINTS", "read_ink", "write_inkml"]
