"""The skew and the size of writing, from its marks."""

import numpy as np

from writerid.pages.marks import Marks

MAX_SKEW_DEGREES = 15
_SHORTEST_LINE = 10  # times the size; a word or two shows no direction
_SAMPLE = 12_000  # pixels


def skew(marks: Marks) -> float:
    """The angle in radians at which the ink falls into the sharpest lines."""
    if np.ptp(marks.x) < _SHORTEST_LINE * size(marks):
        return 0.0
    step = len(marks.x) // _SAMPLE + 1
    x, y = marks.x[::step] - marks.x[::step].mean(), marks.y[::step]
    pitch = np.float32(max(np.ptp(x) / 500, 1))
    x, y = x / pitch, y / pitch

    def sharpness(degrees: float) -> float:
        rows = y - x * np.float32(np.tan(np.radians(degrees)))
        profile = np.bincount((2 * (rows - rows.min())).astype(np.intp)).astype(np.float64)
        profile = np.convolve(profile, [1, 2, 3, 4, 3, 2, 1])
        return float(profile @ profile)

    coarse = max(sorted(range(-MAX_SKEW_DEGREES, MAX_SKEW_DEGREES + 1), key=abs), key=sharpness)
    return float(np.radians(max(coarse + np.linspace(-0.8, 0.8, 9), key=sharpness)))


def size(marks: Marks) -> float:
    """The typical height in pixels of a level mark, by ink: dots hardly count."""
    return float(np.exp(np.average(np.log(marks.height), weights=marks.area)))
