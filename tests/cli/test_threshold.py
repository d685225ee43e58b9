import shutil
from pathlib import Path

import detector


def test_the_chosen_threshold_is_stored_and_then_used(run, box_model_file, box_files):
    shutil.copy(box_model_file, "model.npz")
    data = ("--boxes", box_files[1], "--json")
    point = run("threshold", "model.npz", "--recall", 0.5, *data).json
    figures = run("evaluate", "model.npz", *data).json
    assert figures["threshold"] == point["threshold"]
    assert 0.5 <= figures["recall"] == point["recall"] < 0.8


def test_a_copy_leaves_the_model_as_it_is(run, box_model_file):
    before = box_model_file.read_bytes()
    assert "0.75 (it was" in run("threshold", box_model_file, "--value", 0.75, "-o", "copy.npz").out
    assert detector.load("copy.npz").threshold == 0.75
    assert box_model_file.read_bytes() == before


def test_exactly_one_target_is_needed(run, box_model_file):
    for targets in ((), ("--recall", 0.9, "--precision", 0.9)):
        assert "exactly one" in run("threshold", box_model_file, *targets, "-o", "a", status=1).err
    assert not Path("a").exists()


def test_a_label_needs_boxes_and_sets_the_threshold_of_all(run, box_model_file, box_files):
    choose = ("threshold", box_model_file, "--recall", 0.9, "--label", "flag", "-o", "copy.npz")
    assert "--label picks" in run(*choose, status=1).err
    assert "applies to every label" in run(*choose, "--boxes", box_files[1], "--quiet").err


def test_labels_that_are_no_longer_found_are_named(run, box_model_file):
    choose = ("threshold", box_model_file, "-o", "copy.npz", "--quiet", "--value")
    err = run(*choose, 1).err
    assert "target (0 of" in err and "flag (0 of" in err
    assert run(*choose, 0.1).err == ""


def test_each_label_can_meet_the_target_with_its_own_threshold(run, box_model_file, box_files):
    target = "--per-label", "--recall", 1, "--boxes", box_files[1]
    points = run("threshold", box_model_file, *target, "-o", "own.npz", "--json").json
    stored = detector.load("own.npz").thresholds
    assert stored == {label: point["threshold"] for label, point in points.items()}
    assert stored["flag"] != stored["target"]
    assert run("evaluate", "own.npz", "--boxes", box_files[1], "--json").json["recall"] == 1

    run("threshold", "own.npz", "--per-label", "--label", "flag", "--value", 0.9)
    assert detector.load("own.npz").thresholds == stored | {"flag": 0.9}


def test_the_count_error_can_be_the_target(run, box_model_file, box_files):
    data = "--boxes", box_files[1]
    assert "count error " in run("threshold", box_model_file, "--count-error", *data, "-o", "a").out
    assert "the count is off by 0.00 per image" in run("evaluate", "a", *data).out
