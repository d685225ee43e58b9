import numpy as np
import pytest

from detector.svm import Perceptron
from tests.svm.helpers import blobs


def test_a_pass_follows_rosenblatts_rule():
    rows, labels = blobs()
    centred = rows - rows.mean(axis=0)
    squared_radius, w, b = (centred**2).sum(axis=1).mean(), np.zeros(4), 0.0
    for i in np.random.default_rng(3).permutation(len(rows)):
        sign = 2 * labels[i] - 1
        if sign * (w @ centred[i] + b) <= 0:
            w, b = w + sign * centred[i] / squared_radius, b + sign
    found = Perceptron(max_iter=1, random_state=3).fit(rows, labels)
    assert found.decision_function(rows) == pytest.approx(centred @ w + b)


def test_it_converges_on_separable_classes():
    rows, labels = blobs(distance=6)
    found = Perceptron().fit(rows + 1000, labels)
    assert found.converged_ and found.score(rows + 1000, labels) == 1


def test_it_says_when_it_has_not_converged():
    found = Perceptron(max_iter=30).fit(*blobs())
    assert (found.converged_, found.n_iter_) == (False, 30)
    assert found.score(*blobs()) > 0.8
