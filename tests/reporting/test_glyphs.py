import numpy as np
import pytest
from msgspec.structs import replace

from detector.features.pyramid import Pyramid
from detector.features.warping import fit_boxes, warp_windows
from detector.reporting.glyphs import draw_vector


def glyphs_of(image, model, features):
    window = replace(model.model.templates[0].window, features=features)
    boxes = fit_boxes(window, np.array([[32.0, 32, 96, 96]]))
    return draw_vector(window, warp_windows(Pyramid(image), window, boxes, is_crop=True)[0]).astype(
        int
    )


@pytest.mark.parametrize("along", [0, 1])
def test_strokes_run_along_the_edges(crop_model, along):
    upright = np.tile(np.uint8(128 + 100 * np.sin(np.arange(128) / 2)), (128, 1))
    picture = glyphs_of(upright.T.copy() if along else upright, crop_model, ("hog",))
    changes = [np.abs(np.diff(picture, axis=axis)).sum() for axis in (along, 1 - along)]
    assert changes[0] < changes[1] / 2


def test_colours_come_back_as_they_went_in(crop_model):
    colour = (150, 110, 90)
    picture = glyphs_of(np.full((128, 128, 3), colour, np.uint8), crop_model, ("colour",))
    assert np.median(picture, axis=(0, 1)) == pytest.approx(colour, abs=8)


def test_the_pixel_patch_shows_the_image(crop_model):
    image = np.zeros((128, 128), np.uint8)
    image[:, 64:] = 200
    left, right = np.array_split(glyphs_of(image, crop_model, ("pixels",)), 2, axis=1)
    assert left.mean() + 30 < right.mean()
