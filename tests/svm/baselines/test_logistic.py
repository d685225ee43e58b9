import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression as Oracle

from detector.svm import ConvergenceWarning, LogisticRegression
from tests.svm.helpers import blobs


@pytest.mark.parametrize("solver", ["newton", "gradient"])
def test_one_binary_feature_gives_the_log_odds(solver):
    found = LogisticRegression(C=np.inf, solver=solver, tol=1e-9)
    found.fit([[0], [0], [1], [1]], [0, 1, 0, 1], sample_weight=[3, 1, 2, 4])
    assert [found.intercept_[0], found.coef_[0, 0]] == pytest.approx(np.log([1 / 3, 6]))


@pytest.mark.parametrize("solver", ["newton", "gradient"])
@pytest.mark.parametrize("cost", [0.01, 10])
def test_probabilities_are_scikit_learns(solver, cost):
    rows, labels = blobs()
    found = LogisticRegression(C=cost, solver=solver).fit(rows, labels)
    expected = Oracle(C=cost, tol=1e-10).fit(rows, labels).predict_proba(rows)
    assert found.converged_ and (solver == "gradient" or found.n_iter_ < 10)
    np.testing.assert_allclose(found.predict_proba(rows), expected, atol=1e-4)


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="after 2 steps"):
        assert not LogisticRegression(max_iter=2).fit(*blobs()).converged_
