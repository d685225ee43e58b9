import cv2
import numpy as np
import pytest

from detector.features.pyramid import Pyramid
from detector.refinement.patches import CHANNELS, GRID, MARGIN, cut_patches, make_inputs

IMAGE = np.full((200, 200, 3), (60, 90, 60), np.uint8)
IMAGE[60:124, 40:72] = 220, 40, 40
BOX = np.array([[40.0, 60, 72, 124]])
IS_OBJECT = np.pad(np.ones((GRID - 2 * MARGIN,) * 2, bool), MARGIN)


def test_the_contrast_channels_show_the_object_in_its_box():
    [inputs] = make_inputs(cut_patches(Pyramid(IMAGE), None, BOX))
    assert inputs.shape == (GRID, GRID, CHANNELS)
    assert np.abs(inputs).max() < 8
    for channel in (9, 11):  # the projection on the contrast, and the likelihood ratio
        assert np.mean((inputs[..., channel] > 0) == IS_OBJECT) > 0.88


def test_a_rotated_box_is_seen_in_its_own_frame():
    rotated = Pyramid(cv2.rotate(IMAGE, cv2.ROTATE_90_CLOCKWISE))
    patches = cut_patches(rotated, None, np.array([[92.0, 24, 124, 88, 90]]))
    assert patches.pixels == pytest.approx(cut_patches(Pyramid(IMAGE), None, BOX).pixels, abs=1)


def test_cells_past_the_edge_are_marked_and_a_blank_patch_is_finite():
    patches = cut_patches(Pyramid(IMAGE[..., 0]), None, np.array([[0.0, 168, 32, 200]]))
    assert patches.inside[0, :-MARGIN, MARGIN:].all()
    assert patches.inside.sum() == (GRID - MARGIN) ** 2
    assert np.isfinite(make_inputs(patches)).all()
