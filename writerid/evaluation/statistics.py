"""Estimates with 95% intervals over writers, since one writer's trials succeed and fail together."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace
from scipy.special import betaincinv, gammaincinv

from writerid.evaluation.report import DetCurve, Figure, ReliabilityBin

TAIL = 0.025
RESAMPLES = 500
DET_POINTS = 120
CONFIDENCE_EDGES = (0.5, 0.8, 0.9, 0.97, 0.99, 0.997, 0.999)

Scores = Sequence[tuple[str, float]]  # (writer, score); a trial that can never be accepted scores -inf


def share(trials: Sequence[tuple[str, bool]]) -> Figure | None:
    """Korn and Graubard's interval: Clopper-Pearson, on as many independent trials as the writers are worth."""
    if not trials:
        return None
    writer, hit = _columns(trials)
    count, total = int(hit.sum()), len(hit)
    value, writers = count / total, writer.max() + 1
    spread = (np.bincount(writer, hit - value) ** 2).sum() * writers / max(writers - 1, 1) / total**2
    worth = min(total, value * (1 - value) / spread) if spread > 1e-12 else total
    hits, misses = worth * value, worth * (1 - value)
    low = betaincinv(hits, misses + 1, TAIL) if count else 0.0
    high = betaincinv(hits + 1, misses, 1 - TAIL) if count < total else 1.0
    return Figure(value, float(low), float(high), total, count)


def median(trials: Scores) -> Figure | None:
    if not trials:
        return None
    writer, values = _columns(trials)
    return _bootstrap(lambda copies: float(np.median(np.repeat(values, copies))), writer)


def hourly(alarms: int, seconds: Sequence[float]) -> Figure | None:
    """Alarms an hour over sessions of these lengths, with the exact Poisson interval."""
    hours = sum(seconds) / 3600
    if not hours:
        return None
    low = gammaincinv(alarms, TAIL) if alarms else 0.0
    return Figure(
        alarms / hours, float(low) / hours, float(gammaincinv(alarms + 1, 1 - TAIL)) / hours, len(seconds), alarms
    )


class Detection:
    """Genuine and impostor trials under one threshold for all writers. It needs some of each."""

    def __init__(self, genuine: Scores, impostor: Scores) -> None:
        self._writer, scores = _columns([*genuine, *impostor])
        self._genuine = np.arange(len(scores)) < len(genuine)
        self._thresholds, self._rank = np.unique(scores, return_inverse=True)

    def _errors(self, copies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """False accepts and false rejects when scores from each threshold up are accepted, then when none are."""
        below = []
        for side in (~self._genuine, self._genuine):
            counts = np.bincount(self._rank, copies * side).cumsum()
            below.append(np.append(0, counts) / (counts[-1] or np.nan))
        return 1 - below[0], below[1]

    def equal_error_rate(self) -> Figure:
        def crossing(copies: np.ndarray) -> float:
            accepts, rejects = self._errors(copies)
            if np.isnan(accepts[0] + rejects[0]):
                return np.nan
            if self._thresholds[0] == -np.inf and rejects[1] > accepts[1]:
                return float(rejects[1])  # no threshold wins these back
            return float(np.interp(0, rejects - accepts, rejects))

        figure = _bootstrap(crossing, self._writer)
        fewer = min(self._genuine.sum(), (~self._genuine).sum())
        unseen = float(1 - TAIL ** (1 / fewer))  # resampling cannot show errors that never occurred
        return replace(figure, high=max(figure.high, unseen))

    def curve(self) -> DetCurve:
        accepts, rejects = self._errors(np.ones(len(self._rank)))
        travelled = np.log(rejects[:-1] + 1e-4) - np.log(accepts[:-1] + 1e-4)  # thin evenly as the plot shows it
        kept = np.unique(travelled.searchsorted(np.linspace(travelled[0], travelled[-1], DET_POINTS)))
        kept = kept[np.isfinite(self._thresholds[kept])]
        return DetCurve(self._thresholds[kept].tolist(), accepts[kept].tolist(), rejects[kept].tolist())


def reliability(trials: Sequence[tuple[str, float, bool]]) -> list[ReliabilityBin]:
    """From (writer, confidence, right). The bins narrow towards 1, where the decisions are."""
    bins: dict[int, list[tuple[str, float, bool]]] = {}
    for trial in trials:
        bins.setdefault(int(np.searchsorted(CONFIDENCE_EDGES, trial[1], "right")), []).append(trial)
    return [
        ReliabilityBin(float(np.mean([confidence for _, confidence, _ in members])), right)
        for _, members in sorted(bins.items())
        if (right := share([(writer, correct) for writer, _, correct in members]))
    ]


def _columns(trials: Scores) -> tuple[np.ndarray, np.ndarray]:
    """Writers numbered from 0, and values."""
    numbers: dict[str, int] = {}
    writer = np.array([numbers.setdefault(name, len(numbers)) for name, _ in trials])
    return writer, np.array([value for _, value in trials], float)


def _bootstrap(estimate: Callable[[np.ndarray], float], writer: np.ndarray) -> Figure:
    """`estimate` is given how many times each trial counts, and may answer NaN for a resample it cannot use."""
    writers = writer.max() + 1
    draws = np.random.default_rng(0).multinomial(writers, np.full(writers, 1 / writers), RESAMPLES)
    value = estimate(np.ones(len(writer), int))
    low, high = np.nanquantile([estimate(copies[writer]) for copies in draws], [TAIL, 1 - TAIL])
    return Figure(value, min(float(low), value), max(float(high), value), len(writer))
