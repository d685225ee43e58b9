import json

import cv2
import numpy as np
import pytest

import detector
from detector.config import CLASSIFIERS
from detector.errors import AnnotationError, DetectorError, SettingsError
from detector.geometry.overlap import iou
from tests import scenes

SCENE, TARGET = scenes.scene(np.random.default_rng(30))


def arrays(seed=0, positives=16, negatives=6):
    random = np.random.default_rng(seed)
    crops = [scenes.crop(random) for _ in range(positives)]
    return crops, [scenes.clutter(random) for _ in range(negatives)]


def finds_the_target(model):
    return iou(model.detect(SCENE, 0).boxes[:1], TARGET).max() > 0.5


def test_crops_make_a_detector(crop_model, crop_folders):
    test = crop_folders / "test"
    figures = detector.evaluate(crop_model, positives=test / "pos", negatives=test / "neg")
    assert figures.detection_rate > 0.9
    assert figures.false_alarm_rate < 1e-3
    assert len(crop_model.detect(SCENE)) == 1
    assert finds_the_target(crop_model)


def test_boxes_make_a_detector_of_each_label(box_model, box_files):
    figures = detector.evaluate(box_model, boxes=box_files[1])
    assert box_model.labels == ("target", "flag")
    assert min(figures.ap75, figures.recall, figures.precision) > 0.9


def test_the_seed_alone_decides_the_file(box_files, tmp_path):
    def saved(**arguments):
        detector.train(boxes=box_files[0], labels="flag", **arguments).save(tmp_path / "m.npz")
        return (tmp_path / "m.npz").read_bytes()

    assert saved(jobs=1) == saved(jobs=2) != saved(seed=1)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_every_classifier_makes_a_detector_that_can_be_saved(name, tmp_path):
    detector.train(*arrays(), classifier=name, object_cells=36, rounds=1).save(tmp_path / "m.npz")
    model = detector.load(tmp_path / "m.npz")
    assert model.model.templates[0].classifier_name == name
    assert finds_the_target(model)


@pytest.mark.parametrize("features", ["pixels", "hog,pixels", "colour", "hog,colour,pixels"])
def test_every_feature_makes_a_detector(features):
    assert finds_the_target(detector.train(*arrays(), features=features, rounds=1))


def test_crops_may_differ_in_size():
    crops, background = arrays()
    crops = [cv2.resize(crop, (28 + 3 * n, 30 + 3 * n)) for n, crop in enumerate(crops)]
    assert finds_the_target(detector.train(crops, background))


def test_the_margin_is_left_out_of_the_box():
    random, crops = np.random.default_rng(0), []
    for _ in range(16):
        crops.append(scenes.clutter(random, 64, 48))
        scenes.paint(crops[-1], "target", (16, 8, 48, 40))
    model = detector.train(crops, arrays()[1], margin=(16, 8), labels="ring")
    found = model.detect(SCENE)
    assert found.labels.tolist() == ["ring"]
    assert iou(found.boxes, TARGET) > 0.7


def test_negative_crops_alone_will_do():
    random = np.random.default_rng(0)
    negatives = [scenes.clutter(random, 32, 32) for _ in range(40)]
    assert finds_the_target(detector.train(arrays()[0], negatives))


def test_one_image_of_each_trains_and_says_that_it_is_untested(caplog):
    assert detector.train(*arrays(positives=1, negatives=1)).labels == ("object",)
    assert "accuracy is unknown" in caplog.text


def test_poor_results_draw_a_warning(caplog):
    noise = list(np.random.default_rng(0).integers(0, 256, (80, 24, 24), np.uint8))
    detector.train(noise[:40], noise[40:], rounds=0)
    assert "are poor" in caplog.text


def test_a_label_is_named_in_any_case_and_keeps_the_settings(box_files):
    model = detector.train(boxes=box_files[0], labels="FLAG", mirror=False, rounds=0).model
    assert [(each.label, each.mirrored) for each in model.templates] == [("flag", False)]


def test_objects_of_a_rare_label_are_left_out_but_not_learned_as_background(tmp_path, caplog):
    random = np.random.default_rng(0)
    drawn = [scenes.scene(random) for _ in range(12)]
    labels = ["target"] * 8 + ["taregt"] * 4
    annotated = [(*each, [label]) for each, label in zip(drawn, labels, strict=True)]
    model = detector.train(boxes=scenes.write_coco(tmp_path, annotated))
    assert model.labels == ("target",)
    assert "taregt (4)" in caplog.text
    assert all(len(model.detect(image)) == 1 for image, _ in drawn[8:])


