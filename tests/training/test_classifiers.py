import numpy as np
import pytest
from sklearn.linear_model import Ridge

from detector.features.window import Window
from detector.model.parts import Screen
from detector.svm.coordinate import moments
from detector.training.classifiers import RIDGE, emphasis_of, fit_box


@pytest.mark.parametrize("rows", [20, 200])
def test_the_box_fit_is_ridge_regression_for_wide_and_tall_tables(rows):
    random = np.random.default_rng(0)
    vectors, wanted = random.integers(0, 128, (rows, 64), np.uint8), random.normal(size=(rows, 4))
    oracle = Ridge(RIDGE * moments(vectors)[1]).fit(vectors, wanted)
    ours = np.column_stack([plane.decide(vectors) for plane in fit_box(vectors, wanted).planes])
    assert ours == pytest.approx(oracle.predict(vectors), abs=1e-3)


@pytest.mark.parametrize(("features", "patch"), [(("hog",), 0), (("hog", "pixels"), 64)])
def test_emphasis_follows_the_screens_cells_and_channels(features, patch):
    window = Window(features, 4, columns=2, rows=1, object_width=2, object_height=1)
    weights = np.zeros(window.length, np.int8)
    weights[[0, 1, 32, 33]] = 80, -20, -20, 5  # the second cell, and channel, have a quarter
    emphasis = emphasis_of(window, Screen(weights, 1, 0))
    assert emphasis[[0, 1, 2, 32, 33]].tolist() == [128, 64, 0, 32, 16]
    assert emphasis[64:].tolist() == [60] * patch


def test_a_pixel_patch_alone_is_left_as_it_is():
    window = Window(("pixels",), 4, columns=2, rows=2, object_width=2, object_height=2)
    screen = Screen(np.arange(window.length, dtype=np.int8), 1, 0)
    assert set(emphasis_of(window, screen)) == {128}
