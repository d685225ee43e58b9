import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.linear_model import Ridge

from detector.features.window import Window
from detector.model.linear_stage import LinearStage
from detector.training.transforms import feature_weights, fit_transform


@pytest.mark.parametrize(("features", "patch"), [(("hog",), 0), (("hog", "pixels"), 8)])
def test_feature_weights_follow_the_linear_stages_cells_and_channels(features, patch):
    window = Window(features, 4, columns=2, rows=1, object_width=2, object_height=1)
    weights = np.zeros(window.length, np.int8)
    weights[[0, 1, 32, 33]] = 80, -20, -20, 5  # the second cell, and channel, have a quarter
    gains = (128 * feature_weights(window, LinearStage(weights, 1, 0))).round()
    assert gains[[0, 1, 2, 32, 33]].tolist() == [128, 64, 0, 32, 16]
    assert gains[64 : 64 + patch].tolist() == [60] * patch


def test_a_pixel_patch_alone_is_left_as_it_is():
    window = Window(("pixels",), 4, columns=2, rows=2, object_width=2, object_height=2)
    linear = LinearStage(np.arange(window.length, dtype=np.int8), 1, 0)
    assert set(feature_weights(window, linear)[window.mask > 0]) == {1}


def test_a_projection_keeps_distances():
    window, random = Window(("hog",), 4, 10, 10, 8, 8), np.random.default_rng(0)
    patterns = random.normal(size=(30, window.length))
    vectors = (64 + 2 * random.normal(size=(300, 30)) @ patterns).round().astype(np.uint8)
    linear = LinearStage(random.choice([-9, 9], window.length).astype(np.int8), 1, 0)
    projected = fit_transform(window, [linear], vectors, 256).apply(vectors)
    assert projected.shape[1] < window.length / 4
    assert np.corrcoef(pdist(vectors), pdist(projected))[0, 1] > 0.99


def test_a_shared_projection_keeps_what_each_linear_stage_sees():
    window, random = Window(("hog",), 4, 10, 10, 8, 8), np.random.default_rng(0)
    vectors = random.integers(50, 78, (1000, window.length), np.uint8)  # no axis stands out
    *linears, other = (
        LinearStage(random.choice([-9, 9], window.length).astype(np.int8), 1, 0) for _ in range(4)
    )
    projected = fit_transform(window, linears, vectors, 64).apply(vectors)

    def explained(linear):
        return (
            Ridge().fit(projected, linear.decide(vectors)).score(projected, linear.decide(vectors))
        )

    assert min(map(explained, linears)) > 0.99
    assert explained(other) < 0.5