def test_an_unknown_label_lists_the_known_ones(box_files):
    with pytest.raises(AnnotationError, match=r"'cat'.*target, flag"):
        detector.train(boxes=box_files[0], labels="cat")


def test_half_the_arguments_are_refused():
    with pytest.raises(SettingsError, match="positives and negatives"):
        detector.train(arrays()[0])


def test_missing_and_empty_folders_are_named(tmp_path):
    (tmp_path / "empty").mkdir()
    for name in ("gone", "empty"):
        with pytest.raises(DetectorError, match=name):
            detector.train(tmp_path / name, arrays()[1])


def test_thin_objects_keep_the_recall_that_was_held_out(tmp_path):
    random, drawn = np.random.default_rng(0), []
    for _ in range(24):
        image, (x, y) = scenes.clutter(random, 320, 60), random.integers(8, 32, 2)
        image[y : y + 4, x : x + 280] = 250
        drawn.append((image, [[x, y, x + 280, y + 4]], ["bar"]))
    model = scenes.trained_on(tmp_path, drawn[:12])
    assert (
        detector.evaluate(model, boxes=scenes.write_coco(tmp_path / "t", drawn[12:])).recall > 0.8
    )


def test_a_label_without_background_does_not_stop_the_others(tmp_path, caplog):
    page = [0, 0, 160, 120]
    drawn = [(image, [*box, page], ["target", "page"]) for image, box, _ in scenes.targets(8)]
    assert scenes.trained_on(tmp_path, drawn, min_size=120, max_size=130, rounds=0).labels == (
        "target",
    )
    assert "no background to learn page" in caplog.text


def test_a_model_of_grey_images_reads_colour_ones_as_grey(tmp_path):
    drawn = scenes.targets(8)
    grey = [(scenes.as_grey(image), box, labels) for image, box, labels in drawn]
    model = scenes.trained_on(tmp_path, grey, features="hog,colour", rounds=0)
    scenes.assert_same(model.detect(drawn[0][0], 0), model.detect(grey[0][0], 0))
    assert scenes.trained_on(
        tmp_path, grey + drawn, features="hog,colour", rounds=0
    ).model.needs_colour


def test_labels_may_be_numbers_and_settings_a_dictionary(tmp_path):
    path = scenes.write_coco(tmp_path, scenes.targets(6))
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"categories": [{"id": 1, "name": "7"}]})
    )
    detector.train(boxes=path, labels=np.array([7]), config={"rounds": 0}).save(tmp_path / "m.npz")
    assert detector.load(tmp_path / "m.npz").labels == ("7",)


def test_stored_scores_count_only_scenes_as_images_and_know_their_depth(crop_model):
    assert crop_model.model.held_out[0].images == 12
    with pytest.raises(SettingsError, match="do not reach"):
        detector.choose_threshold(crop_model, false_alarm_rate=0.05)


def test_objects_at_half_the_size_of_those_seen_are_found(tmp_path):
    shown = {"width": 240, "height": 200, "sizes": (70, 130)}
    model = scenes.trained_on(tmp_path, scenes.targets(16, **shown))
    smaller = scenes.write_coco(tmp_path / "test", scenes.targets(10, seed=1, sizes=(36, 60)))
    assert detector.evaluate(model, boxes=smaller).recall >= 0.9


@pytest.mark.parametrize("stage", ["Cutting examples", "Validating"])
def test_an_image_that_vanishes_is_named_and_skipped(tmp_path, caplog, stage):
    path = scenes.write_coco(tmp_path, scenes.targets(12))
    lost = tmp_path / json.loads(path.read_text())["images"][-1]["file_name"]

    def remove(name, done, total):
        if name.startswith(stage):
            lost.unlink(missing_ok=True)

    model = detector.train(boxes=path, progress=remove, effort="quick")
    assert lost.name in caplog.text and "starts again" in caplog.text
    assert len(model.model.fingerprints) == 11
    assert finds_the_target(model)


def test_a_smallest_size_far_above_the_crops_costs_nothing():
    usual, large = (detector.train(*arrays(), min_size=size) for size in (None, 4000))
    [template] = large.model.templates
    assert template.generator.min_size == 4000
    assert np.array_equal(
        template.generator.linear.weights, usual.model.templates[0].generator.linear.weights
    )
