import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from detector.datasets.detections import Detections
from detector.training.matches import Matches


@pytest.mark.parametrize("seed", range(5))
def test_the_mean_precision_is_the_average_precision(seed):
    random = np.random.default_rng(seed)
    hits, alarms = random.normal(1, 1, 30).round(1), random.normal(0, 1, 200).round(1)
    oracle = average_precision_score(np.arange(230) < 30, np.append(hits, alarms))
    with_misses = Matches(np.append(hits, [-np.inf] * 10), np.ones(40), alarms)
    assert with_misses.precisions().mean() == pytest.approx(oracle * 30 / 40)


def test_a_loose_hit_a_duplicate_and_a_miss(flags):
    first, second = flags.sources[:2]
    [box] = first.sample.boxes_of("flag")
    loose = box + np.array([0, 0, (box[2] - box[0]) * (1 / 0.72 - 1), 0])
    found = Detections(np.array([loose, box]), np.array([0.9, 0.4]), np.array(["flag"] * 2))
    matches = Matches.of(flags.specs[0], {first: found, second: Detections.empty()}, only_own=True)
    assert [each.tolist() for each in matches] == [[0.9, -np.inf], [0.5, 0], [0.4]]


def test_recall_is_averaged_over_low_counts_of_false_alarms():
    matches = Matches(np.array([50, 37.5, 5, -np.inf]), np.ones(4), np.arange(40.0))
    assert matches.recalls([0, 1, 3, 10, 30]).tolist() == [1, 0.6, 0, 0]
