import json
import logging
import tracemalloc

import numpy as np
import pytest

import detector
from detector.config import Settings
from detector.detection import plan
from detector.errors import ImageError, SettingsError
from detector.training import sources as dealing
from detector.training.holdout import hold_out
from detector.training.lessons import from_boxes
from detector.training.recipe import collect_examples
from tests import scenes


def targets(count, seed=0, **sizes):
    random = np.random.default_rng(seed)
    return [(*scenes.scene(random, **sizes), ["target"]) for _ in range(count)]


def train(tmp_path, drawn, **settings):
    return detector.train(boxes=scenes.write_coco(tmp_path, drawn), **settings)


def test_thin_objects_keep_the_recall_that_was_held_out(tmp_path):
    random, drawn = np.random.default_rng(0), []
    for _ in range(24):
        image, (x, y) = scenes.clutter(random, 320, 60), random.integers(8, 32, 2)
        image[y : y + 4, x : x + 280] = 250
        drawn.append((image, [[x, y, x + 280, y + 4]], ["bar"]))
    model = train(tmp_path, drawn[:12])
    assert (
        detector.evaluate(model, boxes=scenes.write_coco(tmp_path / "t", drawn[12:])).recall > 0.8
    )


def test_a_crowd_needs_no_table_of_every_pair(tmp_path):
    [(tile, box, _)] = targets(1, width=32, height=32, sizes=(24, 25))
    boxes = box + 32 * np.mgrid[:26, :26].reshape(2, -1).T[:, [0, 1, 0, 1]]
    drawn = [(np.tile(tile, (26, 26, 1)), boxes, ["target"] * len(boxes))]
    settings = Settings(rounds=1, max_positives=100, max_negatives=400)
    lesson = from_boxes(scenes.write_coco(tmp_path, drawn), None, None, None, [], settings, False)
    tracemalloc.start()
    collect_examples(lesson.targets, lesson.sources, settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_a_label_without_background_does_not_stop_the_others(tmp_path, caplog):
    page = [0, 0, 160, 120]
    drawn = [(image, [*box, page], ["target", "page"]) for image, box, _ in targets(8)]
    assert train(tmp_path, drawn, min_size=120, max_size=130, rounds=0).labels == ("target",)
    assert "no background to learn page" in caplog.text


def test_a_label_in_one_image_is_trained_untuned(tmp_path, caplog):
    image, boxes = scenes.scene(np.random.default_rng(0), ["target"] * 6, width=400)
    assert train(tmp_path, [(image, boxes, ["target"] * 6)], tune=True).labels == ("target",)
    assert "target is not tuned" in caplog.text


def test_a_rare_label_is_held_out_among_many_folds(tmp_path, monkeypatch):
    monkeypatch.setattr(dealing, "_SCENES_IN_FOLD", 1)
    random = np.random.default_rng(0)
    drawn = targets(5) + [(scenes.clutter(random), np.empty((0, 4)), []) for _ in range(8)]
    assert train(tmp_path, drawn, rounds=0).model.held_out[0].objects == 4


def test_no_held_out_image_is_of_another_fold(box_files):
    settings = Settings(rounds=0)
    lesson = from_boxes(box_files[0], None, None, None, [], settings, False)
    learners = collect_examples(lesson.targets, lesson.sources, settings)
    for folds in hold_out(learners, lesson.sources).values():
        assert [{source.fold for source in fold.shortlists} for fold in folds] == [
            {0},
            {1},
            {2},
            {3},
        ]


@pytest.mark.parametrize("classifier", ["gaussian", "linear"])
def test_mirror_images_of_each_other_are_learned_unmirrored(tmp_path, classifier):
    random, drawn = np.random.default_rng(0), []
    for _ in range(16):
        (right, box), (left, _) = (scenes.scene(random, ["flag"], 80, 80) for _ in range(2))
        drawn.append((np.hstack([right, left[:, ::-1]]), box, ["right"]))
    model = train(tmp_path, drawn, classifier=classifier)
    assert not model.model.templates[0].mirrored


def test_a_size_prior_tells_apart_what_only_size_can(tmp_path):
    random, drawn = np.random.default_rng(0), []
    for _ in range(24):
        (usual, box), (other, _) = (
            scenes.scene(random, width=80, height=80, sizes=sizes) for sizes in ((40, 43), (53, 56))
        )
        drawn.append((np.hstack([usual, other]), box, ["target"]))
    model = train(tmp_path, drawn, rounds=0)
    model.save(tmp_path / "model.npz")
    prior = detector.load(tmp_path / "model.npz").model.templates[0].size_prior
    assert prior.width == pytest.approx(41, abs=1)
    image = drawn[0][0]
    scores = [
        found.scores[found.boxes[:, 0] > 70][0]
        for found in (model.detect(image, 0), model.detect(image, 0, 30))
    ]
    assert scores[0] < scores[1]  # a given size sets the prior aside


def test_an_image_too_large_to_scan_is_named_and_skipped(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(plan, "MAX_LEVEL_PIXELS", 500_000)
    drawn = targets(6) + targets(1, width=900, height=700)
    assert train(tmp_path, drawn, rounds=0).labels == ("target",)
    assert "7.png: Finding objects" in caplog.text
    with pytest.raises(ImageError, match=r"7\.png"):
        train(tmp_path, drawn, strict=True)


def test_boxes_beyond_reach_are_named(tmp_path, caplog):
    drawn = targets(8)
    drawn[2] = (drawn[2][0], [[0, 30, 18, 70]], ["target"])
    with caplog.at_level(logging.INFO, "detector"):
        train(tmp_path, drawn, max_size=20, rounds=0)
    assert "scanned leave out 8 boxes of target" in caplog.text
    assert "Not learning from 1 box of target" in caplog.text


def test_a_model_of_grey_images_reads_colour_ones_as_grey(tmp_path):
    drawn = targets(8)
    grey = [(scenes.as_grey(image), box, labels) for image, box, labels in drawn]
    model = train(tmp_path, grey, features="hog,colour", rounds=0)
    scenes.assert_same(model.detect(drawn[0][0], 0), model.detect(grey[0][0], 0))
    assert train(tmp_path, grey + drawn, features="hog,colour", rounds=0).model.needs_colour


def test_labels_may_be_numbers_and_settings_a_dictionary(tmp_path):
    path = scenes.write_coco(tmp_path, targets(6))
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"categories": [{"id": 1, "name": "7"}]})
    )
    detector.train(boxes=path, labels=np.array([7]), config={"rounds": 0}).save(tmp_path / "m.npz")
    assert detector.load(tmp_path / "m.npz").labels == ("7",)


def test_stored_scores_count_only_scenes_as_images_and_know_their_depth(crop_model):
    assert crop_model.model.held_out[0].images == 12
    with pytest.raises(SettingsError, match="do not reach"):
        detector.choose_threshold(crop_model, false_alarm_rate=0.05)
