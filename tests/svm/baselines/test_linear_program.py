import numpy as np
import pytest
from scipy.optimize import linprog

from detector.svm import LinearProgram, NotSeparableError
from tests.svm.helpers import blobs


@pytest.mark.parametrize("seed", range(12))
def test_the_verdict_and_the_violation_are_those_of_highs(seed):
    rows, labels = blobs(61, width=2 + 3 * seed, distance=1, seed=seed)
    signs, costs = 2 * labels - 1, 1 / np.bincount(labels)[labels]
    signed = signs[:, None] * np.column_stack([rows, np.ones(61)])
    least = linprog(
        np.append(np.zeros(signed.shape[1]), costs),
        -np.hstack([signed, np.eye(61)]),
        -np.ones(61),
        bounds=[(None, None)] * signed.shape[1] + [(0, None)] * 61,
    ).fun
    found = LinearProgram(soft=True).fit(rows, labels)
    assert found.separable_ == (least < 1e-9)
    assert found.violation_ == pytest.approx(least, abs=1e-6)
    hinges = np.maximum(1 - signs * found.decision_function(rows), 0)
    assert costs @ hinges == pytest.approx(least, abs=1e-6)


def test_xor_has_no_plane_and_never_gets_a_zero_one():
    rows, labels = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]
    with pytest.raises(NotSeparableError):
        LinearProgram().fit(rows, labels)
    assert LinearProgram(soft=True).fit(rows, labels).coef_.any()
