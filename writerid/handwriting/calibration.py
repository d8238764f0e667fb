"""From comparisons to log-likelihood ratios, and from accepted error rates to thresholds on them."""

import math

import numpy as np
from msgspec import Struct

from writerid.messages import Strictness
from writerid.method import Policy

FALSE_ACCEPTS: dict[Strictness, float] = {"lenient": 0.02, "standard": 0.003, "strict": 0.0005}
TERMS = 16
PATIENCE = 2.0  # more log-odds are asked while more ink may come, which saves the stranger rate for the last look


class Calibration(Struct, frozen=True):
    """The defaults are what `writerid calibrate` fits to poh-dev and iam-dev together.

    A true likelihood ratio passes 1 / rate for at most that share of strangers, however often it is looked at
    (Ville's inequality). The margins are what measurement adds to that threshold, or takes from it, at each size.
    """

    weights: tuple[float, ...] = (
        6.05, 3.7, -8.88, -1.7, 4.16, -14.55, -7.14, 8.91,
        11.99, 10.44, 0.76, 0.84, 8.09, -14.7, -7.08, -2.89,
    )  # fmt: skip
    sizes: tuple[int, ...] = (1, 2, 5, 10, 25, 50)
    naming_margins: tuple[float, ...] = (-1.96, -1.96, -1.82, -1.82, -0.33, -0.25)
    claim_margins: tuple[float, ...] = (-0.65, -0.65, -0.65, -0.65, -0.65, 0.46)

    def __post_init__(self) -> None:
        if len(self.weights) != TERMS or not 0 < len(self.sizes) == len(self.naming_margins) == len(self.claim_margins):
            raise ValueError("the calibration's lists have the wrong lengths")

    def ratios(self, cues: np.ndarray) -> np.ndarray:
        return terms_of(cues) @ self.weights

    def naming_confidence(self, policy: Policy, writers: int, closing: bool) -> float:
        """The confidence at which a writer is named, during a session or at its end."""
        if policy.confidence is not None:
            return policy.confidence
        margin = self._at(writers, self.naming_margins) + (0 if closing else PATIENCE)
        return 1 / (1 + policy.stranger_rate * math.exp(-margin))

    def claim_thresholds(self, writers: int) -> dict[Strictness, float]:
        """The log-likelihood ratio at which a claim is verified."""
        margin = self._at(writers, self.claim_margins)
        return {strictness: margin - math.log(rate) for strictness, rate in FALSE_ACCEPTS.items()}

    def _at(self, writers: int, margins: tuple[float, ...]) -> float:
        return float(np.interp(writers, self.sizes, margins))


def terms_of(cues: np.ndarray) -> np.ndarray:
    """What the weights multiply, from `Scorer.cues`. Each cue counts by the gallery's size and the amount of ink."""
    nearness, noise, likeness, others = (cues[..., index] for index in range(4))
    alone, company = others == 0, others / (others + 8)
    terms = np.empty((TERMS, *noise.shape), cues.dtype)
    terms[:2] = np.ones_like(noise), nearness
    # Against the prior's centre, all writers of an unfamiliar script look alike: a high cosine must earn no more.
    terms[2:5] = alone, alone * nearness, alone * np.minimum(likeness, 0.5)
    terms[5:8] = company, company * nearness, company * 2 * np.arcsinh(5 * likeness)
    terms[8:] = terms[:8] * (0.15 / (0.15 + noise))
    return np.moveaxis(terms, 0, -1)
