"""Causal resampling: points at any rate become steps on one time grid, the same however the ink is cut.

A step is (dx, dy, air_seconds). While the pen is down it is the motion over 1/60 s, and `air_seconds` is 0.
A pen lift is one step: the jump to the next stroke and the time it took. The grid restarts with each stroke.
Time is counted in whole microseconds and positions are never summed, so no rounding depends on the batch.
"""

from dataclasses import dataclass

import numpy as np

from writerid.ink.points import Points, points_of
from writerid.ink.sample import Ink

STEP_US = 16_666
DEFAULT_RATE_HZ = 100.0  # for ink with neither a clock nor a rate
MAX_GAP_MS = 250.0  # a longer wait between two points of a stroke counts as this long
STUCK_POINTS = 12  # a clock that shows one time for more points than this is not running
WRAP_MS = 65_536.0  # 16-bit clocks, such as the Wacom STU's
MAX_AIR_MS = 10_000.0
USUAL_AIR_MS = 250.0  # stands in when the clock cannot tell

# What a session carries from one batch to the next. All zeros is a new session.
PEN = [
    ("x", "<f8"),  # the last point that took time
    ("y", "<f8"),
    ("grid_x", "<f8"),  # where the last step ended
    ("grid_y", "<f8"),
    ("t", "<f8"),
    ("stroke", "<f8"),
    ("stroke_us", "<i8"),
    ("ink_us", "<i8"),
    ("clock_faults", "<i8"),
    ("patience", "<i4"),  # how many more points may repeat the time stamp
    ("begun", "?"),
    ("lifted", "?"),  # chunks were lost after the last point
]


@dataclass(frozen=True)
class Steps:
    """The new steps of a batch, session after session."""

    values: np.ndarray  # (steps, 3) float32
    counts: np.ndarray  # (sessions,)
    rows: np.ndarray  # (steps,) the row of the point that completed each step
    ink_us: np.ndarray  # (steps,) the session's pen-down time at the end of each step


def resample(pens: np.ndarray, points: Points) -> Steps:
    """Advance `pens`, a record array with the fields of `PEN` and one row a session, over the sessions' points."""
    starts = points.starts
    points.x[starts], points.y[starts] = pens["x"], pens["y"]
    lift = _lifts(pens, points)
    elapsed_us, air_ms = _elapsed(pens, points, lift)

    # Points that took no time are dropped, so that those sharing a time stamp do not make the pen jump.
    keep = lift | (elapsed_us > 0)
    keep[starts] = True
    rows = keep.nonzero()[0]
    x, y, lift, elapsed_us = points.x[rows], points.y[rows], lift[rows], elapsed_us[rows]
    starts = rows.searchsorted(starts)
    lasts = np.append(starts[1:], len(rows)) - 1

    clock_us = elapsed_us.cumsum()
    stroke_us = _since_restart(clock_us, lift, starts, pens["stroke_us"])
    ticks = stroke_us // STEP_US
    made = np.empty_like(ticks)
    np.subtract(ticks[1:], ticks[:-1], out=made[1:])
    made[lift] = 1
    made[starts] = 1  # a placeholder for the end of the session's previous step

    # Each step ends `early_us` before the point that completed it.
    made_so_far = made.cumsum()
    point = np.repeat(np.arange(len(rows)), made)
    early_us = stroke_us[point] - (ticks[point] - (made_so_far[point] - 1 - np.arange(len(point)))) * STEP_US
    back = early_us / np.maximum(elapsed_us[point], 1)
    placeholders, ends = made_so_far[starts] - 1, made_so_far[lasts] - 1
    values = np.zeros((len(point), 3), np.float32)
    for axis, (name, column) in enumerate((("x", x), ("y", y))):
        at = column[point]
        grid = at - back * (at - column[point - 1])
        grid[placeholders] = pens[f"grid_{name}"]
        values[1:, axis] = grid[1:] - grid[:-1]
        pens[name], pens[f"grid_{name}"] = column[lasts], grid[ends]
    values[made_so_far[lift] - 1, 2] = air_ms / 1000

    ink_offset_us = pens["ink_us"] - clock_us[starts]
    ink_us = clock_us[point] - early_us + np.repeat(ink_offset_us, ends - placeholders + 1)
    pens["ink_us"] = ink_offset_us + clock_us[lasts]
    pens["stroke_us"] = stroke_us[lasts]

    # A session's very first point has nowhere to jump from.
    opening = ~pens["begun"] & (lasts > starts)
    pens["begun"] |= opening
    values[placeholders[opening] + 1, :2] = 0
    real = np.ones(len(point), bool)
    real[placeholders] = False
    return Steps(values.compress(real, axis=0), ends - placeholders, rows[point[real]], ink_us[real])


