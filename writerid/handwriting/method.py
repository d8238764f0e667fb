"""Provisional end-to-end method."""

from pathlib import Path
from typing import Any

import numpy as np

from writerid.encoder.runtime import Runtime
from writerid.errors import BadInput, UnusableSample
from writerid.gallery.roster import Roster
from writerid.handwriting.average import AVERAGE, merged, share_of
from writerid.handwriting.modelfile import model_id, read_model
from writerid.handwriting.sessions import unpack_records
from writerid.handwriting.track import Finding
from writerid.ink.resample import ink_seconds_at, steps_of
from writerid.ink.windows import Cutter, windows_of
from writerid.messages import Candidate
from writerid.method import Amount, Objection, Verdict

SHIPPED = Path(__file__).with_name("shipped.model")


def load(model: bytes) -> "HandwritingMethod":
    kind = read_model(model).kind
    if kind == "paper":
        from writerid.paper.method import load as load_paper

        return load_paper(model)
    if kind != "encoder":
        raise BadInput("this is not a model for ink")
    return HandwritingMethod(model)


def unit(x):
    return x / (np.linalg.norm(x, axis=-1, keepdims=True) + 1e-9)


class HandwritingMethod:
    trained_writers: tuple[str, ...] = ()

    def __init__(self, data: bytes) -> None:
        file = read_model(data)
        self.id = model_id("encoder", data)
        self.run, self.a, self.cutter = Runtime(file.graph), file.arrays, Cutter(80, 60)

    def describe(self, sample: Any):
        w = windows_of(steps_of(sample), 80, 60)
        if len(w) < 2:
            raise UnusableSample("the sample holds too little handwriting")
        f = self.run(w)
        return {"f": f.astype(np.float16), "seconds": np.array(ink_seconds_at(sample)[-1])}

    def learn(self, writers):
        if len(writers) < 8:
            return {}
        f = [np.concatenate([s["f"] for s in w]).astype(np.float32) for w in writers]
        m = np.stack([x.mean(0) for x in f])
        e = np.concatenate([x - x.mean(0) for x in f])
        values, vectors = np.linalg.eigh(e.T @ e / len(e) + 0.5 * np.eye(256) + 2 * np.cov(m.T))
        return {"centre": m.mean(0), "p": (vectors / np.sqrt(values)).astype(np.float32)}

    def embed(self, learnt, f):
        return (f - learnt["centre"]) @ learnt["p"] if learnt else f

    def template(self, learnt, samples):
        return {
            "vector": unit(self.embed(learnt, np.concatenate([s["f"] for s in samples]).astype(np.float32).mean(0)))
        }

    def review(self, roster, writer, own, sample):
        v = self.template(roster.learnt, [sample])["vector"]
        if len(roster) and (s := roster["vector"] @ v).max() > 0.93 and roster.names[s.argmax()] != writer:
            return Objection("matches_other", roster.names[s.argmax()])
        return None

    def amount(self, samples):
        return Amount(sum(float(s["seconds"]) for s in samples), 90.0, "seconds")

    def advance(self, roster: Roster, policy, feeds):
        if not feeds:
            return []
        states = self.cutter.states([f.track.cutter for f in feeds])
        w = self.cutter.cut(states, [f.chunks for f in feeds], np.array([f.closing for f in feeds]))
        e = self.embed(roster.learnt, self.run(w.steps())) if len(w) and len(roster) else []
        found = []

        def report(i, seq, seconds, status, writer=None, reason=None, **more):
            t = feeds[i].track
            t.status = status
            rows = [(roster.row_of_uid.get(u), p) for u, p in t.leaders()]
            top = [Candidate(roster.names[r], p) for r, p in rows if r is not None]
            verdict = Verdict(status=status, writer=writer, reason=reason, score=t.score, candidates=top, **more)
            verdict.ink_seconds, verdict.confidence = float(seconds), 0.99
            found.append(Finding(int(i), int(seq), verdict))

        for k, x in enumerate(e):
            i = w.session[k]
            t, claim = feeds[i].track, feeds[i].claim
            if t.snapshot != self.id + roster.snapshot:
                t.snapshot, t.evidence, t.average = self.id + roster.snapshot, b"", b""
            s = unpack_records([t.evidence], np.dtype(("f4", 258)))[0]
            s[:256] += x
            s[256] += 1
            t.windows += 1
            t.evidence_windows += 1
            c = roster["vector"] @ unit(s[:256])
            at = (i, w.seq[k], w.ink_seconds[k])
            bar = 0.32 if roster.learnt else 0.4
            if claim is None:
                top = np.argsort(-c)[:5]
                p = np.exp(30 * (c - c.max()))
                old = unpack_records([t.average], AVERAGE)
                t.average = merged(
                    old, roster.uids[top][None], (p / p.sum())[top][None], share_of(1, s[256:257])
                ).tobytes()
                t.score = float(c.max()) * 10
                if t.status is None and s[256] >= 3 and c.max() > bar:
                    report(*at, "identified", roster.names[top[0]])
                elif t.status is None and s[256] >= 20:
                    report(*at, "unknown", reason="no_match")
            else:
                row = roster.row_of_name[claim]
                t.score = float(c[row]) * 10
                s[257] = max(0, s[257] + 0.08 - unit(x) @ roster["vector"][row]) * (t.status is not None)
                t.trust = float(np.exp(-4 * s[257])) if t.status == "verified" else 0.0
                if t.status is None and s[256] >= 3 and c[row] > bar - 0.05:
                    report(*at, "verified", claim)
                    t.trust = 1.0
                elif t.status is None and s[256] >= 12:
                    report(*at, "rejected", reason="mismatch")
                elif t.status == "verified" and s[257] > 0.7:
                    report(*at, "takeover", reason="writer_changed", began_ink_seconds=max(float(at[2]) - 8, 0))
            t.evidence = s.tobytes()
        for i, (f, state) in enumerate(zip(feeds, self.cutter.pack(states), strict=True)):
            t = f.track
            t.cutter, t.ink_seconds = state, int(states["ink_us"][i]) / 1e6
            t.clock_faults = int(states["clock_faults"][i])
            if f.closing and t.status is None:
                why = "empty_gallery" if not len(roster) else "too_little_ink" if t.windows < 3 else "inconclusive"
                report(i, -1, t.ink_seconds, "undecided", reason=why)
        return found
