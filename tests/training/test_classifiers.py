import numpy as np
import pytest
from sklearn.linear_model import Ridge

from detector.svm.coordinate import moments
from detector.training.classifiers import RIDGE, fit_box


@pytest.mark.parametrize("rows", [20, 200])
def test_the_box_fit_is_ridge_regression_for_wide_and_tall_tables(rows):
    random = np.random.default_rng(0)
    vectors, wanted = random.integers(0, 128, (rows, 64), np.uint8), random.normal(size=(rows, 4))
    oracle = Ridge(RIDGE * moments(vectors)[1]).fit(vectors, wanted)
    ours = np.column_stack([plane.decide(vectors) for plane in fit_box(vectors, wanted).planes])
    assert ours == pytest.approx(oracle.predict(vectors), abs=1e-3)
