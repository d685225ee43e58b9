import numpy as np
import pytest

from detector.features.bands import plan_bands
from detector.geometry.overlap import iou
from tests.model.proposals.helpers import TALL, WIDE


def plan(width, height, generators, *limits):
    return plan_bands(width, height, tuple(g.scan((width, height)) for g in generators), *limits)


def windows(bands):
    return sorted(
        (each.which, band.stride, row, column)
        for band in bands
        for each in band.corners
        for row in each.own_rows
        for column in each.columns
    )


@pytest.mark.parametrize("seed", range(8))
def test_bands_hold_every_window_once_with_all_its_cells(seed):
    width, height = np.random.default_rng(seed).integers(30, (300, 900)).tolist()
    bands = plan(width, height, (TALL, WIDE), 1)
    assert windows(bands) == windows(plan(width, height, (TALL, WIDE), 10**9))
    for band in bands:
        for each in band.corners:
            window = (TALL, WIDE)[each.which].window
            assert {each.rows[0], each.rows[-1] + window.rows - 1} <= set(band.rows)
            assert {each.columns[0], each.columns[-1] + window.columns - 1} <= set(band.columns)


def test_every_object_in_range_has_a_window_on_it():
    places = np.array(windows(plan(320, 400, (TALL,), 10**9)))
    boxes = TALL.window.object_boxes(places[:, 2:], places[:, 1])
    random = np.random.default_rng(0)
    size = random.uniform(96, 400, (200, 1)) * (5 / 12, 1)
    corner = random.choice([0, 0.3, 1], (200, 2)) * ((320, 400) - size)
    assert iou(np.hstack([corner, corner + size]), boxes).max(axis=1).min() > 0.7


def test_a_quarter_of_the_image_has_about_a_quarter_of_the_windows():
    whole = windows(plan(1280, 960, (TALL, WIDE), 10**9))
    part = windows(plan(1280, 960, (TALL, WIDE), 10**9, (320, 240, 960, 720)))
    assert set(part) < set(whole) and 0.25 < len(part) / len(whole) < 1 / 3
