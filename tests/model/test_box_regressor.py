import numpy as np
import pytest

from detector.model.box_regressor import BoxRegressor


def test_applying_the_corrections_gives_the_true_box():
    found, truth = np.array([[10.0, 20, 50, 80]]), np.array([[14.0, 18, 48, 90]])
    weights = BoxRegressor.corrections(found, truth).T.astype(np.float32) / 2
    regressor = BoxRegressor(weights, (0, 0, 0, 0))
    assert regressor.apply(np.array([[2]], np.uint8), found) == pytest.approx(truth)
