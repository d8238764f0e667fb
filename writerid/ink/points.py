"""The points of many sessions as flat columns, so that one pass of NumPy serves a whole batch."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from writerid.ink.sample import Ink
from writerid.messages import Chunk


@dataclass(frozen=True)
class Points:
    """Columns of shape (rows,). Each session's rows start with a blank one, which stands for its previous point."""

    x: np.ndarray
    y: np.ndarray
    t: np.ndarray  # NaN where there is no clock
    stroke: np.ndarray
    starts: np.ndarray  # (sessions,) the blank rows
    breaks: np.ndarray  # the rows that follow lost chunks
    chunk_starts: np.ndarray  # (chunks,) each chunk's first row
    chunk_seq: np.ndarray  # (chunks,)
    chunk_rate_hz: np.ndarray  # (chunks,) 0 where it is not given

    def chunk_of(self, rows: np.ndarray) -> np.ndarray:
        return self.chunk_starts.searchsorted(rows, "right") - 1


def _column(values: Sequence[float]) -> np.ndarray:
    # Twice as fast as np.array on a list of floats.
    return np.frombuffer(bytearray(struct.Struct(f"{len(values)}d").pack(*values)))


def gather(sessions: Sequence[Sequence[Chunk]], next_seq: Sequence[int]) -> Points:
    """Flatten each session's chunks. `next_seq` is the chunk that each session expects: any other follows a gap."""
    x: list[float] = []
    y: list[float] = []
    t: list[float] = []
    stroke: list[float] = []
    starts, breaks, chunk_starts, chunk_seq, chunk_rate_hz = [], [], [], [], []
    for chunks, expected in zip(sessions, next_seq, strict=True):
        starts.append(len(x))
        x.append(0.0)
        y.append(0.0)
        t.append(0.0)
        stroke.append(0.0)
        for chunk in chunks:
            if chunk.seq != expected:
                breaks.append(len(x))
            expected = chunk.seq + 1
            chunk_starts.append(len(x))
            chunk_seq.append(chunk.seq)
            chunk_rate_hz.append(chunk.rate_hz or 0.0)
            x += chunk.x
            y += chunk.y
            t += chunk.t or [nan] * len(chunk.x)
            stroke += chunk.stroke
    return Points(
        _column(x),
        _column(y),
        _column(t),
        _column(stroke),
        np.array(starts, np.int64),
        np.array(breaks, np.int64),
        np.array(chunk_starts, np.int64),
        np.array(chunk_seq, np.int64),
        np.array(chunk_rate_hz, np.float64),
    )


def points_of(ink: Ink) -> Points:
    """A whole sample as one session of one chunk."""

    def after_blank(column: np.ndarray) -> np.ndarray:
        return np.concatenate([[0.0], column])

    return Points(
        after_blank(ink.x),
        after_blank(ink.y),
        after_blank(np.full(len(ink), nan) if ink.t is None else ink.t),
        after_blank(ink.stroke),
        starts=np.zeros(1, np.int64),
        breaks=np.zeros(0, np.int64),
        chunk_starts=np.ones(1, np.int64),
        chunk_seq=np.zeros(1, np.int64),
        chunk_rate_hz=np.array([ink.rate_hz or 0.0]),
    )
