import numpy as np
import pytest

from detector.evaluation.default_thresholds import choose_default_thresholds
from detector.model.model import HeldOut
from detector.model.template import PRUNED_SHARE


def choose(**labels):
    """From each label's scores of hits and of false positives."""
    held_out = {
        name: HeldOut(name, len(hits), 5, 0, np.array(hits), np.array(wrong), np.empty(0))
        for name, (hits, wrong) in labels.items()
    }
    return choose_default_thresholds([*labels, "unseen"], held_out)


def test_the_threshold_falls_between_hits_and_false_positives():
    assert choose(a=([0.69] * 20, [0.55] * 20)) == {"a": 0.62, "unseen": 0.62}


def test_without_evidence_it_is_near_a_half():
    assert choose()["unseen"] == choose(a=([], []))["a"] == pytest.approx(0.5, abs=0.03)


def test_a_rare_label_learns_from_the_others():
    thresholds = choose(common=([0.35] * 30, [0.1] * 30), rare=([0.9] * 3, [0.4]))
    assert thresholds["rare"] == thresholds["common"] <= 0.35


def test_a_label_that_clearly_differs_gets_its_own():
    thresholds = choose(low=([0.35] * 90, []), high=([0.9] * 30, [0.6] * 20))
    assert thresholds["low"] <= 0.35 and thresholds["high"] > 0.6


def test_it_stays_above_the_scores_of_pruned_proposals():
    assert PRUNED_SHARE < choose(a=(np.linspace(0, 1, 500), []))["a"] < 0.3
