import numpy as np
import pytest

from detector.features.level import make_level
from detector.features.orientations import Orientations
from detector.features.pyramid import Pyramid
from detector.features.warping import warp_windows
from detector.features.window import Window
from detector.runtime.products import correlate, paired
from tests import parts

WINDOW = Window(("colour", "hog"), 4, 12, 6, 10, 4)
ORIENTATIONS = Orientations(
    tuple(np.arange(-180, 180, 22.5).tolist()), (1.0,), (0.5, 2.0), coarseness=1.25
)


def key_at(angle):
    image = np.full((160, 160, 3), 60, np.uint8)
    box = parts.paint(image, "key", np.array([80.0, 80]), angle)
    return Pyramid(image), box[None]


@pytest.mark.parametrize("index", range(0, 16, 3))
def test_the_filter_of_the_true_angle_answers_most_and_at_the_true_place(index):
    pyramid, box = key_at(0)
    weights = warp_windows(pyramid, WINDOW, box)[0].astype(float)
    [grid] = WINDOW.grids(weights).values()
    grid -= grid.mean(axis=(0, 1))
    cells = range(0, 22)
    level = make_level(key_at(ORIENTATIONS.angles[index])[0], WINDOW.extractors, 4, 8, cells, cells)
    filters, _ = ORIENTATIONS.rotate_weights(WINDOW, weights)
    sums = [correlate(*level.maps.values(), paired(each.weights), (9, 9)) for each in filters]
    assert np.argmax([each.max() for each in sums]) == index
    corner = np.unravel_index(sums[index].argmax(), sums[index].shape)
    assert (corner + np.array(filters[index].weights.shape[:2]) / 2).tolist() == [10, 10]


def test_a_window_follows_its_box_only_within_the_range():
    boxes = np.array([[0, 0, 30, 10, 5.0], [0, 0, 80, 4, -20]])
    assert ORIENTATIONS.fit_windows(WINDOW, boxes) == pytest.approx(
        np.array([boxes[0], [20, -2, 60, 6, -20]])
    )
