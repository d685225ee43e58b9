import numpy as np
import pytest
from scipy.special import expit

from detector.svm import SVC
from detector.svm.probability import couple, fit_sigmoid
from tests.svm.helpers import blobs


def test_the_sigmoid_behind_the_labels_is_recovered():
    random = np.random.default_rng(0)
    decisions = random.normal(size=20_000)
    positive = random.random(20_000) < expit(2 * decisions - 0.5)
    assert fit_sigmoid(decisions, positive, np.ones(20_000)) == pytest.approx((-2, 0.5), abs=0.08)


def test_separable_decisions_give_platts_targets():
    decisions = np.array([-1.0, -1, -1, 1, 1])
    slope, offset = fit_sigmoid(decisions, decisions > 0, np.ones(5))
    assert expit([slope - offset, -slope - offset]) == pytest.approx([1 / 5, 3 / 4])


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_coupling_recovers_consistent_probabilities(classes):
    shares = np.random.default_rng(0).dirichlet(np.ones(classes), 10)
    first, second = np.triu_indices(classes, 1)
    decisions, sigmoids = np.log(shares[:, first] / shares[:, second]), [[-1.0, 0]] * len(first)
    np.testing.assert_allclose(couple(decisions, np.array(sigmoids), classes), shares)


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_approach_the_true_posterior(classes):
    rows, labels = blobs(1500, classes=classes)
    posterior = np.exp(1.5 * rows[:, :classes])
    posterior /= posterior.sum(axis=1, keepdims=True)
    found = SVC(kernel="linear", probability=True).fit(rows, labels).predict_proba(rows)
    assert np.abs(found - posterior).mean() < 0.03
    assert not hasattr(SVC(), "predict_proba")
