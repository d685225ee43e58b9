import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from detector.evaluation.roc import Roc, area_under_roc, detection_rate_at, equal_error_rate
from detector.evaluation.tally import MAX_POINTS, Tally


def random_scores(seed, most=400):
    """Rounded, so that positives and negatives tie."""
    random = np.random.default_rng(seed)
    counts, digits = random.integers(1, most, 2), random.choice([1, 2, 9])
    return random.beta(4, 2, counts[0]).round(digits), random.beta(2, 4, counts[1]).round(digits)


def as_sklearn(positives, negatives):
    return [1] * len(positives) + [0] * len(negatives), np.concatenate([positives, negatives])


@pytest.mark.parametrize("seed", range(15))
def test_the_figures_agree_with_scikit_learn(seed):
    scores = random_scores(seed)
    tally, labelled = Tally.of_windows(*scores), as_sklearn(*scores)
    alarms, hits, thresholds = roc_curve(*labelled, drop_intermediate=False)
    roc = Roc.of(tally)
    assert roc.false_alarm_rate == pytest.approx(alarms)
    assert roc.detection_rate == pytest.approx(hits)
    assert roc.threshold[1:] == pytest.approx(thresholds[1:])
    assert area_under_roc(tally) == pytest.approx(roc_auc_score(*labelled), abs=1e-12)
    for rate in (0, 1e-2, 0.25, 1):
        assert detection_rate_at(tally, rate) == pytest.approx(hits[alarms <= rate].max())
    equal = equal_error_rate(tally)
    assert hits[alarms < equal - 1e-9].max(initial=0) <= 1 - equal + 1e-9
    assert hits[alarms > equal + 1e-9].min(initial=1) >= 1 - equal - 1e-9


@pytest.mark.parametrize(
    ("positives", "negatives", "expected"),
    [([0.9], [0.1], 0), ([0.1], [0.9], 1), ([0.5], [0.5], 0.5), ([9, 8, 7, 2], [6, 1, 1, 0], 0.25)],
)
def test_equal_error_rate(positives, negatives, expected):
    assert equal_error_rate(Tally.of_windows(positives, negatives)) == pytest.approx(expected)


def test_counted_negatives_weigh_as_repeated_ones():
    positives, negatives = random_scores(1)
    counts = np.random.default_rng(0).integers(1, 50, len(negatives))
    expected = roc_auc_score(*as_sklearn(positives, negatives.repeat(counts)))
    assert area_under_roc(Tally.of_windows(positives, negatives, counts)) == pytest.approx(expected)


def test_a_long_curve_keeps_its_ends_and_only_exact_points():
    random = np.random.default_rng(0)
    positives, negatives = random.beta(4, 2, 5000), random.beta(2, 4, 20_000)
    roc = Roc.of(Tally.of_windows(positives, negatives))
    thresholds = np.array(roc.threshold)[:, None]
    assert len(thresholds) <= MAX_POINTS
    assert roc.detection_rate == pytest.approx((positives >= thresholds).mean(axis=1))
    assert roc.false_alarm_rate == pytest.approx((negatives >= thresholds).mean(axis=1))
    assert (roc.false_alarm_rate[0], roc.detection_rate[0]) == (0, 0)
    assert (roc.false_alarm_rate[-1], roc.detection_rate[-1]) == (1, 1)
