"""How two signatures differ once they are aligned."""

import numpy as np

from writerid.signature.align import align
from writerid.signature.series import ALIGNED, GROUPS, Series

# Each group's mean distance where both pens are down or both lifted, then where both are down; and how unevenly
# time had to be stretched.
RESIDUALS = (*GROUPS, *(f"{group}_down" for group in GROUPS), "rhythm")
_RHYTHM_STEPS = 10
_GROUP_STARTS = [group.start for group in GROUPS.values()]


def residuals(a: Series, b: Series) -> np.ndarray:
    """The `RESIDUALS`, shape (15,).

    Steps where only one pen is lifted are left out: people join or part their strokes differently from day to day.
    """
    rows, columns = align(a.channels[:, ALIGNED], b.channels[:, ALIGNED])
    distances = np.sqrt(np.add.reduceat((a.channels[rows] - b.channels[columns]) ** 2, _GROUP_STARTS, axis=1))
    a_lifted, b_lifted = a.lifted[rows], b.lifted[columns]
    warping = 2 * len(rows) / (len(a.lifted) + len(b.lifted))  # 1 when the rhythms are the same
    agreeing, down = (_mean(distances, among) for among in (a_lifted == b_lifted, ~(a_lifted | b_lifted)))
    lead = rows - columns
    rhythm = np.abs(lead[_RHYTHM_STEPS:] - lead[:-_RHYTHM_STEPS]).mean() / _RHYTHM_STEPS
    return np.concatenate([warping * agreeing, down, [rhythm]])


def _mean(distances: np.ndarray, among: np.ndarray) -> np.ndarray:
    weights = among + 1 / len(among)  # all steps count if none is chosen
    return weights @ distances / weights.sum()
