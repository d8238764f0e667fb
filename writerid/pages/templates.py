"""From scans to features, from features to templates, and how like each template a probe is."""

from collections.abc import Iterable, Sequence

import numpy as np

from writerid.gallery.roster import Roster
from writerid.pages import angular, features, hmm, whitening
from writerid.pages.features import CHAINS, CONTOUR_PARTS, PARTS
from writerid.pages.model import PageModel
from writerid.pages.outline import Outline
from writerid.pages.writing import Writing
from writerid.records import Arrays

FEWEST_TO_LEARN = 12  # writers; a smaller gallery relies on the prior alone
_MOST_TO_LEARN = 400
_RANK = 200
_MOST_SEQUENCES = 8  # that train one writer's HMMs
# For each part: the whitening's floor, and the weight of the scatter between writers. Chosen on the -dev sets.
_LEARNING = {"hmm": (1e-2, 0.2), "hinge": (3e-3, 1.0), "vlad": (3e-3, 1.0)}


def describe(model: PageModel, pages: Iterable[Writing]) -> Arrays:
    """Each part's vector about the prior's centre, whitened by the prior, with its deviations and their variance."""
    sums: Arrays = {}
    for page in pages:
        for part, own in features.tally(page.actual(), Outline.of(page.standard()), model.codebook).items():
            sums[part] = sums.get(part, 0) + own
    return from_sums(model, sums)


def from_sums(model: PageModel, sums: Arrays) -> Arrays:
    described = {"contour": sums["hinge"].sum(keepdims=True).reshape(())}
    for part in PARTS:
        rows = np.vstack(features.estimate(part, sums[part])) * (model.angular_scale if part == "hmm" else 1)
        rows = whitening.apply(model.whitening[part], rows)
        described[part] = rows[0] - model.centre[part]
        described[f"{part}_deviations"] = rows[1:].astype(np.float16)
        described[f"{part}_noise"] = np.array(np.square(rows[1:]).sum())
    return described


def learn(writers: Sequence[Sequence[Arrays]]) -> Arrays:
    """The gallery's own centre and a second whitening, which carry the prior over to its script and its scanner."""
    if len(writers) < FEWEST_TO_LEARN:
        return {}
    writers = writers[:: -(-len(writers) // _MOST_TO_LEARN)]
    learnt = {"writers": np.array(len(writers))}
    for part, (floor, between) in _LEARNING.items():
        means = np.array([pooled(samples, part)[0] for samples in writers])
        samples = [sample for own in writers for sample in own[: _MOST_TO_LEARN // len(writers)]]
        deviations = np.concatenate([sample[f"{part}_deviations"] for sample in samples], dtype=np.float32)
        centre = learnt[f"{part}_centre"] = means.mean(0)
        scatter = np.concatenate([deviations / len(samples) ** 0.5, (means - centre) * (between / len(means)) ** 0.5])
        learnt[f"{part}_whitening"] = whitening.fit(scatter, floor, _RANK)
    return learnt


def pooled(samples: Sequence[Arrays], part: str) -> tuple[np.ndarray, np.ndarray]:
    """The samples' mean vector, weighted by their length of contour, and its variance."""
    weights = np.array([sample["contour"] for sample in samples], np.float32).clip(1)
    weights /= weights.sum()
    vectors, noises = (np.array([sample[name] for sample in samples]) for name in (part, f"{part}_noise"))
    return weights @ vectors, np.asarray(weights**2 @ noises)


def contour_template(learnt: Arrays, samples: Sequence[Arrays]) -> Arrays:
    """One vector a part serves both the prior's distance and the gallery's cosine, given its length for each."""
    found = {}
    for part in CONTOUR_PARTS:
        vector, found[f"{part}_noise"] = pooled(samples, part)
        found[part], found[f"{part}_square"] = vector, np.asarray(vector @ vector)
        found[f"{part}_length"] = np.asarray(np.linalg.norm(_adapted(learnt, part, vector)))
    return found


def template(model: PageModel, learnt: Arrays, samples: Sequence[Arrays]) -> Arrays:
    groups = [samples[first::_MOST_SEQUENCES] for first in range(min(len(samples), _MOST_SEQUENCES))]
    sequences = np.array([symbols(model, learnt, pooled(group, "hmm")[0]) for group in groups])
    return contour_template(learnt, samples) | hmm.compact(hmm.train(sequences))


def symbols(model: PageModel, learnt: Arrays, vector: np.ndarray) -> np.ndarray:
    """The observation sequences of an angular vector, shape (chains, lengths)."""
    adapted = _adapted(learnt, "hmm", vector)
    values = whitening.unit(adapted) * len(adapted) ** 0.5 if learnt else adapted / model.angular_spread
    return hmm.quantise(values).reshape(CHAINS, angular.LENGTHS)


def _adapted(learnt: Arrays, part: str, vector: np.ndarray) -> np.ndarray:
    return whitening.apply(learnt[f"{part}_whitening"], vector - learnt[f"{part}_centre"]) if learnt else vector


def distances(roster: Roster, probe: Arrays, part: str) -> tuple[np.ndarray, np.ndarray]:
    """The squared distance to each template under the prior, and the one that sampling noise alone would give."""
    squared = roster[f"{part}_square"] - 2 * roster[part] @ probe[part] + probe[part] @ probe[part]
    return squared, roster[f"{part}_noise"] + probe[f"{part}_noise"]


def cosines(roster: Roster, probe: Arrays, part: str) -> np.ndarray:
    """To each template, about the gallery's centre and under its whitening."""
    direction = whitening.unit(_adapted(roster.learnt, part, probe[part]))
    direction = whitening.apply(roster.learnt[f"{part}_whitening"], direction)
    along = roster[part] @ direction - roster.learnt[f"{part}_centre"] @ direction
    return along / (roster[f"{part}_length"] + 1e-9)


def likelihoods(model: PageModel, roster: Roster, probe: Arrays, viterbi: bool = False) -> np.ndarray:
    """Under each writer's chain of HMMs, in nats a symbol."""
    observed = symbols(model, roster.learnt, probe["hmm"])
    return hmm.log_likelihoods(roster["moves"], roster["emissions"], observed, viterbi) / observed.size
