"""Recognise a copy of an earlier signature: nobody signs twice exactly alike.

Only the path is looked at, so dropping or rewriting the clock and pressure hides nothing.
"""

from collections.abc import Sequence

import numpy as np

from writerid.ink.sample import Ink
from writerid.signature.align import align

FINGERPRINT_POINTS = 250
_MIN_POINTS = 10
_OUTLINE_POINTS = 64
_MAX_ROUNDS = 12
# Residuals, as shares of the signature's radius. Chosen on writers 1-20 of SVC 2004.
_POINTWISE_LIMIT = 0.02
_PATH_LIMIT = 0.006
_OUTLINE_LIMIT = 0.4


def fingerprint(ink: Ink) -> np.ndarray:
    """Up to 250 of the ink's points, centred and scaled: float16 of shape (points, 2), at most 1,000 bytes."""
    picked = np.linspace(0, len(ink) - 1, min(len(ink), FINGERPRINT_POINTS)).round().astype(int)
    points = np.column_stack([ink.x[picked], ink.y[picked]]).astype(np.float64)
    if len(points) < _MIN_POINTS or not np.isfinite(points).all() or not np.ptp(points, axis=0).any():
        return np.zeros((0, 2), np.float16)
    points = (points - points[0]) / np.ptp(points, axis=0).max()
    points -= points.mean(0)
    return (points / _size(points)).astype(np.float16)


def is_replay(fingerprint: np.ndarray, earlier: Sequence[np.ndarray]) -> bool:
    """Whether some earlier signature, moved, stretched or turned, has this very path."""
    new = fingerprint.astype(np.float64).reshape(-1, 2)
    if not (len(new) and len(earlier)):
        return False
    outline = _outline(new)
    return any(len(old) and _is_copy(new, outline, old.astype(np.float64).reshape(-1, 2)) for old in earlier)


def _is_copy(new: np.ndarray, new_outline: np.ndarray, old: np.ndarray) -> bool:
    # A simple flourish can be repeated much more closely than a name can.
    intricacy = np.clip((_distances(old)[-1] - 3) / 5, 0.05, 1)
    matched = _spread(new, np.arange(len(new)), len(old))
    # Jitter averages out along the path, and the differences between two real signatures do not.
    if _size(_smoothed(old - _mapped(matched, matched, old), 9)) < intricacy * _POINTWISE_LIMIT:
        return True
    return _follows_path(new, new_outline, old, intricacy * _PATH_LIMIT)


def _follows_path(new: np.ndarray, new_outline: np.ndarray, old: np.ndarray, limit: float) -> bool:
    """Whether `new` stays on `old`'s path, however the two were sampled."""
    old_outline = _outline(old)
    if _size(old_outline - _mapped(new_outline, new_outline, old_outline)) > _OUTLINE_LIMIT:
        return False
    new = _mapped(new, new_outline, old_outline)
    # Refine the map for as long as that pays. The first round, on a few points only, dismisses most signatures.
    stride, previous = len(new) // _OUTLINE_POINTS + 1, 8 * limit
    for _ in range(_MAX_ROUNDS):
        feet = _feet(new[::stride], old)
        new = _mapped(new, new[::stride], feet)
        residual = np.hypot(*_smoothed(new[::stride] - feet, max(5 // stride, 1)).T).mean()
        if not limit <= residual < 0.93 * previous:
            break
        stride, previous = 1, min(residual, 4 * limit)
    return bool(residual < limit)


def _feet(points: np.ndarray, path: np.ndarray) -> np.ndarray:
    """For each point, the nearest place on the segments of `path` that it is aligned with."""
    rows, columns = align(points, path)
    neighbours = np.concatenate([columns - 1, columns + 1]).clip(0, len(path) - 1)
    rows, corners = np.tile(rows, 2), path[np.tile(columns, 2)]
    steps, offsets = path[neighbours] - corners, points[rows] - corners
    reached = steps * (_dot(offsets, steps) / (_dot(steps, steps) + 1e-12)).clip(0, 1)[:, None]
    nearest_first = np.lexsort((_dot(offsets - reached, offsets - reached), rows))
    return (corners + reached)[nearest_first[rows[nearest_first].searchsorted(np.arange(len(points)))]]


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[:, 0] * b[:, 0] + a[:, 1] * b[:, 1]


def _distances(points: np.ndarray) -> np.ndarray:
    return np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())


def _outline(points: np.ndarray) -> np.ndarray:
    """Points at even distances along the path."""
    points = _smoothed(points, 3)
    return _spread(points, _distances(points), _OUTLINE_POINTS)


def _spread(points: np.ndarray, along: np.ndarray, count: int) -> np.ndarray:
    at = np.linspace(0, along[-1], count)
    return np.column_stack([np.interp(at, along, column) for column in points.T])


def _mapped(points: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """`points` under the affine map that takes `source` nearest to `target`."""
    origin, image = source.mean(0), target.mean(0)
    source = source - origin
    linear = np.linalg.solve(source.T @ source + 1e-6 * np.eye(2), source.T @ (target - image))
    return (points - origin) @ linear + image


def _smoothed(points: np.ndarray, width: int) -> np.ndarray:
    sums = np.zeros((len(points) + 1, 2))
    points.cumsum(0, out=sums[1:])
    width = min(width, len(points) // 8 + 1)
    return (sums[width:] - sums[:-width]) / width


def _size(points: np.ndarray) -> float:
    return float(np.sqrt((points**2).sum() / len(points)))
