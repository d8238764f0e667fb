"""Tell an ink file's format from its content."""

import numpy as np

from writerid.errors import BadInput
from writerid.ink.files.checks import checked
from writerid.ink.files.inkml import read_inkml
from writerid.ink.files.limits import MAX_FILE_BYTES
from writerid.ink.files.markup import parse_xml
from writerid.ink.files.spreadsheet import decode
from writerid.ink.files.svc import read_svc
from writerid.ink.sample import Ink


def read_ink(data: bytes) -> Ink:
    """The pen-down points of a file in any supported format. Raises only `BadInput`."""
    if len(data) > MAX_FILE_BYTES:
        raise BadInput(f"the file is larger than {MAX_FILE_BYTES >> 20} MiB: split it")
    with np.errstate(all="ignore"):  # `checked` refuses whatever overflowed
        if data.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
            return checked(read_inkml(parse_xml(data)))
        return checked(read_svc(decode(data)))