def steps_of(ink: Ink) -> np.ndarray:
    """A whole sample's steps, shape (steps, 3)."""
    return resample(np.zeros(1, PEN), points_of(ink)).values


def ink_seconds_at(ink: Ink) -> np.ndarray:
    """The pen-down time at each point, as a session counts it, shape (points,)."""
    pens, points = np.zeros(1, PEN), points_of(ink)
    return _elapsed(pens, points, _lifts(pens, points))[0].cumsum()[1:] / 1e6


def _lifts(pens: np.ndarray, points: Points) -> np.ndarray:
    """Which rows begin a stroke."""
    starts, stroke = points.starts, points.stroke
    afters = np.append(starts[1:], len(stroke))
    stroke[starts] = pens["stroke"]
    lift = np.zeros(len(stroke) + 1, bool)
    np.not_equal(stroke[1:], stroke[:-1], out=lift[1:-1])
    lift[starts] = lift[-1] = False
    lift[points.breaks] = True
    lift[starts[pens["lifted"] | ~pens["begun"]] + 1] = True
    pens["lifted"] = lift[afters]  # a gap that no point has followed yet
    pens["stroke"] = stroke[afters - 1]
    lift[starts] = False
    return lift[:-1]


def _elapsed(pens: np.ndarray, points: Points, lift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pen-down microseconds before each row, and the milliseconds in the air before each lift."""
    starts, t = points.starts, points.t
    lasts = np.append(starts[1:], len(t)) - 1
    t[starts] = np.where(pens["begun"], pens["t"], np.nan)
    pens["t"] = t[lasts]
    gap_ms = np.empty_like(t)
    np.subtract(t[1:], t[:-1], out=gap_ms[1:])
    gap_ms[starts] = 0

    backwards = (gap_ms < 0).nonzero()[0]
    wrapped = backwards[
        (t[backwards - 1] <= WRAP_MS) & (t[backwards] >= 0) & (gap_ms[backwards] < MAX_AIR_MS - WRAP_MS)
    ]
    gap_ms[wrapped] += WRAP_MS

    air_ms = gap_ms[lift]
    air_ms = np.where(air_ms > 0, air_ms.clip(1, MAX_AIR_MS), USUAL_AIR_MS)

    # A clock is trusted from its first tick until it has stood still for too many points.
    ticked = (gap_ms > 0) & ~lift
    still = _since_restart(np.arange(len(t)), ticked, starts, STUCK_POINTS - pens["patience"])
    pens["patience"] = np.maximum(STUCK_POINTS - still[lasts], -2 * STUCK_POINTS)

    odd = ~((ticked & (gap_ms <= MAX_GAP_MS)) | lift)
    odd[starts] = False
    rows = odd.nonzero()[0]
    if len(rows):
        gap = gap_ms[rows]
        faulty = (gap < 0) | ((gap > MAX_GAP_MS) & (t[rows - 1] == 0))  # stepped back, or recovers from a zero stamp
        stuck = (gap == 0) & (still[rows] > STUCK_POINTS)
        untimed = faulty | stuck | np.isnan(gap)
        rate_hz = points.chunk_rate_hz[points.chunk_of(rows)]
        period_ms = 1000 / np.where(rate_hz > 0, rate_hz, DEFAULT_RATE_HZ).clip(1000 / MAX_GAP_MS)
        gap_ms[rows] = np.where(untimed, period_ms, np.minimum(gap, MAX_GAP_MS))
        # A first point sent twice is no fault, although the clock has yet to tick.
        faults = rows[(gap < 0) | (stuck & (still[rows] > 2 * STUCK_POINTS))]
        pens["clock_faults"] += np.bincount(starts.searchsorted(faults) - 1, minlength=len(starts))
    gap_ms[lift] = 0
    return (gap_ms * 1000 + 0.5).astype(np.int64), air_ms


def _since_restart(total: np.ndarray, restart: np.ndarray, starts: np.ndarray, carried: np.ndarray) -> np.ndarray:
    """A running `total` that drops to zero at each `restart`, and to `carried` at each session's start."""
    marks = restart.copy()
    marks[starts] = True
    rows = marks.nonzero()[0]
    base = total[rows]
    base[rows.searchsorted(starts)] -= carried
    return total - np.repeat(base, np.append(rows[1:], len(total)) - rows)
