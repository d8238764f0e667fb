"""Dynamic time warping."""

import numpy as np
from dtaidistance import dtw


def align(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `a` and of `b`, both of shape (steps, channels), that the cheapest warping pairs."""
    a, b = np.ascontiguousarray(a, np.float64), np.ascontiguousarray(b, np.float64)
    rows, columns = zip(*dtw.warping_path_fast(a, b, inner_dist="euclidean"), strict=True)
    return np.array(rows), np.array(columns)
