"""How large an ink file may be."""

from writerid.errors import BadInput

MAX_FILE_BYTES = 64 * 2**20
MAX_FILE_POINTS = 2_500_000  # over three hours of pen-down time at 200 Hz
MAX_CHANNELS = 64
MAX_XML_ELEMENTS = 250_000
MAX_XML_DEPTH = 200


def limit_points(count: int) -> None:
    """Call before the points are parsed, so that too many cost no memory."""
    if count > MAX_FILE_POINTS:
        raise BadInput(f"the file has more than {MAX_FILE_POINTS:,} points: split it")
