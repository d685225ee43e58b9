import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.linear_model import Ridge

from detector.features.window import Window
from detector.model.screen import Screen
from detector.svm.coordinate import moments
from detector.training.regression import RIDGE, fit_regressor
from detector.training.transforms import feature_weights, fit_transform


@pytest.mark.parametrize("rows", [20, 200])
def test_the_box_fit_is_ridge_regression_for_wide_and_tall_tables(rows):
    random = np.random.default_rng(0)
    vectors, wanted = random.integers(0, 128, (rows, 64), np.uint8), random.normal(size=(rows, 4))
    oracle = Ridge(RIDGE * moments(vectors)[1]).fit(vectors, wanted)
    regressor = fit_regressor(vectors, wanted, np.ones(vectors.shape[1]))
    ours = vectors @ regressor.weights.T + regressor.biases
    assert ours == pytest.approx(oracle.predict(vectors), abs=1e-3)


@pytest.mark.parametrize(("features", "patch"), [(("hog",), 0), (("hog", "pixels"), 8)])
def test_feature_weights_follow_the_screens_cells_and_channels(features, patch):
    window = Window(features, 4, columns=2, rows=1, object_width=2, object_height=1)
    weights = np.zeros(window.length, np.int8)
    weights[[0, 1, 32, 33]] = 80, -20, -20, 5  # the second cell, and channel, have a quarter
    gains = (128 * feature_weights(window, Screen(weights, 1, 0))).round()
    assert gains[[0, 1, 2, 32, 33]].tolist() == [128, 64, 0, 32, 16]
    assert gains[64 : 64 + patch].tolist() == [60] * patch


def test_a_pixel_patch_alone_is_left_as_it_is():
    window = Window(("pixels",), 4, columns=2, rows=2, object_width=2, object_height=2)
    screen = Screen(np.arange(window.length, dtype=np.int8), 1, 0)
    assert set(feature_weights(window, screen)[window.mask > 0]) == {1}


def test_a_projection_keeps_distances():
    window, random = Window(("hog",), 4, 10, 10, 8, 8), np.random.default_rng(0)
    patterns = random.normal(size=(30, window.length))
    vectors = (64 + 2 * random.normal(size=(300, 30)) @ patterns).round().astype(np.uint8)
    screen = Screen(random.choice([-9, 9], window.length).astype(np.int8), 1, 0)
    projected = fit_transform(window, [screen], vectors, 256).apply(vectors)
    assert projected.shape[1] < window.length / 4
    assert np.corrcoef(pdist(vectors), pdist(projected))[0, 1] > 0.99


def test_a_shared_projection_keeps_what_each_screen_sees():
    window, random = Window(("hog",), 4, 10, 10, 8, 8), np.random.default_rng(0)
    vectors = random.integers(50, 78, (1000, window.length), np.uint8)  # no axis stands out
    *screens, other = (
        Screen(random.choice([-9, 9], window.length).astype(np.int8), 1, 0) for _ in range(4)
    )
    projected = fit_transform(window, screens, vectors, 64).apply(vectors)

    def explained(screen):
        return (
            Ridge().fit(projected, screen.decide(vectors)).score(projected, screen.decide(vectors))
        )

    assert min(map(explained, screens)) > 0.99
    assert explained(other) < 0.5


def test_the_box_fit_survives_nearly_equal_windows():
    random = np.random.default_rng(0)
    vectors = (120 + (random.random((1500, 3072)) < 0.01)).astype(np.uint8)
    wanted = vectors[:, :4] - 120.0
    regressor = fit_regressor(vectors, wanted, np.ones(3072))
    assert np.corrcoef(vectors @ regressor.weights[0], wanted[:, 0])[0, 1] > 0.5
