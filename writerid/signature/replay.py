"""Recognise a copy of an earlier signature."""

from collections.abc import Sequence

import numpy as np

from writerid.ink.sample import Ink


def fingerprint(ink: Ink) -> np.ndarray:
    """A small array that stays nearly the same when the ink is moved or scaled."""
    if len(ink) < 2:
        return np.zeros(256, np.float16)
    at = np.linspace(0, len(ink) - 1, 128)
    points = np.array([np.interp(at, np.arange(len(ink)), column - column.mean()) for column in (ink.x, ink.y)])
    return (points.ravel() / (np.linalg.norm(points) or 1)).astype(np.float16)


def is_replay(fingerprint: np.ndarray, earlier: Sequence[np.ndarray]) -> bool:
    return any(np.linalg.norm(fingerprint.astype(float) - other) < 0.02 for other in earlier)
