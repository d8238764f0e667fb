"""Notices another hand in a session, by a CUSUM over how the last few seconds differ from the claim's ink.

Only recent ink is weighed, so no length of genuine ink can hide an intruder. It is compared with the template and the
session's own earlier ink together, which takes out the day's drift, and that comparison with what is usual for the
session, which takes out the writer's and the script's own steadiness. The constants were fitted to poh-dev and iam-dev.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from writerid.handwriting.evidence import SUMS, accumulate
from writerid.handwriting.scoring import Scorer, squared
from writerid.handwriting.sessions import Scored, Turns

MEMORIES = (0.6, 0.87)  # the share of the recent ink that each window leaves: a quick view and a steady one
CUES = 2 * len(MEMORIES)  # for each, a cosine and a distance
TEMPLATE_WINDOWS = 100  # the most that the template counts for, against the session's own ink

# The log-odds of a change, from the cues and from their usual values.
CUE_WEIGHTS = (-29.2, -3.2, -11.2, 6.1)
USUAL_WEIGHTS = (56.3, -3.4, -16.7, 0.2)
BIAS = -4.0
USUAL_MEMORY = 0.97
SETTLING_WINDOWS = 2.5  # before this the cues are too noisy to be usual
WARY_WINDOWS = 5.5
DOUBTFUL_RATIO = -1.0  # all the ink scoring under this counts too: an early intruder leaves nothing usual to go by
MAX_RISE = 3.0  # a window, so that one odd word cannot end a session

RECENT = np.dtype((SUMS, (len(MEMORIES),)))


def cues_of(
    scorer: Scorer, claims: np.ndarray, whole: np.ndarray, recents: np.ndarray, scored: Scored, turns: Turns
) -> np.ndarray:
    """Shape (windows, CUES). `whole` has the sums after each window, and the sessions' `recents` move on in place."""
    _, enrolled, spread = scorer.roster["measures"][claims].T
    enrolled, damping = np.minimum(enrolled, TEMPLATE_WINDOWS), scorer.space.damping
    everything = scorer.means(claims) * enrolled[:, None] + whole["vector"]
    cues = []
    for view, memory in enumerate(MEMORIES):
        recent = accumulate(recents[:, view], scored, turns, memory)
        earlier = enrolled + whole["weight"] - recent["weight"]
        now = recent["vector"] / recent["weight"][:, None]
        before = (everything - recent["vector"]) / earlier[:, None]
        chance = spread * (recent["weight_squared"] / recent["weight"] ** 2 + 1 / earlier)
        distance = np.log(squared(now - before) / chance + 1e-3)
        now, before = now * damping, before * damping
        cues += [np.vecdot(now, before) / np.sqrt(squared(now) * squared(before) + 1e-9), distance]
    return np.stack(cues, 1)


class Detector(Struct, gc=False):
    """One session's alarm level."""

    level: float
    looks: float  # that `usual` rests on
    usual: Sequence[float]

    def look(self, cues: Sequence[float], windows: float, ratio: float, weight: float) -> None:
        """After a window of this `weight`, with the count of `windows` and the log-likelihood `ratio` of all so far."""
        if windows >= WARY_WINDOWS and self.looks:
            odds = BIAS + sum([a * b for a, b in zip(CUE_WEIGHTS + USUAL_WEIGHTS, (*cues, *self.usual), strict=True)])
            self.level = max(self.level + weight * min(max(odds, DOUBTFUL_RATIO - ratio), MAX_RISE), 0.0)
        if windows >= SETTLING_WINDOWS and self.level == 0:  # ink under suspicion must not become the usual
            self.looks = self.looks * USUAL_MEMORY + 1
            self.usual = [usual + (cue - usual) / self.looks for usual, cue in zip(self.usual, cues, strict=True)]
