"""Fits a `Calibration` by enrolling galleries of many sizes from labelled ink and probing them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from writerid.errors import BadInput
from writerid.gallery.roster import Roster
from writerid.handwriting.calibration import FALSE_ACCEPTS, PATIENCE, Calibration, terms_of
from writerid.handwriting.encoder_method import HandwritingMethod
from writerid.handwriting.evidence import SUMS, accumulate, probes_of
from writerid.handwriting.identify import MIN_WINDOWS
from writerid.handwriting.sessions import Scored, Turns
from writerid.method import Policy
from writerid.records import Arrays

MIN_WRITERS = 20
MAX_WRITERS = 200
MAX_PROBE_WINDOWS = 300  # of one writer
GALLERIES = {1: 60, 2: 24, 5: 12, 10: 8, 25: 4}  # how many of each size, besides those of half the writers
SPLITS = 4  # into two halves
STRANGERS = 20  # writers who probe a small gallery
SHORT_ENROLMENT_SECONDS = 20.0


@dataclass
class Writer:
    samples: list[Arrays] = field(default_factory=list)  # from `describe`
    probes: list[np.ndarray] = field(default_factory=list)  # from `handwriting_in`


@dataclass(frozen=True)
class Trial:
    """One gallery's sessions, looked at after every window."""

    cues: np.ndarray  # (looks, writers, cues)
    genuine: np.ndarray  # (looks, writers)
    starts: np.ndarray  # (sessions,) their first looks
    windows: np.ndarray  # (looks,)
    joined: np.ndarray  # (sessions,) whether it is all of a writer's probes

    @property
    def size(self) -> int:
        return self.genuine.shape[1]

    @property
    def strangers(self) -> np.ndarray:
        """Which sessions are theirs."""
        return ~self.genuine[self.starts].any(1)

    def examples(self, genuine: bool) -> np.ndarray:
        """The cues of the right writers, or those of strangers against everybody."""
        return self.cues[self.genuine] if genuine else self.cues[~self.genuine.any(1)].reshape(-1, self.cues.shape[2])

    def peaks(self, weights: np.ndarray, patience: float) -> np.ndarray:
        """Each session's highest ratio for each writer, less `patience` before its end. Shape (sessions, writers)."""
        ratios = np.where(self.windows[:, None] >= MIN_WINDOWS, terms_of(self.cues) @ weights, -np.inf)
        return np.maximum(np.maximum.reduceat(ratios, self.starts) - patience, ratios[np.roll(self.starts, -1) - 1])


def run_trials(
    method: HandwritingMethod, writers: Sequence[Writer], seed: int, progress: Callable[[int, int], None]
) -> list[Trial]:
    if len(writers) < MIN_WRITERS:
        raise BadInput(
            f"calibrating needs {MIN_WRITERS} writers with ink to enrol and to probe; there are {len(writers)}"
        )
    rng = np.random.default_rng(seed)
    plans = list(_galleries(len(writers), rng))
    trials = []
    for done, (enrolled, strangers) in enumerate(plans):
        progress(done, len(plans))
        samples = [writers[index].samples for index in enrolled]
        if len(enrolled) == 1 and done % 3 == 0:  # as `compare` does
            seconds = np.cumsum([method.amount([sample]).have for sample in samples[0]])
            samples = [samples[0][: seconds.searchsorted(SHORT_ENROLMENT_SECONDS / 2) + 1]]
        trials.append(_trial(method, samples, [writers[index] for index in (*enrolled, *strangers)]))
    return trials


