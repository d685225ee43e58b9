import cv2
import numpy as np
import pytest

from detector.geometry.boxes import areas, centres, sizes
from detector.geometry.rotated import (
    along_axes,
    corners,
    enclosing_boxes,
    from_centres,
    min_area_box,
    stretch_boxes,
    wrap_angles,
)
from tests.geometry.helpers import random_boxes

BOXES = random_boxes(np.random.default_rng(0), 60, True)


def test_angles_are_those_of_opencv():
    for box, ours in zip(BOXES, corners(BOXES), strict=True):
        theirs = cv2.boxPoints((centres(box), sizes(box), box[4]))  # from the bottom left
        assert ours == pytest.approx(np.roll(theirs, -1, axis=0), abs=1e-3)


def test_corners_give_the_box_back_with_its_head():
    again = np.array([min_area_box(each) for each in corners(BOXES)])
    assert again[:, :4] == pytest.approx(BOXES[:, :4], abs=1e-3)
    assert wrap_angles(again[:, 4] - BOXES[:, 4]) == pytest.approx(0, abs=0.01)


def test_the_upright_box_touches_a_rectangle_or_an_ellipse():
    points = corners(BOXES)
    assert enclosing_boxes(BOXES) == pytest.approx(
        np.hstack([points.min(axis=1), points.max(axis=1)])
    )
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 3000)).view(float).reshape(-1, 2)
    rim = np.array([along_axes(BOXES, each * sizes(BOXES) / 2) for each in circle])
    assert sizes(enclosing_boxes(BOXES, 2)) == pytest.approx(np.ptp(rim, axis=0), rel=1e-3)


def test_a_stretched_box_keeps_the_ends_of_its_long_axis_and_its_share_of_the_area():
    random = np.random.default_rng(0)
    rows = random.uniform((0, 0, 5, 5, -180), (99, 99, 60, 60, 180), (200, 5))
    boxes, factors = from_centres(rows), np.array([3, 1.4])

    def ends(boxes):
        points = corners(boxes)
        is_wide = (rows[:, 2] >= rows[:, 3])[:, None]
        return (points[:, 0] + np.where(is_wide, points[:, 3], points[:, 1])) / 2

    stretched = stretch_boxes(boxes, factors)
    np.testing.assert_allclose(ends(stretched), ends(boxes) * factors)
    np.testing.assert_allclose(areas(stretched), areas(boxes) * factors.prod())
