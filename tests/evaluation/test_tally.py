import pytest

from detector.evaluation.tally import Tally
from detector.wording import percent


def test_nothing_found():
    point = Tally.of([], [], objects=3, images=2).at(0.5)
    assert (point.missed, point.recall, point.precision) == (3, 0, None)
    assert (point.false_alarms_per_image, point.false_alarm_rate) == (0, None)


@pytest.mark.parametrize(
    ("threshold", "counts"), [(1, (0, 0)), (0.9, (1, 0)), (0.6, (2, 1)), (0.5, (2, 1)), (0, (3, 2))]
)
def test_a_score_at_the_threshold_counts(threshold, counts):
    point = Tally.of([0.9, 0.6, 0.2], [0.6, 0.1], objects=4).at(threshold)
    assert (point.detected, point.false_alarms) == counts


def test_log_average_miss_rate():
    # The false alarm is allowed at five of the nine rates: from 0.1 per image up.
    tally = Tally.of([0.9, 0.9, 0.5], [0.7], objects=4, images=10)
    assert tally.log_average_miss_rate() == pytest.approx((0.5**4 * 0.25**5) ** (1 / 9))
    assert Tally.of([0.9], [0.7], objects=1, images=10).log_average_miss_rate() < 1e-9


@pytest.mark.parametrize(
    ("share", "text"),
    [(None, "–"), (0, "0.0%"), (1, "100.0%"), (0.99996, "99.996%"), (0.0002, "0.02%")],
)
def test_an_imperfect_share_is_not_rounded_to_a_perfect_one(share, text):
    assert percent(share) == text