def _galleries(writers: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for size, count in GALLERIES.items():
        for _ in range(count if 2 * size < writers - 1 else 0):
            order = rng.permutation(writers)
            yield order[:size], order[size : size + STRANGERS]
    for _ in range(SPLITS):
        order, half = rng.permutation(writers), (writers + 1) // 2
        yield from ((way[:half], way[half:]) for way in (order, order[::-1]))


def _trial(method: HandwritingMethod, samples: Sequence[Sequence[Arrays]], probing: Sequence[Writer]) -> Trial:
    """Each probe is a session, and so are all of a writer's probes joined. The first `probing` writers are enrolled."""
    roster = Roster("", method.learn(samples))
    for row, own in enumerate(samples):
        roster.put(row, str(row), method.template(roster.learnt, own))
    scorer = method.scorer(roster)
    sessions, authors, joined = [], [], []
    for author, writer in enumerate(probing):
        embedded = [scorer.space.embed(probe.astype(np.float32)) for probe in writer.probes]
        sessions += [*embedded, np.concatenate(embedded)]
        authors += [author] * (len(embedded) + 1)
        joined += [False] * len(embedded) + [True]
    feed = np.repeat(np.arange(len(sessions)), [len(session) for session in sessions])
    ones, turns = np.ones(len(feed)), Turns(feed)
    scored = Scored(feed, ones, ones, ones, np.concatenate(sessions))
    probes = probes_of(accumulate(np.zeros(len(sessions), SUMS), scored, turns))

    # Late looks differ little from one to the next.
    count = probes.windows.round()
    looks = np.union1d(np.flatnonzero((count <= 10) | (count % 3 == 0) & (count <= 30) | (count % 12 == 0)), turns.last)
    rows = np.arange(len(samples))[None]
    cues = [
        scorer.cues(probes[part], rows.repeat(len(part), 0), scorer.means(rows), roster["measures"][rows]).astype(
            np.float32
        )
        for part in np.array_split(looks, len(looks) // 256 + 1)
    ]
    genuine = np.array(authors)[feed[looks], None] == rows
    return Trial(np.concatenate(cues), genuine, Turns(feed[looks]).first, count[looks], np.array(joined))


def fit(corpora: Sequence[Sequence[Trial]]) -> Calibration:
    """The weights fit all corpora together. The margins are those that the hardest of them needs."""
    weights = _logistic(corpora)
    naming: dict[int, list[float]] = defaultdict(list)
    claims: dict[int, list[float]] = defaultdict(list)
    for trials in corpora:
        for size in {trial.size for trial in trials}:
            alike = [trial for trial in trials if trial.size == size]
            strangers, joined = (np.concatenate([getattr(t, name) for t in alike]) for name in ("strangers", "joined"))
            named, claimed = (np.concatenate([t.peaks(weights, patience) for t in alike]) for patience in (PATIENCE, 0))
            naming[size].append(_margin(named[strangers].max(1) - np.log(size), Policy().stranger_rate))
            claims[size] += [
                _margin(claimed[strangers & kind], FALSE_ACCEPTS["standard"]) for kind in (joined, ~joined)
            ]
    sizes = tuple(sorted(naming))
    # Look-alikes are rare, so a size whose few galleries met none must not get a lower margin than a smaller one.
    naming_margins, claim_margins = (
        tuple(np.maximum.accumulate([max(margins[size]) for size in sizes]).tolist()) for margins in (naming, claims)
    )
    return Calibration(tuple(weights.round(2).tolist()), sizes, naming_margins, claim_margins)


def outcomes(trials: Sequence[Trial], calibration: Calibration) -> Iterator[dict[str, float]]:
    """For each size of gallery, the shares of sessions that reach the default threshold for naming a writer."""
    for size in sorted({trial.size for trial in trials}):
        peaks = np.concatenate([t.peaks(np.array(calibration.weights), PATIENCE) for t in trials if t.size == size])
        own = np.concatenate([trial.genuine[trial.starts] for trial in trials if trial.size == size])
        confidence = calibration.naming_confidence(Policy(), size, closing=True)
        named = peaks > np.log(size * confidence / (1 - confidence))
        strangers = named[~own.any(1)].any(1)
        yield {"writers": size, "strangers_named": float(strangers.mean()), "enrolled_named": float(named[own].mean())}


def _margin(peaks: np.ndarray, rate: float) -> float:
    """What must be added to the threshold of log(1 / rate) for just that share of these peaks to pass it."""
    return round(float(np.quantile(peaks.clip(-100), 1 - rate) + np.log(rate)), 2)


def _logistic(corpora: Sequence[Sequence[Trial]], prior_odds: float = 0.005) -> np.ndarray:
    """Logistic regression by Newton's method. Each corpus, and each size of gallery within it, counts the same."""
    rng = np.random.default_rng(0)
    rows, labels, shares = [], [], []
    for trials in corpora:
        for size in sorted({trial.size for trial in trials}):
            for label, most in ((True, 10_000), (False, 80_000)):
                cues = np.concatenate([trial.examples(label) for trial in trials if trial.size == size])
                rows.append(terms_of(cues[rng.permutation(len(cues))[:most]]))
                labels.append(np.full(len(rows[-1]), label))
                shares.append(np.full(len(rows[-1]), (prior_odds if label else 1) / len(rows[-1])))
    x, y, share = np.concatenate(rows).astype(np.float64), np.concatenate(labels), np.concatenate(shares)
    weights, ridge = np.zeros(x.shape[1]), 1e-7 * len(rows)
    for _ in range(40):
        p = 0.5 + 0.5 * np.tanh((x @ weights + np.log(prior_odds)) / 2)
        curvature = (x.T * (share * p * (1 - p))) @ x + ridge * np.eye(len(weights))
        step = np.linalg.solve(curvature, x.T @ (share * (y - p)) - ridge * weights)
        weights += step / max(1, np.abs(x @ step).mean())  # damped, since the first steps overshoot
        if np.abs(step).max() < 0.01:
            break
    return weights
