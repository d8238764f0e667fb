"""Recognise the writers of scanned pages."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from writerid.gallery.roster import Roster
from writerid.messages import Candidate, PageMethodName, Strictness
from writerid.method import Amount, Objection, Policy, Verdict
from writerid.pages.clean import NoHandwriting, cleaned_pages
from writerid.pages.hinge import hinge_counts
from writerid.pages.outline import Outline
from writerid.records import Arrays, unpack

SHIPPED = Path(__file__).with_name("prior.model")


def load(model: bytes) -> "PageMethod":
    return PageMethod(hashlib.sha256(model).hexdigest()[:12], unpack(model, dict[str, float], "page model"))


class PageMethod:
    """A `Method` whose samples are the bytes of scans."""

    trained_writers: tuple[str, ...] = ()

    def __init__(self, id: str, settings: dict[str, float]) -> None:
        self.id, self._settings = id, settings

    def describe(self, sample: bytes) -> Arrays:
        return {"hinge": np.sum([hinge_counts(Outline.of(page)).sum(0) for page in cleaned_pages(sample)], axis=0)}

    def learn(self, writers: Sequence[Sequence[Arrays]]) -> Arrays:
        return {}

    def template(self, learnt: Arrays, samples: Sequence[Arrays]) -> Arrays:
        counts = np.sum([sample["hinge"] for sample in samples], axis=0)
        return {"hinge": np.sqrt(counts / counts.sum())}

    def review(self, roster: Roster, writer: str, own: Sequence[Arrays], sample: Arrays) -> Objection | None:
        return None

    def amount(self, samples: Sequence[Arrays]) -> Amount:
        return Amount(len(samples), 1, "pages")

    def scores(self, roster: Roster, features: Arrays, method: PageMethodName = "fusion") -> np.ndarray:
        distance = np.linalg.norm(roster["hinge"] - self.template({}, [features])["hinge"], axis=1)
        return -20 * np.log((distance + 1e-3) / self._settings["distance"])

    def judge(
        self,
        roster: Roster,
        policy: Policy,
        scan: bytes,
        *,
        method: PageMethodName = "fusion",
        claim: str | None = None,
        strictness: Strictness = "standard",
    ) -> Verdict:
        try:
            features = self.describe(scan)
        except NoHandwriting as lack:
            return Verdict(status="undecided", reason=lack.reason)
        return self.weigh(roster, policy, features, method=method, claim=claim, strictness=strictness)

    def weigh(
        self,
        roster: Roster,
        policy: Policy,
        features: Arrays,
        *,
        method: PageMethodName = "fusion",
        claim: str | None = None,
        strictness: Strictness = "standard",
    ) -> Verdict:
        if not len(roster):
            return Verdict(status="undecided", reason="empty_gallery")
        scores = self.scores(roster, features, method).astype(float)
        posterior = np.exp(scores - np.logaddexp.reduce(scores))
        row = int(scores.argmax()) if claim is None else roster.row_of_name[claim]
        top = [Candidate(roster.names[i], float(posterior[i])) for i in np.argsort(-scores)[:5]]
        verdict = Verdict(status="identified" if claim is None else "verified", candidates=top)
        verdict.score, verdict.confidence = float(scores[row]), float(1 / (1 + np.exp(-abs(scores[row]))))
        if verdict.score > 0:
            verdict.writer = roster.names[row]
        else:
            verdict.status, verdict.reason = ("unknown", "no_match") if claim is None else ("rejected", "mismatch")
        return verdict
