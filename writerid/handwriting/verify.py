"""Checks a claim by a sequential test, then watches for another hand with a CUSUM change detector.

The detector looks only at the last few seconds, so no length of genuine ink can hide an intruder. It compares them
with the template and the session's own earlier ink together, which takes the day's drift out of the comparison.
The constants were chosen on poh-dev and iam-dev.
"""

import math
from collections.abc import Sequence

import numpy as np

from writerid.gallery.roster import Roster
from writerid.handwriting.evidence import SUMS, accumulate, probes_of
from writerid.handwriting.features import tool_code
from writerid.handwriting.identify import MIN_WINDOWS
from writerid.handwriting.scoring import Scorer
from writerid.handwriting.sessions import Scored, Turns, pack_records, unpack_records
from writerid.handwriting.track import Feed, Finding, Track
from writerid.messages import Chunk, Strictness
from writerid.method import Verdict

REJECTING_WINDOWS = 5.0
REJECTING_RATIO = -7.0
CLOSING_REJECTING_RATIO = -1.0

MEMORY = 0.65  # the share of the recent ink that each window leaves
EXPECTED_RATIO = 0.0  # recent ink that scores under this raises the alarm's level, and over it lowers it
MAX_RISE = 4.0  # a window, so that one odd word cannot end a session
ALARM: dict[Strictness, float] = {"lenient": 16.0, "standard": 10.0, "strict": 6.0}
LAG_SECONDS = 2.0  # from a change of hands until the level starts to rise

WATCH = np.dtype([("whole", SUMS), ("recent", SUMS), ("level", "<f8"), ("calm_ink_seconds", "<f8")])


def usable_chunks(roster: Roster, feed: Feed) -> list[Chunk]:
    """Those not written with a tool that the claim never enrolled with. A chunk that names none keeps the last.

    Samples that name no tool are taken to have been written with the first one that the session names.
    """
    track = feed.track
    if track.tool is None and not any(chunk.tool for chunk in feed.chunks):
        return feed.chunks
    enrolled = roster["tools"][roster.row_of_name[feed.claim or ""]].tolist()
    usable = []
    for chunk in feed.chunks:
        track.tool = tool_code(chunk.tool) or track.tool
        track.first_tool = track.first_tool or track.tool
        if track.tool is None or track.tool in enrolled or (0 in enrolled and track.tool == track.first_tool):
            usable.append(chunk)
        elif chunk.x:
            track.foreign_tool = True
    return usable


def verify(scorer: Scorer, feeds: Sequence[Feed], scored: Scored) -> list[Finding]:
    turns = Turns(scored.feed)
    watched = [feeds[index] for index in turns.feeds]
    watches = unpack_records([feed.track.evidence for feed in watched], WATCH)
    claims = np.array([scorer.roster.row_of_name[feed.claim or ""] for feed in watched])[turns.session, None]
    columns = scored.seq, scored.ink_seconds, *claim_ratios(scorer, claims, watches, scored, turns)
    windows = list(zip(*(column.tolist() for column in columns), strict=True))

    findings = []
    thresholds = scorer.calibration.claim_thresholds(len(scorer.roster))
    levels, calm = watches["level"].tolist(), watches["calm_ink_seconds"].tolist()
    for i, (feed, first, last) in enumerate(zip(watched, turns.first.tolist(), turns.last.tolist(), strict=True)):
        track, threshold = feed.track, thresholds[feed.strictness]
        for seq, ink_seconds, count, track.score, recent in windows[first : last + 1]:
            verdict = None
            if track.status is None:
                verdict = _test(feed, count, threshold)
                calm[i] = ink_seconds + LAG_SECONDS
            elif track.status == "verified":
                if levels[i] == 0:
                    calm[i] = max(calm[i], ink_seconds)
                levels[i] = max(levels[i] + min(EXPECTED_RATIO - recent, MAX_RISE), 0.0)
                if levels[i] >= ALARM[feed.strictness]:
                    verdict = Verdict(status="takeover", reason="writer_changed", confidence=_sigmoid(levels[i] / 2))
                    verdict.began_ink_seconds = min(max(calm[i] - LAG_SECONDS, 0.0), ink_seconds)
            if verdict:
                track.status, verdict.score, verdict.ink_seconds = verdict.status, track.score, ink_seconds
                findings.append(Finding(turns.feeds[i], seq, verdict))
        track.trust = _trust(track, threshold, levels[i] / ALARM[feed.strictness])
    watches["level"], watches["calm_ink_seconds"] = levels, calm
    for feed, evidence in zip(watched, pack_records(watches), strict=True):
        feed.track.evidence = evidence
    return findings


def claim_ratios(
    scorer: Scorer, claims: np.ndarray, watches: np.ndarray, scored: Scored, turns: Turns
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """After each window: the count so far, and the log-likelihood ratios of all the ink and of the recent ink."""
    whole = accumulate(watches["whole"], scored, turns)
    recent = accumulate(watches["recent"], scored, turns, MEMORY)
    enrolled = np.minimum(scorer.roster["measures"][claims, 1], 100)
    earlier = (whole["weight"] - recent["weight"])[:, None].astype(np.float32)
    reference = (scorer.means(claims[:, 0]) * enrolled + whole["vector"] - recent["vector"]) / (enrolled + earlier)
    return (
        whole["weight"],
        scorer.ratios(probes_of(whole), claims)[:, 0],
        scorer.ratios(probes_of(recent), claims, reference[:, None])[:, 0],
    )


def last_word(track: Track) -> Verdict | None:
    """For a session that closes with enough handwriting and no decision: `rejected`, if the claim is unlikely."""
    return _rejection(track) if track.score < CLOSING_REJECTING_RATIO else None


def _test(feed: Feed, windows: float, threshold: float) -> Verdict | None:
    if feed.track.score >= threshold and windows >= MIN_WINDOWS:
        return Verdict(status="verified", writer=feed.claim, confidence=_sigmoid(feed.track.score))
    return _rejection(feed.track) if feed.track.score <= REJECTING_RATIO and windows >= REJECTING_WINDOWS else None


def _rejection(track: Track) -> Verdict:
    return Verdict(status="rejected", reason="mismatch", confidence=_sigmoid(-track.score))


def _trust(track: Track, threshold: float, alarm: float) -> float:
    """At most a half before the claim is verified; then 1, falling to 0 as the alarm's level nears its limit."""
    if track.status is None:
        return min(_sigmoid(track.score - threshold), 0.5)
    return 1 - alarm if track.status == "verified" else 0.0


def _sigmoid(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
