import cv2
import numpy as np
import pytest

from detector.config import Settings
from detector.datasets.sample import Sample
from detector.geometry.rotated import corners, enclosing_boxes, from_centres
from detector.training.dataset import Role, Source
from detector.training.deep.views import View, plan_crowded_views, plan_views


def filled(box, size):
    points = np.round((corners(box)[0] - 0.5) * 16).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros((*size[::-1], 3), np.uint8), points, (255,) * 3, shift=4)


def source_with(box, index=0):
    sample = Sample(
        filled(box, (200, 120)), "", (200, 120), enclosing_boxes(box), ("a",), rotated=box
    )
    return Source(sample, Role.SCENE, index, 0)


@pytest.mark.parametrize("degrees", [0, 25, -100, 180])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_the_annotations_move_with_the_pixels(degrees, is_mirrored):
    source = source_with(from_centres(np.array([[120.0, 50, 60, 20, 30]])))
    pyramid, sample = View(source, 1, is_mirrored, 1, degrees).open()
    shown, stated = pyramid.pixels > 128, filled(sample.outlines, sample.size) > 128
    assert (shown & stated).sum() > 0.9 * (shown | stated).sum()


def test_an_object_that_is_rotated_out_of_sight_is_ignored():
    _, sample = View(
        source_with(from_centres(np.array([[190.0, 110, 12, 12, 0]]))), 1, degrees=30
    ).open()
    assert (len(sample.boxes), sample.labels, sample.ignored_labels) == (0, (), (None,))


def test_views_keep_to_the_settings_and_the_total():
    sources = [source_with(from_centres(np.array([[50.0, 50, 9, 9, 0]])), k) for k in range(20)]
    views = plan_views(sources, 60, Settings(mirror=False, rotation=10))
    assert len(views) == 60
    assert not any(view.is_mirrored for view in views)
    assert 5 < max(abs(view.degrees) for view in views) <= 10
    assert [view.number for view in plan_views(sources, 5, Settings())] == [0] * 20


@pytest.mark.parametrize("degrees", [0, 35])
def test_a_crowd_has_a_box_on_each_copy_and_covers_no_object(degrees):
    source = source_with(from_centres(np.array([[100.0, 60, 30, 16, degrees]])))
    [view] = plan_crowded_views([View(source, 1, is_mirrored=True)], seed=0)
    pyramid, sample = view.open()
    masks = [filled(box[None], sample.size) > 128 for box in sample.outlines]
    shown, stated = pyramid.pixels > 128, np.any(masks, axis=0)
    assert len(sample.labels) == len(masks) > 12
    assert (shown & stated).sum() > 0.9 * (shown | stated).sum()
    assert np.sum(masks) < 1.15 * stated.sum()
