import numpy as np
import pytest
from scipy.stats import binomtest, norm

from writerid.evaluation.statistics import Detection, hourly, median, reliability, share


def test_a_share_of_independent_trials_has_the_exact_binomial_interval():
    figure = share([(f"w{n}", n < 7) for n in range(400)])
    exact = binomtest(7, 400).proportion_ci()
    assert (figure.value, figure.count, figure.trials) == (7 / 400, 7, 400)
    assert (figure.low, figure.high) == pytest.approx((exact.low, exact.high), rel=0.01)


def test_no_error_seen_is_not_certainty():
    assert share([(f"w{n}", False) for n in range(100)]).high == pytest.approx(0.036, abs=0.001)
    assert share([(f"w{n}", True) for n in range(100)]).low == pytest.approx(0.964, abs=0.001)
    separable = Detection(scores([1] * 100), scores([0] * 900)).equal_error_rate()
    assert (separable.value, separable.high) == pytest.approx((0, 0.036), abs=0.001)


def test_the_interval_covers_the_truth_when_errors_cluster_in_writers():
    rng, covered, naive = np.random.default_rng(0), 0, 0
    for _ in range(200):
        skills = rng.beta(0.8, 0.2, 40)  # the mean is 0.8
        figure = share([(f"w{n}", hit) for n, skill in enumerate(skills) for hit in rng.random(15) < skill])
        covered += figure.low <= 0.8 <= figure.high
        naive += abs(figure.value - 0.8) <= 1.96 * np.sqrt(0.16 / figure.trials)
    assert naive < 130 and covered >= 184


def test_nothing_to_count_gives_no_figure():
    assert share([]) is median([]) is hourly(0, []) is None


def test_the_median_interval_resamples_writers():
    figure = median([(f"w{n}", float(n)) for n in range(9) for _ in range(200)])
    assert figure.value == 4 and figure.low <= 2 and figure.high >= 6


def test_alarms_an_hour_have_the_poisson_interval():
    figure = hourly(3, [1800.0] * 4)
    assert (figure.value, figure.low, figure.high) == pytest.approx((1.5, 0.619 / 2, 8.767 / 2), abs=0.001)


def scores(values):
    return [(f"w{n % 50}", value) for n, value in enumerate(values)]


def test_the_equal_error_rate_of_two_gaussians():
    rng = np.random.default_rng(0)
    detection = Detection(scores(rng.normal(2, 1, 3000)), scores(rng.normal(0, 1, 5000)))
    figure = detection.equal_error_rate()
    assert figure.value == pytest.approx(norm.cdf(-1), abs=0.015)  # over three standard errors of 0.0042
    assert figure.high - figure.low == pytest.approx(2 * 1.96 * 0.0042, rel=0.3)
    curve = detection.curve()
    assert curve.false_accepts == pytest.approx(norm.sf(curve.thresholds), abs=0.03)
    assert curve.false_rejects == pytest.approx(norm.cdf(curve.thresholds, 2), abs=0.03)


@pytest.mark.parametrize(
    ("genuine", "impostor", "expected"),
    [
        ([3, 4], [1, 2], 0),
        ([1, 2], [3, 4], 1),
        ([1, 1], [1, 1], 0.5),
        ([1, 3, 4, 5], [-2, -1, 0, 2], 0.25),
        ([-np.inf, 3, 4, 5], [0, 1], 0.25),
        ([-np.inf, -np.inf], [-np.inf], 1),
    ],
)
def test_the_equal_error_rate_at_the_edges(genuine, impostor, expected):
    detection = Detection(scores(genuine), scores(impostor))
    assert detection.equal_error_rate().value == pytest.approx(expected)
    assert np.isfinite(detection.curve().thresholds).all()


def test_reliability_compares_confidence_with_how_often_it_was_right():
    trials = [(f"w{n}", 0.6, n < 6) for n in range(10)] + [(f"w{n}", 0.995, n < 9) for n in range(10)]
    assert [(round(one.confidence, 3), one.right.value) for one in reliability(trials)] == [(0.6, 0.6), (0.995, 0.9)]
