import numpy as np
import pytest

from writerid.ink.synthetic import SyntheticWriter


def pen_down_seconds(ink):
    return np.diff(ink.t)[np.diff(ink.stroke) == 0].sum() / 1000


def outline(ink):
    """The shape alone: 200 points evenly spaced along the path, centred and scaled."""
    along = np.append(0, np.cumsum(np.hypot(np.diff(ink.x), np.diff(ink.y))))
    points = np.column_stack([np.interp(np.linspace(0, along[-1], 200), along, axis) for axis in (ink.x, ink.y)])
    points -= points.mean(axis=0)
    return points / points.std()


@pytest.mark.parametrize("rate_hz", [40, 100, 200])
@pytest.mark.parametrize("seconds", [0.5, 7, 90])
def test_writes_for_the_time_asked_at_the_rate_asked(seconds, rate_hz):
    for seed in range(8):
        ink = SyntheticWriter(seed).write(seconds, rate_hz=rate_hz)
        assert pen_down_seconds(ink) == pytest.approx(seconds, abs=1 / rate_hz)
        assert np.diff(ink.t).min() == pytest.approx(1000 / rate_hz)
        assert ((ink.pressure > 0) & (ink.pressure <= 1)).all()


def test_the_seeds_fix_the_ink():
    ink = SyntheticWriter(1).write(5, seed=2)
    assert np.array_equal(ink.x, SyntheticWriter(1).write(5, seed=2).x)
    assert not np.array_equal(ink.x[:200], SyntheticWriter(1).write(5, seed=3).x[:200])
    assert not np.array_equal(ink.x[:200], SyntheticWriter(2).write(5, seed=2).x[:200])


def test_long_ink_runs_down_the_page_in_lines():
    ink = SyntheticWriter(0).write(120)
    line_breaks = np.flatnonzero(np.diff(ink.x) < -np.ptp(ink.x) / 2)
    assert len(line_breaks) >= 4
    assert (np.diff([line.mean() for line in np.split(ink.y, line_breaks + 1)]) > 0).all()


def test_a_forgery_is_slow_and_lies_between_a_genuine_signature_and_another_writers():
    distances = []
    for seed in range(10):
        writer, forger = SyntheticWriter(seed), SyntheticWriter(seed + 50)
        genuine, forged = writer.sign(1), forger.forge(writer)
        assert 1.6 < pen_down_seconds(genuine) < 2.4 < pen_down_seconds(forged)
        reference = outline(writer.sign(0))
        distances.append([np.abs(outline(ink) - reference).mean() for ink in (genuine, forged, forger.sign())])
    genuine, forged, other = np.mean(distances, axis=0)
    assert 0.02 < genuine < forged < other / 2
