import numpy as np
import pytest
from sklearn.svm import LinearSVC

from detector.svm.coordinate import fit_plane, moments


@pytest.mark.parametrize("seed", range(4))
def test_the_plane_is_that_of_liblinear(seed, monkeypatch):
    monkeypatch.setattr("detector.svm.coordinate._MAX_PASSES", 5000)  # for so fine a tolerance
    random = np.random.default_rng(seed)
    signs = random.choice([-1.0, 1.0], 300)
    rows = (random.normal(60, 15, (300, 40)) + 4 * signs[:, None]).clip(0, 127).astype(np.uint8)
    weights, bias = fit_plane(rows, signs, tolerance=1e-3)
    mean, squared_spread = moments(rows)
    scaled = (rows - mean) / np.sqrt(squared_spread)
    oracle = LinearSVC(loss="hinge", tol=1e-7, max_iter=10**6)
    expected = oracle.fit(scaled, signs).decision_function(scaled)
    assert rows @ weights + bias == pytest.approx(expected, abs=0.02)


def test_identical_rows_give_a_finite_plane():
    weights, bias = fit_plane(np.ones((4, 8), np.uint8), np.array([1.0, -1, -1, -1]))
    assert not weights.any()
    assert bias == pytest.approx(-1, abs=0.05)
