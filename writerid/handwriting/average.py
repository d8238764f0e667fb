"""The running posterior average, kept for each session's leading writers only."""

import numpy as np

from writerid.handwriting.track import LEADER

KEPT = 12
# Window n has a share of about LATENESS / n: its posterior rests on all the ink before it, so it counts for more.
LATENESS = 12.0

AVERAGE = np.dtype((LEADER, (KEPT,)))


def share_of(weight: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The share in the average of a window of this `weight`, when the weights so far come to `total`."""
    return LATENESS * weight / (total + (LATENESS - 1) * weight)


def merged(average: np.ndarray, uids: np.ndarray, posteriors: np.ndarray, share: np.ndarray) -> np.ndarray:
    """`average` (sessions, KEPT), best first, after one more window's leading `uids` and `posteriors` (sessions, k)."""
    same = average["uid"][:, :, None] == uids[:, None, :]
    kept = average["posterior"] * (1 - share[:, None])
    added = posteriors * share[:, None] + (kept[:, None, :] @ same)[:, 0]
    values = np.concatenate([np.where(same.any(2), 0, kept), added], axis=1)
    order = np.argsort(-values, axis=1, kind="stable")[:, :KEPT]
    sessions = np.arange(len(order))[:, None]
    result = np.empty(average.shape, LEADER)
    result["uid"] = np.concatenate([average["uid"], uids], axis=1)[sessions, order]
    result["posterior"] = values[sessions, order]
    return result
