import numpy as np
import pytest
import tifffile

import detector
from detector.io.images.files import read_image
from tests import scenes

RANGE = (29_000, 29_510)


def deep(pixels):
    """With a glare that no judgement of the range could pass over."""
    values = pixels * np.uint16(2) + RANGE[0]
    return np.where(pixels == 255, 60_000, values).astype(np.uint16)


def glaring(pixels):
    pixels = pixels.copy()
    pixels[:6, :6] = 255
    return pixels


def test_a_stored_range_holds_in_training_detection_and_evaluation(tmp_path):
    random = np.random.default_rng(0)
    crops = [glaring(scenes.crop(random)) for _ in range(12)]
    empty = [glaring(scenes.clutter(random)) for _ in range(4)]
    for index, image in enumerate(empty):
        tifffile.imwrite(tmp_path / f"{index}.tif", deep(image))
    plain = detector.train(crops, empty, effort="quick")
    ranged = detector.train([*map(deep, crops)], tmp_path, effort="quick", pixel_range=RANGE)
    ranged.save(tmp_path / "model.npz")
    ranged = detector.load(tmp_path / "model.npz")

    image = glaring(scenes.scene(random)[0])
    assert not np.array_equal(read_image(deep(image), True), image)
    expected = plain.detect(image, 0)
    scenes.assert_same(ranged.detect(deep(image), 0), expected)
    scenes.assert_same(ranged.detect(image, 0), expected)
    figures = detector.evaluate(ranged, positives=[*map(deep, crops)], negatives=tmp_path)
    assert figures.roc == detector.evaluate(plain, positives=crops, negatives=empty).roc


@pytest.mark.parametrize("wrong", ["5", "9,3", (1, 1), "0,inf"])
def test_a_range_is_two_rising_numbers(wrong):
    with pytest.raises(detector.DetectorError, match="pixel_range"):
        detector.train(boxes="none", pixel_range=wrong)
