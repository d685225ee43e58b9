import numpy as np
import pytest

from detector.errors import DetectorError
from detector.svm import Fisher
from tests.svm.helpers import blobs


def moments(rows, labels):
    means = np.array([rows[labels == label].mean(axis=0) for label in (0, 1)])
    return means, np.cov((rows - means[labels]).T, bias=True)


def test_the_plane_is_the_closed_form():
    rows, labels = blobs(101)
    rows = rows @ np.random.default_rng(1).normal(size=(4, 4)) + 50
    (means, within), fisher = moments(rows, labels), Fisher().fit(rows, labels)
    assert not fisher.regularised_
    assert fisher.coef_[0] == pytest.approx(np.linalg.solve(within, means[1] - means[0]))
    assert fisher.decision_function([means.mean(axis=0)])[0] == pytest.approx(0, abs=1e-9)


def test_a_singular_scatter_gains_a_ridge():
    rows, labels = blobs(10, width=30)
    (means, within), fisher = moments(rows, labels), Fisher(ridge=0.1).fit(rows, labels)
    within += 0.1 * within.trace() / 30 * np.eye(30)
    assert fisher.regularised_
    assert fisher.coef_[0] == pytest.approx(np.linalg.solve(within, means[1] - means[0]))


def test_three_classes_are_refused():
    with pytest.raises(DetectorError, match="use SVC"):
        Fisher().fit(*blobs(classes=3))
