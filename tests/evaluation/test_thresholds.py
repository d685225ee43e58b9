import numpy as np
import pytest
from msgspec.structs import replace

import detector
from detector import choose_threshold
from detector.errors import SettingsError
from detector.evaluation.tally import Tally
from detector.evaluation.thresholds import meet_target

TALLY = Tally.of([0.95, 0.9, 0.7, 0.4], [0.8, 0.3, 0.2], objects=5, images=10, windows=100)


@pytest.mark.parametrize(
    ("name", "target", "threshold"),
    [
        ("recall", 0.4, 0.85),
        ("recall", 0.5, 0.55),
        ("precision", 1, 0.85),
        ("precision", 0.8, 0.35),
        ("false_alarms_per_image", 0, 0.85),
        ("false_alarms_per_image", 0.2, 0.25),
        ("false_alarm_rate", 0.01, 0.35),
        ("false_alarm_rate", 1, 0.2),
    ],
)
def test_the_threshold_lies_between_the_scores_that_it_parts(name, target, threshold):
    assert meet_target(TALLY, name, target).threshold == threshold


@pytest.mark.parametrize("seed", range(10))
def test_no_other_threshold_meets_the_target_better(seed):
    random = np.random.default_rng(seed)
    hits, alarms = np.append(random.beta(5, 2, 59), 1).round(2), random.beta(2, 5, 200).round(2)
    tally = Tally.of(hits, alarms, objects=60, images=40)
    points = [tally.at(score) for score in {*hits, *alarms}]
    target = random.uniform(0.3, 1)

    chosen = meet_target(tally, "recall", target)
    assert chosen.recall >= target
    assert chosen.false_alarms == min(p.false_alarms for p in points if p.recall >= target)
    chosen = meet_target(tally, "precision", target)
    assert chosen.precision >= target
    assert chosen.recall == max(p.recall for p in points if p.precision >= target)
    chosen = meet_target(tally, "false_alarms_per_image", target)
    assert chosen.false_alarms <= 40 * target
    assert chosen.recall == max(p.recall for p in points if p.false_alarms <= 40 * target)


def test_a_target_out_of_reach_is_refused_with_the_best_there_is():
    with pytest.raises(SettingsError, match=r"the best is 80\.0%"):
        meet_target(TALLY, "recall", 0.9)
    with pytest.raises(SettingsError, match="best scores are false alarms"):
        meet_target(Tally.of([0.5], [0.9], objects=1, windows=10), "false_alarm_rate", 0)


def test_a_rate_too_small_for_the_data_draws_a_warning(caplog):
    assert meet_target(TALLY, "false_alarm_rate", 1e-4).false_alarms == 0
    assert "at least 10000 windows" in caplog.text


def test_evaluation_confirms_the_chosen_threshold(crop_model, crop_folders):
    data = {"positives": crop_folders / "test/pos", "negatives": crop_folders / "test/neg"}
    point = choose_threshold(crop_model, false_alarm_rate=1e-3, **data)
    figures = detector.evaluate(crop_model, threshold=point.threshold, **data)
    assert figures.false_alarm_rate == point.false_alarm_rate <= 1e-3
    assert figures.detected == point.detected


def test_without_data_the_stored_scores_serve(box_model):
    point = choose_threshold(box_model, recall=0.5)
    hits = np.concatenate([each.hits for each in box_model.model.held_out])
    assert point.detected == (hits >= point.threshold).sum() >= point.objects / 2
    with pytest.raises(SettingsError, match="stores no held-out scores"):
        choose_threshold(detector.Detector(replace(box_model.model, held_out=())), recall=0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one"),
        ({"recall": 0.9, "precision": 0.9}, "exactly one"),
        ({"recall": 90}, "from 0 to 1"),
        ({"precision": float("nan")}, "from 0 to 1"),
        ({"false_alarm_rate": 0.1, "boxes": "set.json"}, "per image"),
        ({"false_alarms_per_image": 1, "positives": "pos"}, "per window"),
    ],
)
def test_bad_targets(arguments, message):
    with pytest.raises(SettingsError, match=message):
        choose_threshold("unread.npz", **arguments)
