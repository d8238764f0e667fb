"""SVC tables."""

import numpy as np

from writerid.errors import BadInput
from writerid.ink.sample import Ink


def read_svc(text: str) -> Ink:
    try:
        rows = np.loadtxt(text.splitlines()[1:], ndmin=2)
        return Ink(rows[:, 0], -rows[:, 1], np.cumsum(rows[:, 3] == 0), rows[:, 2], rows[:, 6])
    except (ValueError, IndexError):
        raise BadInput("not a known ink format") from None
