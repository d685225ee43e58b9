import numpy as np
import pytest

from detector.errors import ImageError
from detector.geometry.boxes import centres
from detector.geometry.regions import Region
from tests import parts, scenes
from tests.scenes import assert_same

IMAGE, BOXES = scenes.scene(np.random.default_rng(20), ("target", "flag") * 2, 480, 360)


@pytest.mark.parametrize("box", BOXES.tolist())
def test_an_object_that_sticks_out_of_the_region_is_found_as_in_the_whole_image(box_model, box):
    x, y = centres(np.array(box))
    triangle = [(x - 8, y - 8), (x + 90, y - 8), (x - 8, y + 90)]
    whole = box_model.detect(IMAGE)
    expected = whole[Region.of(triangle).contains(centres(whole.boxes))]
    assert len(expected) < len(whole)
    for jobs in (1, None):
        assert_same(box_model.detect(IMAGE, region=triangle, jobs=jobs), expected)
    assert_same(*box_model.detect_batch([IMAGE], region=triangle), expected)


@pytest.mark.parametrize("kind", ["turned_model", "deep_model"])
def test_two_halves_find_what_the_whole_image_does(request, kind):
    model = request.getfixturevalue(kind)
    image = next(iter(parts.scenes(1, 1, ("key", "plate"))))[0]
    if kind == "deep_model":
        image = scenes.scene(np.random.default_rng(11), ("target", "flag"))[0]
    height, width = image.shape[:2]
    left, right = (model.detect(image, region=(x, 0, width / 2, height)) for x in (0, width))
    assert len(left) and len(right)
    assert sorted([*left.scores, *right.scores]) == pytest.approx(
        sorted(model.detect(image).scores)
    )


def test_a_region_outside_the_image_is_not_taken_for_an_empty_one(box_model):
    with pytest.raises(ImageError, match="outside the image, which is 480×360"):
        box_model.detect(IMAGE, region=(480, 0, 900, 100))
