from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binomtest

import detector
from detector.evaluation.count_error import find_exact_range
from detector.evaluation.held_out import held_out_metrics, wilson_interval
from detector.model.model import HeldOut, HeldOutCounts


@pytest.mark.parametrize(("hits", "count"), [(0, 5), (37, 37), (40, 50), (900, 1000)])
def test_the_interval_is_wilsons(hits, count):
    oracle = binomtest(hits, count).proportion_ci(method="wilson")
    assert wilson_interval(hits / count, count) == pytest.approx(list(oracle), abs=1e-4)


def test_exact_counts_follow_the_thresholds_and_need_every_label_right():
    def held_out(label, images):
        """From each image's fingerprint, scores and number of objects. All scores are hits."""
        ranges = np.array([find_exact_range(np.array(s), true) for s, true in images.values()])
        counts = HeldOutCounts(np.array(list(images), np.uint64), ranges)
        hits = np.concatenate([scores for scores, _ in images.values()])
        objects = sum(true for _, true in images.values())
        return HeldOut(label, objects, len(images), 0, hits, *np.empty((2, 0)), counts=counts)

    parts = (
        held_out("a", {1: ([0.9, 0.4], 2), 2: ([0.8], 1), 3: ([], 0), 4: ([], 1)}),
        held_out("b", {3: ([0.7], 1), 2: ([0.2], 1), 1: ([], 0)}),
    )
    for threshold, exact, bias, overall in (
        (0.4, 3 / 4, -1 / 4, 2 / 3),
        (0.5, 2 / 4, -2 / 4, 1 / 3),
    ):
        model = SimpleNamespace(held_out=parts, thresholds=dict.fromkeys("ab", threshold))
        first, _ = held_out_metrics(model)
        assert (first.exact_counts, first.count_bias) == (exact, bias)
        assert first.exact_counts_of_all_labels == overall


def test_training_stores_counts_for_whole_images_only(box_model, crop_model, tmp_path):
    box_model.with_threshold({"flag": 1}).save(tmp_path / "model.npz")
    target, flag = held_out_metrics(detector.load(tmp_path / "model.npz").model)
    assert target.exact_counts > 0.8
    assert (flag.exact_counts, flag.count_bias, flag.exact_counts_of_all_labels) == (0, -1, 0)
    assert held_out_metrics(crop_model.model)[0].exact_counts is None
