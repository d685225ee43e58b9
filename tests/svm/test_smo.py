import numpy as np
import pytest

from detector.svm import Kernel
from detector.svm.gram import CachedGram
from detector.svm.points import Points
from detector.svm.smo import solve
from tests.svm.helpers import KERNELS, assert_optimal, blobs, kernel_matrix


def gram_of(kernel, rows, slots=10**4):
    memory = np.empty(min(slots, len(rows)) * len(rows), np.float32)
    return CachedGram(kernel, Points.of(rows), memory, None)


@pytest.mark.parametrize("seed", range(40))
def test_random_problems_end_at_the_kkt_conditions(seed):
    random = np.random.default_rng(seed)
    kernel, count = KERNELS[seed % 4], int(random.choice([2, 3, 17, 200, 900]))
    rows, labels = blobs(count, int(random.integers(2, 7)), seed=seed)
    if seed % 3 == 0:
        rows = rows.round()  # many duplicates, some with opposite labels
    signs, costs = 2.0 * labels - 1, 10 ** random.uniform(-2, 0.5) * random.uniform(0.2, 2, count)
    start = random.uniform(-1, 3, count) if seed % 5 == 0 else None
    gram = gram_of(kernel, rows, slots=int(random.choice([0, 30, 1000])))

    found = solve(gram, signs, costs, 1e-3, 10**7, start)

    matrix = kernel_matrix(kernel, rows, rows)
    assert found.gap <= 1e-3
    assert_optimal(matrix, signs, costs, found.beta, found.bias, 2e-3)
    squared_norm = found.beta @ matrix @ found.beta
    hinges = np.maximum(1 - signs * (matrix @ found.beta + found.bias), 0)
    assert found.dual == pytest.approx(signs @ found.beta - squared_norm / 2, rel=1e-4)
    assert found.primal == pytest.approx(squared_norm / 2 + costs @ hinges, rel=1e-4)
    assert -1e-9 <= found.primal - found.dual <= 1e-3 * costs.sum()


@pytest.mark.parametrize("cost", [30.0, np.inf])
def test_shrinking_saves_full_rows_and_keeps_the_optimum(cost):
    rows, _ = blobs(3000, width=12)
    signs, costs = np.sign(rows[:, 0] + rows[:, 1] ** 2 - 1), np.full(3000, cost)
    kernel = Kernel("gaussian", 0.08)
    matrix, computed = kernel_matrix(kernel, rows, rows), {}
    for shrinking in (True, False):
        gram = gram_of(kernel, rows, slots=0)
        found = solve(gram, signs, costs, 1e-5, 10**7, shrinking=shrinking)
        assert_optimal(matrix, signs, costs, found.beta, found.bias, 1e-3)
        computed[shrinking] = gram.computed
    assert computed[True] < computed[False]


def test_with_no_free_vector_the_bias_is_midway():
    gram = gram_of(Kernel("linear"), np.array([[1.0], [3.0]]))
    found = solve(gram, np.array([-1.0, 1.0]), np.full(2, 0.1), 1e-6, 100)
    assert found.beta.tolist() == [-0.1, 0.1]
    assert found.bias == pytest.approx(-0.4)  # w is 0.2, and the boundary lies at 2


def test_patience_ends_a_stall_but_not_steady_progress(caplog, monkeypatch):
    rows, _ = blobs(300)
    signs, gram = np.random.default_rng(0).choice([-1.0, 1.0], 300), gram_of(Kernel("linear"), rows)
    monkeypatch.setattr("detector.svm.smo._SECONDS_OF_SILENCE", -1)
    with caplog.at_level("DEBUG", "detector.svm.smo"):
        stalled = solve(gram, signs, np.full(300, 1e6), 1e-3, 10**7, patience=30_000)
    assert stalled.gap > 1 and 30_000 <= stalled.steps <= 60_000
    assert "Solving: a gap of" in caplog.text
    assert solve(gram, signs, np.ones(300), 1e-3, 10**7, patience=30_000).gap <= 1e-3
