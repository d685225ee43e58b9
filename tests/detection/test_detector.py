import logging
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

import detector
from detector.errors import SettingsError
from detector.features import bands
from detector.geometry.overlap import iou
from detector.model.calibration import Calibration
from detector.model.size_prior import SizePrior
from detector.runtime import products
from tests import scenes
from tests.scenes import assert_same

LABELS = ("target", "flag")
IMAGE, BOXES = scenes.scene(np.random.default_rng(20), LABELS, 240, 400)


def test_each_object_is_found_once_under_its_label(box_model):
    found = box_model.detect(IMAGE)
    assert sorted(found.labels) == sorted(LABELS)
    for label, box in zip(LABELS, BOXES, strict=True):
        assert iou(found.boxes[found.labels == label], box[None]) > 0.75


@pytest.mark.parametrize("threshold", [0.01, 0.2, 0.3, 0.6])
def test_a_threshold_only_filters_one_list(box_model, threshold):
    everything = box_model.detect(IMAGE, 0)
    assert (np.diff(everything.scores) <= 0).all()
    assert_same(box_model.detect(IMAGE, threshold), everything[everything.scores >= threshold])


def test_the_screen_keeps_what_the_exhaustive_scan_finds(box_model):
    screened, reference = box_model.detect(IMAGE), box_model.detect(IMAGE, exhaustive=True)
    assert len(screened) == len(reference) == 2
    assert (iou(screened.boxes, reference.boxes).max(axis=1) > 0.8).all()


def test_jobs_and_callers_change_nothing(box_model):
    expected = box_model.detect(IMAGE, 0, jobs=1)
    with ThreadPoolExecutor(6) as callers:
        for found in callers.map(lambda jobs: box_model.detect(IMAGE, 0, jobs=jobs), [1, 2, 7] * 6):
            assert_same(found, expected)


def test_tiles_change_nothing(box_model, monkeypatch):
    expected = box_model.detect(IMAGE, 0, 20, jobs=1)
    monkeypatch.setattr(bands, "BAND_PIXELS", 1000)
    monkeypatch.setattr(bands, "BATCH_BANDS", 1)
    assert_same(box_model.detect(IMAGE, 0, 20), expected)


def test_the_portable_loop_changes_nothing(crop_model, monkeypatch):
    expected = crop_model.detect(IMAGE, 0)
    monkeypatch.setattr(products, "chosen_form", lambda: "portable")
    assert_same(crop_model.detect(IMAGE, 0), expected)


def test_a_crowd_loses_nobody(box_model):
    tile, _ = scenes.scene(np.random.default_rng(1), width=56, height=56, sizes=(40, 41))
    found = box_model.detect(np.tile(tile, (20, 20, 1)))
    assert (found.labels == "target").sum() == 400


def test_an_object_cut_by_the_edge_is_found(box_model):
    found = box_model.detect(IMAGE[:, int(BOXES[0, 0]) + 3 :])
    assert "target" in found.labels


def test_sizes_limit_what_is_found(crop_model):
    height = BOXES[0, 3] - BOXES[0, 1]
    for low, high, expected in [(0.9, 1.1, True), (2, 3, False), (0.4, 0.5, False)]:
        found = crop_model.detect(IMAGE, min_size=low * height, max_size=high * height)
        assert (iou(found.boxes, BOXES[:1]) > 0.5).any() == expected


def test_small_objects_are_found_on_request(crop_model):
    small = cv2.resize(IMAGE, None, fx=0.45, fy=0.45, interpolation=cv2.INTER_AREA)
    assert iou(crop_model.detect(small, min_size=14).boxes, BOXES[:1] * 0.45).max() > 0.6


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 2, 3), (12, 12, 3)])
def test_an_image_smaller_than_the_window_is_empty(box_model, shape):
    found = box_model.detect(np.random.default_rng(0).integers(0, 256, shape, np.uint8), 0)
    assert (len(found), found.boxes.shape) == (0, (0, 4))


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (220, 40, 40)])
def test_a_blank_image_is_empty(box_model, colour):
    assert not len(box_model.detect(np.full((100, 100, 3), colour, np.uint8), 0))


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "convert",
    [
        read_only,
        np.asfortranarray,
        Image.fromarray,
        lambda image: image[..., ::-1].copy()[..., ::-1],
        lambda image: np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]),
        lambda image: image / 255,
        lambda image: image.astype(np.uint16) * 257,
    ],
)
def test_every_kind_of_array_gives_the_same(box_model, convert):
    assert_same(box_model.detect(convert(IMAGE), 0), box_model.detect(IMAGE, 0))


def test_grey_input_to_a_colour_model_is_explained_once(box_files, caplog):
    model = detector.train(boxes=box_files[0], labels="flag", features="hog,colour", rounds=0)
    caplog.clear()
    with caplog.at_level(logging.WARNING):
        model.detect(IMAGE)
        assert not caplog.records
        model.detect(IMAGE[..., 0])
        model.detect(IMAGE[..., 1])
    assert caplog.text.count("--features hog") == 1


@pytest.mark.parametrize(
    "arguments",
    [{"threshold": 50}, {"threshold": np.nan}, {"min_size": 0}, {"min_size": 9, "max_size": 8}],
)
def test_bad_arguments_are_named(box_model, arguments):
    with pytest.raises(SettingsError, match=next(iter(arguments))):
        box_model.detect(IMAGE, **arguments)


def test_each_label_has_its_own_threshold(box_model):
    strict = box_model.with_threshold({"flag": 1.0})
    assert strict.thresholds == box_model.thresholds | {"flag": 1.0}
    assert strict.threshold == box_model.thresholds["target"]
    assert strict.detect(IMAGE).labels.tolist() == ["target"]
    assert sorted(strict.detect(IMAGE, {"flag": 0.5}).labels) == sorted(LABELS)
    with pytest.raises(SettingsError, match="no label 'cat'"):
        box_model.with_threshold({"cat": 0.5})


def test_a_given_size_drops_the_size_prior_with_its_calibration(box_model):
    prior = SizePrior(10, 10, 0.1, penalty=0.1, calibration=Calibration(1, 5))
    plain, biased = (
        scenes.with_templates(box_model, size_prior=each).detect for each in (None, prior)
    )
    assert_same(biased(IMAGE, 0, min_size=30), plain(IMAGE, 0, min_size=30))
    assert biased(IMAGE, 0).scores[0] != plain(IMAGE, 0).scores[0]
