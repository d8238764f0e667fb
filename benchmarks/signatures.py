"""Signature errors, replay detection and speed on SVC 2004: the figures of docs/signatures.md.

python -m benchmarks.signatures DATA_DIR
"""

import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from dtaidistance import dtw_ndim
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from writerid.evaluation.statistics import Detection
from writerid.ink.files import read_ink
from writerid.ink.sample import Ink
from writerid.manifest import read_manifest
from writerid.signature.method import load
from writerid.signature.replay import fingerprint, is_replay
from writerid.signature.scoring import LEAST_SCORE

METHOD = load(b"")
RANDOM = np.random.default_rng(0)
GROUPS = {"1-20": range(1, 21), "21-40": range(21, 41), "all": range(1, 41)}


def same(ink):
    return ink


def no_pressure(ink):
    return replace(ink, pressure=None)


def no_time(ink):
    return replace(ink, t=None)


def bare(ink):
    return replace(ink, t=None, pressure=None)


def by_stroke(ink, change):
    """`change` takes and gives rows of (x, y, t, pressure)."""
    strokes = np.split(np.column_stack([ink.x, ink.y, ink.t, ink.pressure]), np.flatnonzero(np.diff(ink.stroke)) + 1)
    strokes = [change(points) if len(points) > 1 else points for points in strokes]
    x, y, t, pressure = np.concatenate(strokes).T
    return Ink(x, y, np.repeat(np.arange(len(strokes)), [len(points) for points in strokes]), t, pressure)


def browser(ink):
    """60 Hz, whole pixels on a canvas 400 wide, and time stamps up to 2 ms late."""

    def resampled(points):
        rows = np.arange(len(points))
        return CubicSpline(rows, points)(np.arange(0, rows[-1] + 0.01, 100 / 60))

    ink, pixels = by_stroke(ink, resampled), 400 / max(np.ptp(ink.x), np.ptp(ink.y))
    t = (ink.t + RANDOM.uniform(0, 2, len(ink))).round()
    return replace(ink, x=(pixels * ink.x).round(), y=(pixels * ink.y).round(), t=t)


def smoothing(ink):
    """A pad that averages its points over about 50 ms."""
    return replace(by_stroke(ink, lambda points: gaussian_filter1d(points, 2, axis=0, mode="nearest")), t=ink.t)


def outline(ink):
    """Points at even distances, as from a drawing: no trace of the rhythm is left."""
    spacing = np.ptp(ink.x) / 100

    def spread(points):
        along = np.append(0, np.hypot(*np.diff(points[:, :2], axis=0).T).cumsum())
        at = np.linspace(0, along[-1], round(along[-1] / spacing) + 1)
        return np.column_stack([np.interp(at, along, column) for column in points.T])

    return bare(by_stroke(ink, spread))


def turned(ink, degrees=10):
    place = (ink.x + 1j * ink.y) * np.exp(1j * np.radians(degrees) * RANDOM.choice([-1, 1]))
    return replace(ink, x=place.real, y=place.imag)


def jittered(share):
    def jitter(ink):
        x, y = RANDOM.normal([ink.x, ink.y], share * np.ptp(ink.x))
        return replace(ink, x=x, y=y)

    return jitter


# Each one's change to the references and to the probes, and how many references it uses.
CONDITIONS = {
    "time and pressure": (same, same, 5),
    "three references": (same, same, 3),
    "probes without pressure": (same, no_pressure, 5),
    "probes without time": (same, no_time, 5),
    "probes without either": (same, bare, 5),
    "references without either": (bare, same, 5),
    "probes as outlines": (same, outline, 5),
    "probes from a browser": (same, browser, 5),
    "probes turned 10 degrees": (same, turned, 5),
    "all from a smoothing pad": (smoothing, smoothing, 5),
}
COPIES = {
    "moved, stretched, turned": lambda ink: turned(replace(ink, x=1.3 * ink.x + 900, y=0.9 * ink.y)),
    "jitter of 0.5% of the width": jittered(0.005),
    "jitter of 1%": jittered(0.01),
    "every other point": lambda ink: ink[::2],
    "as an outline": outline,
    "resampled, jitter of 0.3%, bare": lambda ink: bare(jittered(0.003)(browser(ink))),
}


def read_corpus(folder):
    writers = defaultdict(lambda: defaultdict(list))
    for entry in read_manifest(folder / "svc2004" / "manifest.csv"):
        writers[int(entry.writer[-2:])][entry.role].append(read_ink(entry.path.read_bytes()))
    return writers


def template_of(inks):
    return METHOD.template({}, [METHOD.describe(ink) for ink in inks])


def others_of(writers, number):
    return [inks["probe"][number % 15] for other, inks in writers.items() if other != number]


def eer(genuine, impostor, group):
    trials = ([(str(w), score) for w in GROUPS[group] for score in scores[w]] for scores in (genuine, impostor))
    return Detection(*trials).equal_error_rate()


def passing(scores, group, strictness="standard"):
    return 100 * np.mean([score >= LEAST_SCORE[strictness] for w in GROUPS[group] for score in scores[w]])


