"""Fuse the parts' comparisons into a log-likelihood ratio for each writer: this writer against a stranger."""

import numpy as np

from writerid.gallery.roster import Roster
from writerid.messages import PageMethodName
from writerid.pages import templates
from writerid.pages.model import PageModel
from writerid.records import Arrays

# These weights were chosen on the -dev sets.
_CONTOUR_WEIGHTS = {"hinge": 0.3, "vlad": 0.7}
_NOISE_POWER = 0.5  # a short text lies far from everybody, and is forgiven this much of it
_COSINE_WEIGHT = 2.0
_HMM_WEIGHT, _HMM_RANGE = 0.03, (-3.0, 5.0)  # bounded, because another pen or size misleads the HMMs
_NEAREST = 0.25  # of the sampling noise: only a copy of an enrolled page comes closer

# The slope and the zero of each ratio, without and with a learnt gallery, from `python -m benchmarks.page_calibration`.
LINES: dict[tuple[str, bool], tuple[float, float]] = {
    ("fusion", False): (15.5, 0.762),
    ("hinge", False): (15.0, 2.401),
    ("vlad", False): (19.7, 0.069),
    ("hmm", False): (27.3, -3.730),
    ("hmm-viterbi", False): (33.0, -4.037),
    ("fusion", True): (11.4, 0.869),
    ("hinge", True): (10.5, 2.557),
    ("vlad", True): (13.1, 0.194),
    ("hmm", True): (31.8, -4.181),
    ("hmm-viterbi", True): (31.0, -4.460),
}


def ratios(model: PageModel, roster: Roster, probe: Arrays, method: PageMethodName) -> np.ndarray:
    """In nats, shape (writers,)."""
    return calibrated(likeness(model, roster, probe, method), method, bool(roster.learnt))


def calibrated(found: np.ndarray, method: str, learnt: bool) -> np.ndarray:
    slope, zero = LINES[method, learnt]
    return slope * (found.astype(np.float64) - zero)


def likeness(model: PageModel, roster: Roster, probe: Arrays, method: PageMethodName) -> np.ndarray:
    """Before calibration."""
    if method in ("hmm", "hmm-viterbi"):
        return templates.likelihoods(model, roster, probe, viterbi=method == "hmm-viterbi")
    if method != "fusion":
        return _part_likeness(roster, probe, method)
    return contour_likeness(roster, probe) + _HMM_WEIGHT * ratios(model, roster, probe, "hmm").clip(*_HMM_RANGE)


def contour_likeness(roster: Roster, probe: Arrays) -> np.ndarray:
    return np.sum([weight * _part_likeness(roster, probe, part) for part, weight in _CONTOUR_WEIGHTS.items()], axis=0)


def _part_likeness(roster: Roster, probe: Arrays, part: str) -> np.ndarray:
    """The distance needs nobody else enrolled, and holds back a stranger who merely shares a rare script."""
    squared, noise = templates.distances(roster, probe, part)
    noise = noise + 1e-9
    found = _NOISE_POWER * np.log(noise) - np.log(np.maximum(squared, _NEAREST * noise))
    return found + _COSINE_WEIGHT * templates.cosines(roster, probe, part) if roster.learnt else found
