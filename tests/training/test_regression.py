import numpy as np
import pytest
from sklearn.linear_model import Ridge

from detector.geometry.rotated import as_rotated
from detector.model.box_regressor import BoxRegressor
from detector.svm.coordinate import moments
from detector.training.regression import RIDGE, fit_regressor, jitter_boxes


@pytest.mark.parametrize("rows", [20, 200])
def test_the_box_fit_is_ridge_regression_for_wide_and_tall_tables(rows):
    random = np.random.default_rng(0)
    vectors, wanted = random.integers(0, 128, (rows, 64), np.uint8), random.normal(size=(rows, 4))
    oracle = Ridge(RIDGE * moments(vectors)[1]).fit(vectors, wanted)
    regressor = fit_regressor(vectors, wanted, np.ones(vectors.shape[1]))
    ours = vectors @ regressor.weights.T + regressor.biases
    assert ours == pytest.approx(oracle.predict(vectors), abs=1e-3)


def test_the_box_fit_survives_nearly_equal_windows():
    random = np.random.default_rng(0)
    vectors = (120 + (random.random((1500, 3072)) < 0.01)).astype(np.uint8)
    wanted = vectors[:, :4] - 120.0
    regressor = fit_regressor(vectors, wanted, np.ones(3072))
    assert np.corrcoef(vectors @ regressor.weights[0], wanted[:, 0])[0, 1] > 0.5


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("columns", [4, 5])
def test_applying_the_corrections_undoes_a_jitter(seed, columns):
    random = np.random.default_rng(seed)
    truth = np.array([[10, 20, 70, 45, random.uniform(-180, 180)]])[:, :columns]
    window = jitter_boxes(truth, np.array([8, 4]), random.normal(size=(1, 5)))
    [wanted] = BoxRegressor.corrections(as_rotated(window), as_rotated(truth))
    regressor = BoxRegressor(np.zeros((columns, 64), np.float32), tuple(wanted[:columns]))
    assert window != pytest.approx(truth, abs=0.1)
    assert regressor.apply(np.zeros((1, 64), np.uint8), window) == pytest.approx(truth)
