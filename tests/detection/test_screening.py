from types import SimpleNamespace

import numpy as np
import pytest
from scipy.ndimage import maximum_filter

from detector.detection.plan import count_windows
from detector.detection.screening import screen
from detector.features.pyramid import Pyramid
from detector.features.scales import ScaleRange
from detector.features.window import Window
from detector.model.screen import Screen
from tests import scenes

IMAGE = Pyramid(scenes.scene(np.random.default_rng(0))[0])


def hits_of(features, columns, threshold=-np.inf, tolerance=np.inf, largest=None):
    window = Window(features, 4, columns, 5, 4, 4)
    weights = np.random.default_rng(0).normal(size=window.length) * (window.mask > 0)
    plane = Screen.rounded(weights / 1000, 0, np.zeros(window.length))
    template = SimpleNamespace(
        scales=ScaleRange(window, 16, largest, 4),
        window=window,
        screen=plane,
        slid_scale=plane.scale,
        proposer=None,
        filters=plane.filters(window, None),
        rescore_threshold=threshold,
        peak_tolerance=tolerance,
    )
    [[hits]] = screen(IMAGE, [template])
    return template, hits


@pytest.mark.parametrize("columns", [5, 6])
@pytest.mark.parametrize("features", [("hog",), ("colour", "hog"), ("pixels",), ("hog", "pixels")])
def test_a_window_scored_alone_gets_the_score_of_the_scan(features, columns):
    template, hits = hits_of(features, columns)
    assert len(hits) == count_windows(IMAGE.size, template.scales) > 1000
    assert np.array_equal(template.screen.decide(hits.vectors()), hits.decisions)


def test_a_window_passes_if_it_is_over_the_threshold_and_near_its_best_neighbour():
    _, every = hits_of(("hog",), 6, largest=16)
    grid = every.decisions.reshape(len(set(every.boxes()[:, 1])), -1)
    threshold, tolerance = np.median(grid), grid.std()
    expected = (grid >= threshold) & (grid + tolerance >= maximum_filter(grid, 3, mode="nearest"))
    _, some = hits_of(("hog",), 6, threshold, tolerance, largest=16)
    assert 0 < len(some) < (grid >= threshold).sum()
    assert np.array_equal(some.boxes(), every.boxes()[expected.ravel()])
