from collections import Counter

import numpy as np
import pytest

import detector
from detector.detection.views import (
    Settling,
    View,
    describe_views,
    list_views,
    name_scale,
    read_scale,
    weigh_evidence,
)
from detector.geometry.overlap import iou
from tests import belts
from tests.scenes import assert_same, scene, trained_on

PLAIN, DOUBLE = View(), View((2.0, 2.0))


def assert_found(found, truth, labels, least=0.8):
    overlaps = iou(truth, found.boxes)
    assert len(found) == len(truth)
    assert overlaps.max(axis=1).min() > least
    assert found.labels[overlaps.argmax(axis=1)].tolist() == list(labels)


def test_a_familiar_image_has_one_view_even_on_its_side(belt_model):
    for seed in range(100, 120):
        image = belts.tray(seed)[0]
        for each in (image, np.rot90(image).copy()):
            assert list_views(belt_model.model.domain, each, None) == {PLAIN: 1}


@pytest.mark.parametrize("scale", [(0.5, 0.5), (2, 2), (3, 3), (16 / 9, 1), (3, 1.5)])
def test_another_resolution_gives_boxes_in_the_images_own_pixels(belt_model, scale):
    image, truth, labels = belts.tray(100)
    result = belt_model.examine(belts.resized(image, *scale))
    assert result.view.scale == pytest.approx(scale, rel=0.01)
    assert result.warning is None
    assert_found(result.found, truth * np.tile(scale, 2), labels)


def test_a_wider_scene_is_kept_at_its_size(belt_model):
    rows = [np.hstack([belts.tray(100 + k + 2 * row)[0] for k in (0, 1)]) for row in (0, 1)]
    result = belt_model.examine(np.vstack(rows))
    assert (result.view, len(result.evidence), len(result.found)) == (PLAIN, 2, 24)


def test_a_pinned_scale_is_the_only_one(belt_model):
    image = belts.resized(belts.tray(100)[0], 3, 3)
    assert list(belt_model.examine(image, scale="3").evidence) == [View((3, 3))]
    assert_same(belt_model.detect(image, scale=3), belt_model.detect(image))
    assert len(belt_model.detect(image, scale=1)) < 6


def test_a_model_from_crops_takes_a_scale_too(crop_model):
    image, truth = scene(np.random.default_rng(1))
    found = crop_model.detect(belts.resized(image, 2.5, 1), scale=(2.5, 1))
    assert_found(found[:1], truth * (2.5, 1, 2.5, 1), found.labels[:1], 0.6)


@pytest.mark.parametrize("scale", [1, 2])
def test_adding_a_label_from_another_camera_warns(belt_model, tmp_path, caplog, scale):
    image, truth, _ = belts.tray(0)
    tray = belts.resized(image, scale, scale), scale * truth, ["ring"] * 6
    trained_on(tmp_path, [tray], start_from=belt_model, effort="quick")
    told = "(brass, copper) were learned from images of 320×240, and the new ones from 640×480"
    assert (told in caplog.text, "earlier labels" in caplog.text) == (scale == 2,) * 2


def test_sizes_and_regions_are_in_the_images_own_pixels(belt_model):
    image, truth, labels = belts.tray(100)
    image, truth = belts.resized(image, 3, 3), 3 * truth
    assert len(belt_model.detect(image, min_size=80, max_size=140)) == 6
    assert not len(belt_model.detect(image, min_size=220))
    assert_found(belt_model.detect(image, region=truth[0]), truth[:1], labels[:1])


def test_a_threshold_still_only_filters(belt_model):
    image = belts.lit(belts.resized(belts.tray(101)[0], 2, 2), 0.5, 0.5, 0.6)
    everything = belt_model.detect(image, 0)
    for threshold in (0.2, 0.5, np.median(everything.scores[:6])):
        assert_same(belt_model.detect(image, threshold), everything[everything.scores >= threshold])


@pytest.mark.parametrize("gains", [(0.5,) * 3, (0.25,) * 3, (1.15, 1, 0.7), (0.75, 1, 1.25)])
def test_labels_that_differ_only_in_colour_hold_in_another_light(belt_model, gains):
    image, truth, labels = belts.tray(102)
    result = belt_model.examine(belts.lit(image, *gains))
    assert result.warning is None
    assert_found(result.found, truth, labels)
    assert result.found.scores.min() > belt_model.detect(image).scores.min() - 0.15


@pytest.mark.parametrize("colour", [(200, 30, 30), (30, 60, 210), (235, 235, 235), (90, 120, 90)])
@pytest.mark.parametrize("light", [1, 0.5])
def test_a_large_object_does_not_throw_the_balance(belt_model, colour, light):
    image, truth, labels = belts.tray(103)
    image[:, 160:], is_left = colour, truth[:, 2] < 160
    result = belt_model.examine(belts.lit(image, light, light, light))
    assert result.warning is None
    left = result.found[result.found.boxes[:, 2] < 160]  # its edge was never shown as background
    assert_found(left, truth[is_left], np.array(labels)[is_left])


def test_objects_that_touch_are_found_though_training_had_none(belt_model):
    image, count = belts.crowd(540, 470)
    assert belt_model.detect(image).counts() == {"brass": count}


def test_many_doubtful_detections_weigh_less_than_some_sure_ones():
    assert weigh_evidence(np.full(400, 0.6)) < weigh_evidence(np.full(30, 0.9))
    assert weigh_evidence(np.full(120, 0.9)) > weigh_evidence(np.full(30, 0.95))
    assert weigh_evidence(np.array([0.8, 0.1])) == pytest.approx(0.41, abs=0.01)


def test_only_frames_with_a_sure_object_settle_a_view():
    settling = Settling()
    for _ in range(50):
        settling.update({PLAIN: 0.2, DOUBLE: 0})
    for _ in range(5):
        assert not settling.settled
        settling.update({PLAIN: 0.2, DOUBLE: 0.7})
    settling.update({PLAIN: 99, DOUBLE: 0})
    assert settling.settled == {(PLAIN, DOUBLE): DOUBLE}


@pytest.mark.parametrize(
    ("given", "scale"),
    [(" Auto", None), (2, (2, 2)), ("2X", (2, 2)), ("0,5", (0.5, 0.5)), ("3 × 1.5", (3, 1.5))],
)
def test_a_scale_is_read_as_users_type_it(given, scale):
    assert read_scale(given) == scale
    assert not scale or read_scale(name_scale(scale)) == scale


@pytest.mark.parametrize("given", [0, -1, "nan", "big", "", 1e9, (1, 2, 3), "1x2x3", {}])
def test_a_bad_scale_is_refused(given):
    with pytest.raises(detector.DetectorError, match="The scale is"):
        read_scale(given)


def test_the_summary_names_each_scale_once():
    assert describe_views(Counter({PLAIN: 9})) == []
    scales, light = describe_views(Counter({DOUBLE: 7, View((2, 2), (2,) * 3): 2, PLAIN: 1}))
    assert scales.startswith("Scale used: 2 for 9, 1 for 1.")
    assert "2 of 10" in light
