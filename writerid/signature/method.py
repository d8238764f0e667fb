"""Signatures as a `Method`."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
from dtaidistance import dtw_ndim

from writerid.errors import UnusableSample
from writerid.gallery.roster import Roster
from writerid.ink.sample import Ink
from writerid.messages import Strictness
from writerid.method import Amount, Objection, Verdict
from writerid.records import Arrays
from writerid.signature.replay import fingerprint, is_replay

SHIPPED: Path | None = None
MAX_POINTS = 20_000
MIN_REFERENCES = 3
_LIMITS = {"lenient": 1.7, "standard": 1.45, "strict": 1.25}


class SignatureMethod:
    id = "signature-1"
    trained_writers: tuple[str, ...] = ()

    def describe(self, sample: Ink) -> Arrays:
        if len(sample) < 10:
            raise UnusableSample("too little ink for a signature")
        points = np.column_stack([sample.x, sample.y])[:: len(sample) // 1000 + 1]
        series = np.hstack([points, np.gradient(points, axis=0)])
        return {"series": (series - series.mean(0)) / (series.std(0) + 1e-9), "fingerprint": fingerprint(sample)}

    def learn(self, writers: Sequence[Sequence[Arrays]]) -> Arrays:
        return {}

    def template(self, learnt: Arrays, samples: Sequence[Arrays]) -> Arrays:
        spread = np.mean([_distance(a["series"], b["series"]) for a, b in combinations(samples, 2)] or [1])
        template = {f"series{i}": sample["series"] for i, sample in enumerate(samples)}
        return template | {"spread": np.array(spread), "fingerprints": np.array([s["fingerprint"] for s in samples])}

    def review(self, roster: Roster, writer: str, own: Sequence[Arrays], sample: Arrays) -> Objection | None:
        if own and min(_distance(other["series"], sample["series"]) for other in own) > 0.8:
            return Objection("disagrees")
        return None

    def amount(self, samples: Sequence[Arrays]) -> Amount:
        return Amount(len(samples), MIN_REFERENCES, "signatures")

    def judge(self, template: Arrays, ink: Ink, strictness: Strictness = "standard") -> Verdict:
        count = len(template["fingerprints"])
        if count < MIN_REFERENCES:
            return Verdict(status="undecided", reason="claim_not_enrolled")
        try:
            probe = self.describe(ink)
        except UnusableSample:
            return Verdict(status="undecided", reason="too_little_ink")
        if is_replay(probe["fingerprint"], list(template["fingerprints"])):
            return Verdict(status="rejected", reason="replay", confidence=1.0)
        distance = np.mean([_distance(template[f"series{i}"], probe["series"]) for i in range(count)])
        ratio = float(distance / (template["spread"] + 1e-9))
        if ratio <= _LIMITS[strictness]:
            return Verdict(status="verified", score=-ratio)
        return Verdict(status="rejected", reason="mismatch", differed=["shape"], score=-ratio)


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    return dtw_ndim.distance_fast(a, b, use_pruning=False) / np.sqrt(len(a) + len(b))


def load(model: bytes) -> SignatureMethod:
    return SignatureMethod()
