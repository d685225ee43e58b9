import numpy as np
import pytest

from detector.features.extractor import CELLS, extractors
from detector.features.level import make_level
from detector.features.pyramid import Pyramid, ladder
from detector.features.warping import fit_boxes, warp_windows
from detector.features.window import Window
from tests import scenes

EVERYTHING = ("colour", "hog", "pixels")
IMAGE = scenes.scene(np.random.default_rng(0))[0]
CORNERS = np.array([(2, 3), (4, 1), (0, 0)])


def level_at(stride, features=EVERYTHING):
    return make_level(Pyramid(IMAGE), extractors(features), 4, stride, range(14), range(14))


def test_the_vector_is_the_cells_row_by_row():
    level, window = level_at(4.0), Window(("colour", "hog"), 4, 3, 5, 2, 4)
    for vector, (row, column) in zip(window.cut(level, CORNERS), CORNERS, strict=True):
        cells = level.maps[CELLS][row : row + 5, column : column + 3].ravel()
        assert np.array_equal(vector, np.pad(cells, (0, 32)))


@pytest.mark.parametrize("features", [("hog",), ("colour",), ("pixels",), ("hog", "pixels")])
def test_a_shared_level_gives_what_a_level_of_its_own_would(features):
    window = Window(features, 4, 3, 5, 2, 4)
    shared, own = (window.cut(level_at(4.0, each), CORNERS) for each in (EVERYTHING, features))
    assert shared.any()
    assert np.array_equal(shared, own)


@pytest.mark.parametrize("step", [-3, 0, 1, 4])
def test_a_placed_window_matches_the_scanned_one(step):
    window, stride = Window(EVERYTHING, 4, 5, 6, 3.5, 4.2), 4 * ladder(step, 4)
    # The two resize alike but may round a grey level apart, which shows where contrast is low.
    noise = Pyramid(np.random.default_rng(0).integers(0, 256, (150, 150, 3), np.uint8))
    level = make_level(noise, window.extractors, 4, stride, range(14), range(14))
    scanned, boxes = window.cut(level, CORNERS), window.object_boxes(CORNERS, np.full(3, stride))
    exact, half_a_pixel_off = (
        np.abs(warp_windows(noise, window, boxes + shift) - scanned.astype(int)).mean()
        for shift in (0, stride / 8)
    )
    assert exact < half_a_pixel_off / 3


def test_a_mirrored_window_is_the_window_of_the_mirrored_image():
    window, box = Window(("hog",), 4, 6, 6, 4, 4), np.array([[40.0, 40, 56, 56]])
    mirrored = warp_windows(Pyramid(IMAGE), window, box, np.diag([-1.0, 1])[None])
    flipped = Pyramid(IMAGE[:, ::-1].copy())
    assert np.array_equal(mirrored, warp_windows(flipped, window, np.array([[104.0, 40, 120, 56]])))


def test_fitted_boxes_keep_centre_and_area():
    fitted = fit_boxes(Window(("hog",), 4, 4, 10, 2, 8), np.array([[0.0, 0, 20, 20]]))
    assert fitted == pytest.approx(np.array([[5, -10, 15, 30]]))
