"""RS windows: fixed-length runs of steps, cut from live sessions or from a whole sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from writerid.ink.piece import Piece
from writerid.ink.points import gather
from writerid.ink.resample import PEN, resample


@dataclass(frozen=True)
class Windows:
    """The windows that a batch completed, in order within each session. All but `pool` have one row a window."""

    pool: np.ndarray  # (steps, 3)
    indices: np.ndarray  # (windows, length) into the pool
    session: np.ndarray  # its index in the batch
    seq: np.ndarray  # the chunk that completed it, or -1 if closing did
    ink_seconds: np.ndarray  # the session's pen-down time at its end
    weight: np.ndarray  # its steps that no earlier window had, in hops and at most 1

    def __len__(self) -> int:
        return len(self.session)

    def steps(self, rows: slice = slice(None)) -> np.ndarray:
        """Shape (windows, length, 3)."""
        return self.pool.take(self.indices[rows], axis=0)


class Cutter:
    """Cuts a window of `length` steps every `hop` steps. A session's state is one record of constant size."""

    def __init__(self, length: int, hop: int) -> None:
        self.length, self.hop = length, hop
        self.shortest = max(hop // 3, 1)  # fewer new steps than this are not worth a closing window
        self.state = np.dtype(
            [
                *PEN,
                ("next_seq", "<i8"),
                ("steps", "<i8"),
                ("cut", "<i8"),  # the steps up to the end of the last window
                ("ring", "<f4", (length, 3)),  # step i is at i % length
            ],
            align=True,
        )
        self._fresh = bytes(self.state.itemsize)

    def states(self, packed: Sequence[bytes]) -> np.ndarray:
        """A writable record array. A state that is empty, or was left by a cutter of another length, starts afresh."""
        size, fresh = self.state.itemsize, self._fresh
        return np.frombuffer(bytearray().join([state if len(state) == size else fresh for state in packed]), self.state)

    def pack(self, states: np.ndarray) -> list[bytes]:
        return states.view(f"V{self.state.itemsize}").tolist()

    def cut(self, states: np.ndarray, sessions: Sequence[Sequence[Piece]], closing: np.ndarray) -> Windows:
        """Advance `states` over each session's chunks. A closing session also gives its last steps as a window."""
        length, hop = self.length, self.hop
        points = gather(sessions, states["next_seq"])
        next_seq = states["next_seq"].tolist()
        states["next_seq"] = [
            chunks[-1].seq + 1 if chunks else seq for chunks, seq in zip(sessions, next_seq, strict=True)
        ]
        steps = resample(states, points)
        before = states["steps"].copy()
        after = before + steps.counts
        offset = steps.counts.cumsum() - after  # from a session's count of steps to a row of `steps`

        due = np.maximum(states["cut"] + hop, length)
        whole = np.maximum((after - due) // hop + 1, 0)
        cut = np.where(whole > 0, due + (whole - 1) * hop, states["cut"])
        partial = closing & (after - cut >= self.shortest)
        states["steps"], states["cut"] = after, np.where(partial, after, cut)

        counts = whole + partial
        session = np.repeat(np.arange(len(states)), counts)
        nth = np.arange(len(session)) - (counts.cumsum() - counts)[session]
        is_whole = nth < whole[session]
        end = np.where(is_whole, due[session] + nth * hop, after[session])

        # A session shorter than a window fills it by repeating itself.
        step = end[:, None] + np.arange(-length, 0)
        short = end < length
        step[short] %= end[short, None]
        cutting = counts > 0
        ring_start = len(steps.values) + (cutting.cumsum() - 1) * length
        pool = np.concatenate([steps.values, states["ring"][cutting].reshape(-1, 3)])
        indices = np.where(
            step >= before[session, None], step + offset[session, None], step % length + ring_start[session, None]
        )

        seq = np.full(len(session), -1)
        ink_us = states["ink_us"][session]
        last_step = (end - 1 + offset[session])[is_whole]
        seq[is_whole] = points.chunk_seq[points.chunk_of(steps.rows[last_step])]
        ink_us[is_whole] = steps.ink_us[last_step]
        weight = np.where(is_whole, 1.0, np.minimum((after - cut)[session] / hop, 1.0))

        owner = np.repeat(np.arange(len(states)), steps.counts)
        number = np.arange(len(owner)) - offset[owner]
        recent = (number >= after[owner] - length).nonzero()[0]
        states["ring"][owner[recent], number[recent] % length] = steps.values.take(recent, axis=0)
        return Windows(pool, indices, session, seq, ink_us / 1e6, weight)


def windows_of(steps: np.ndarray, length: int, hop: int) -> np.ndarray:
    """The windows that a `Cutter` gives for a session of these steps that then closes, shape (windows, length, 3)."""
    ends = list(range(length, len(steps) + 1, hop))
    if len(steps) - max(ends, default=0) >= max(hop // 3, 1):
        ends.append(len(steps))
    return steps[(np.array(ends, np.int64)[:, None] + np.arange(-length, 0)) % max(len(steps), 1)]
