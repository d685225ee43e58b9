import cv2
import numpy as np
import pytest

import detector
from tests import belts, scenes

FAULTS = {
    "blank": lambda image: image * 0 + 128,
    "blank ": lambda image: np.random.default_rng(0).integers(2, 12, image.shape, np.uint8),
    "blurred": lambda image: cv2.GaussianBlur(image, (0, 0), 6),
    "blurred ": lambda image: cv2.GaussianBlur(image, (0, 0), 20),
    "grey": scenes.as_grey,
    "grey ": lambda image: np.dstack([scenes.as_grey(image)] * 3),
    "swapped": lambda image: image[..., ::-1],
}


@pytest.mark.parametrize("cause", FAULTS)
def test_the_cause_is_named(belt_model, cause):
    for seed in range(100, 104):
        assert cause.strip() in belt_model.examine(FAULTS[cause](belts.tray(seed)[0])).warning


def test_ordinary_and_empty_scenes_get_no_warning(belt_model):
    for seed in range(100, 130):
        empty = belts.belt(np.random.default_rng(seed))
        for image in (belts.tray(seed)[0], empty, belts.lit(empty, 0.6, 0.6, 0.6)):
            assert belt_model.examine(image).warning is None


def test_a_finer_camera_is_blurred_only_if_it_would_be_at_the_training_size(belt_model):
    for seed in range(100, 103):
        empty, tray = belts.belt(np.random.default_rng(seed)), belts.tray(seed)[0]
        assert belt_model.examine(belts.resized(empty, 3, 3)).warning is None
        for cause in ("blurred", "blurred "):
            finer, wider = belts.resized(FAULTS[cause](tray), 3, 3), np.tile(tray, (2, 2, 1))
            assert "blurred" in belt_model.examine(finer).warning
            assert "blurred" in belt_model.examine(FAULTS[cause](wider)).warning


def test_grey_is_familiar_if_some_training_images_were(tmp_path):
    trays = [belts.tray(seed) for seed in range(12)]
    trays[:3] = [(scenes.as_grey(image), *rest) for image, *rest in trays[:3]]
    model = scenes.trained_on(tmp_path, trays, effort="quick")
    assert model.model.needs_colour
    assert model.examine(scenes.as_grey(belts.tray(100)[0])).warning is None


def test_detect_logs_each_cause_once(belt_model, caplog):
    model, image = detector.Detector(belt_model.model), belts.tray(100)[0]
    for cause in ("blurred", "blurred", "swapped"):
        model.detect(FAULTS[cause](image))
    assert ["blurred" in each for each in caplog.messages] == [True, False]


def test_a_thumbnail_is_named_unless_it_is_a_crop_of_an_object(belt_model):
    image, truth, _ = belts.tray(100)
    assert "far smaller" in belt_model.examine(belts.resized(image, 0.15, 0.15)).warning
    left, top, right, bottom = truth[0].astype(int)
    crop = belt_model.examine(image[top - 2 : bottom + 2, left - 2 : right + 2])
    assert (len(crop.found), crop.warning) == (1, None)
