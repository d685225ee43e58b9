import numpy as np
import pytest

import detector
from detector.errors import SettingsError
from detector.evaluation.count_error import ImageCounts
from tests import scenes

LABELS = ("target", "flag")


def test_errors_of_two_labels_do_not_cancel():
    first = {"a": (np.array([0.9, 0.8, 0.1]), 1), "b": (np.array([0.7]), 2)}
    second = {"a": (np.array([0.9]), 1), "b": (np.array([0.6]), 0)}
    figures = ImageCounts([first, second]).metrics({"a": 0.5, "b": 0.7})
    assert figures == {"count_error": 1, "count_bias": 0, "exact_counts": 0.5}


@pytest.mark.parametrize("seed", range(5))
def test_the_curve_agrees_with_counting_at_each_threshold(seed):
    random = np.random.default_rng(seed)

    def cell():
        return -np.sort(-random.random(random.integers(6)).round(1)), int(random.integers(4))

    counted, thresholds = (
        ImageCounts([{"a": cell(), "b": cell()} for _ in range(9)]),
        np.arange(12) / 10,
    )
    expected = [counted.metrics({"a": each, "b": each})["count_error"] for each in thresholds]
    assert counted.errors_at(thresholds) == pytest.approx(expected)


def test_evaluate_reports_it_and_a_threshold_minimises_it(box_model, tmp_path):
    random = np.random.default_rng(4)
    pictures = [(*scenes.scene(random, LABELS), LABELS) for _ in range(4)]
    pictures[0] = pictures[0][0], pictures[0][1][:1], LABELS[:1]  # one flag is not marked
    boxes = scenes.write_coco(tmp_path, pictures)
    blind = box_model.with_threshold(1)
    assert detector.evaluate(blind, boxes=boxes).count_bias == -7 / 4

    point = detector.choose_threshold(blind, count_error=True, boxes=boxes)
    figures = detector.evaluate(blind, boxes=boxes, threshold=point.threshold)
    assert figures.count_error == point.count_error <= 1 / 4
    points = detector.choose_thresholds(blind, count_error=True, boxes=boxes)
    assert points["target"].count_error == 0 and points["flag"].count_error <= 1 / 4
    with pytest.raises(SettingsError, match="--boxes"):
        detector.choose_threshold(blind, count_error=True)
