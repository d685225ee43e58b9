import numpy as np
import pytest

from detector.detection.plan import Sweep, pitches, plan
from detector.errors import ImageError
from detector.features.window import Window
from detector.geometry.boxes import iou

TALL = Sweep(Window(("hog",), 8, 7, 14, 5, 12), 96, None, 4)
WIDE = Sweep(Window(("hog",), 8, 9, 4, 8, 3), 20, 80, 4)


def windows(bands):
    return sorted(
        (each.sweep, band.pitch, row, column)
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
            window = (TALL, WIDE)[each.sweep].window
            assert {each.rows[0], each.rows[-1] + window.rows - 1} <= set(band.rows)
            assert {each.columns[0], each.columns[-1] + window.columns - 1} <= set(band.columns)


def test_every_object_in_range_has_a_window_on_it():
    places = np.array(windows(plan(320, 400, (TALL,), 10**9)))
    boxes = TALL.window.object_boxes(places[:, 2:], places[:, 1])
    random = np.random.default_rng(0)
    size = random.uniform(96, 400, (200, 1)) * (5 / 12, 1)
    corner = random.choice([0, 0.3, 1], (200, 2)) * ((320, 400) - size)
    assert iou(np.hstack([corner, corner + size]), boxes).max(axis=1).min() > 0.7


def test_an_image_smaller_than_the_object_has_no_level():
    assert pitches(TALL, 200, 95) == []
    assert pitches(TALL, 40, 96)[0] == 8


def test_enlarging_past_the_limit_is_refused():
    with pytest.raises(ImageError, match="Raise the smallest size"):
        plan(4000, 3000, (TALL.limited(1, None),), 10**6)


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ((None, None), (20, 80)),
        ((30, 40), (30, 40)),
        ((60, None), (60, None)),
        ((10, None), (10, 80)),
        ((None, 9), (9, 9)),
    ],
)
def test_a_given_size_overrules_the_learned_ones(given, used):
    assert WIDE.limited(*given)[1:3] == used