def show_errors(name, genuine, impostor, levels=("standard",)):
    for level in levels:
        figures = (
            f"{group}: EER {100 * eer(genuine, impostor, group).value:5.2f}, pass {passing(genuine, group, level):5.1f}"
            f" genuine {passing(impostor, group, level):4.1f} false"
            for group in GROUPS
        )
        print(f"{name:26} {level:8}", " | ".join(figures), flush=True)


def errors(writers):
    for name, (change_references, change_probe, count) in CONDITIONS.items():
        templates = {w: template_of(map(change_references, inks["enrol"][:count])) for w, inks in writers.items()}
        began = time.process_time()
        verdicts = {
            role: {w: [METHOD.judge(templates[w], change_probe(ink)) for ink in writers[w][role]] for w in writers}
            for role in ("probe", "forgery")
        }
        seconds = time.process_time() - began
        genuine, forged = ({w: [v.score for v in each] for w, each in verdicts[role].items()} for role in verdicts)
        if name != "time and pressure":
            show_errors(name, genuine, forged)
            continue
        show_errors(name, genuine, forged, LEAST_SCORE)
        others = {w: [METHOD.judge(templates[w], ink).score for ink in others_of(writers, w)] for w in writers}
        show_errors("other people's signatures", genuine, others, LEAST_SCORE)
        interval = eer(genuine, forged, "all")
        print(f"95% interval of the EER against forgeries: {100 * interval.low:.1f} to {100 * interval.high:.1f}")
        print(f"{1000 * seconds / (35 * len(writers)):.1f} CPU-ms a check")
        for role, by_writer in verdicts.items():
            found = [verdict for each in by_writer.values() for verdict in each]
            right = np.mean([(verdict.status == "verified") == (role == "probe") for verdict in found])
            print(
                f"{role}: right {right:.3f}, mean confidence {np.mean([verdict.confidence for verdict in found]):.3f},",
                dict(Counter(why for verdict in found for why in (verdict.reason, *verdict.differed))),
            )


def plain_dtw(writers):
    """The usual baseline: ten standardised channels, and the mean distance over that among the references."""

    def series(ink):
        vx, vy = np.gradient(ink.x), np.gradient(ink.y)
        speed, angle = np.hypot(vx, vy), np.arctan2(vy, vx)
        turning = np.gradient(np.unwrap(angle))
        channels = [ink.x, ink.y, vx, vy, speed, np.cos(angle), np.sin(angle), turning, np.gradient(speed)]
        values = np.column_stack([*channels, ink.pressure])
        return (values - values.mean(0)) / values.std(0)

    def distance(a, b):
        return dtw_ndim.distance_fast(a, b, inner_dist="euclidean") / (len(a) + len(b))

    scores = {"probe": {}, "forgery": {}}
    for w, inks in writers.items():
        references = [series(ink) for ink in inks["enrol"]]
        spread = np.mean([distance(a, b) for a, b in combinations(references, 2)])
        for role, by_writer in scores.items():
            probes = map(series, inks[role])
            by_writer[w] = [-np.mean([distance(probe, each) for each in references]) / spread for probe in probes]
    print("plain DTW, EER:", *(f"{group}: {100 * eer(*scores.values(), group).value:.2f}" for group in GROUPS))


def replays(writers):
    RANDOM.bit_generator.state = np.random.default_rng(0).bit_generator.state  # the same copies, whatever ran before
    alarms = checks = 0
    for inks in writers.values():
        prints = [fingerprint(ink) for ink in inks["enrol"] + inks["probe"]]
        alarms += sum(is_replay(each, prints[:i]) for i, each in enumerate(prints))
        checks += len(prints) - 1
    print(f"false replay alarms, each genuine signature against all the writer's earlier ones: {alarms} of {checks}")
    references = [ink for inks in writers.values() for ink in inks["enrol"]]
    for name, copy in COPIES.items():
        caught = sum(is_replay(fingerprint(copy(ink)), [fingerprint(ink)]) for ink in references)
        print(f"copies caught, {name}: {caught} of {len(references)}")


def reviews(writers):
    refused = defaultdict(list)
    for w, inks in writers.items():
        own = [METHOD.describe(ink) for ink in inks["enrol"]]
        offers = [("genuine, same sitting", own[:i], own[i]) for i in range(1, 5)]
        offers += [("genuine, another day", own, METHOD.describe(ink)) for ink in inks["probe"][-3:]]
        offers += [("forgery", own, METHOD.describe(ink)) for ink in inks["forgery"][::7]]
        offers += [("another name, 1 reference", own[:1], METHOD.describe(ink)) for ink in others_of(writers, w)[::4]]
        for name, accepted, sample in offers:
            refused[name].append(METHOD.review(None, "", accepted, sample) is not None)
    for name, outcomes in refused.items():
        print(f"refused as a reference, {name}: {sum(outcomes)} of {len(outcomes)}")


if __name__ == "__main__":
    corpus = read_corpus(Path(sys.argv[1]))
    for measure in (errors, plain_dtw, replays, reviews):
        measure(corpus)
