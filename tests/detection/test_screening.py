import numpy as np
import pytest
from scipy.ndimage import maximum_filter

from detector.detection.plan import Sweep
from detector.detection.screening import Search, screen
from detector.features.pyramid import Pyramid
from detector.features.window import Window
from detector.model.parts import Screen
from tests import scenes

IMAGE = Pyramid(scenes.scene(np.random.default_rng(0))[0])


def hits_of(features, columns, cut=-np.inf, slack=np.inf, largest=None):
    window = Window(features, 4, columns, 5, 4, 4)
    weights = np.random.default_rng(0).normal(size=window.length) * (window.mask > 0)
    plane = Screen.rounded(weights / 1000, 0, np.zeros(window.length))
    [[hits]] = screen(IMAGE, [Search(Sweep(window, 16, largest, 4), plane, cut, slack)])
    return plane, hits


@pytest.mark.parametrize("columns", [5, 6])
@pytest.mark.parametrize("features", [("hog",), ("colour", "hog"), ("pixels",), ("hog", "pixels")])
def test_a_window_scored_alone_gets_the_score_of_the_scan(features, columns):
    plane, hits = hits_of(features, columns)
    assert len(hits) == hits.scanned > 1000
    assert np.array_equal(plane.decide(hits.vectors()), hits.decisions)


def test_a_window_passes_if_it_is_over_the_cut_and_near_its_best_neighbour():
    _, every = hits_of(("hog",), 6, largest=16)
    grid = every.decisions.reshape(len(set(every.places[:, 1])), -1)
    cut, slack = np.median(grid), grid.std()
    expected = (grid >= cut) & (grid + slack >= maximum_filter(grid, 3, mode="nearest"))
    _, some = hits_of(("hog",), 6, cut, slack, largest=16)
    assert 0 < len(some) < (grid >= cut).sum()
    assert np.array_equal(some.places, every.places[expected.ravel()])
