import numpy as np
import pytest

from detector.svm import Kernel
from detector.svm.pairs import extremes, solve_block
from tests.svm.helpers import blobs, kernel_matrix


def random_block(seed):
    """A kernel, residuals, and coefficients of which some are free and some at each bound."""
    random = np.random.default_rng(seed)
    rows, labels = blobs(int(random.integers(20, 200)), seed=seed)
    signs = 2.0 * labels - 1
    kernel = kernel_matrix(Kernel("gaussian", 0.3), rows, rows).astype(np.float32)
    beta = signs * random.choice([0, 0.4, 2], len(signs))
    return kernel, signs - kernel @ beta, beta, np.minimum(2 * signs, 0), np.maximum(2 * signs, 0)


@pytest.mark.parametrize("seed", range(10))
def test_one_step_is_the_textbook_step(seed):
    kernel, residuals, beta, low, high = random_block(seed)
    i = np.where(beta < high, residuals, -np.inf).argmax()
    slopes = np.where(beta > low, residuals[i] - residuals, 0).clip(0)
    curvatures = np.maximum(2 - 2 * kernel[i], 1e-12)
    j = (slopes**2 / curvatures).argmax()
    step = min(slopes[j] / curvatures[j], high[i] - beta[i], beta[j] - low[j])
    expected = beta.copy()
    expected[[i, j]] += step, -step

    assert extremes(residuals, beta, low, high) == (residuals[i], residuals[beta > low].min())
    assert solve_block(kernel, residuals, beta, low, high, 0.1, 1) == 1
    np.testing.assert_allclose(beta, expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_a_block_stays_feasible_while_its_gap_falls(seed):
    kernel, residuals, start, low, high = random_block(seed)
    beta, gap = start.copy(), np.subtract(*extremes(residuals, start, low, high))
    solve_block(kernel, residuals, beta, low, high, 0.01, 10**6)
    assert (low <= beta).all() and (beta <= high).all()
    assert beta.sum() == pytest.approx(start.sum())
    after = extremes(residuals - kernel @ (beta - start), beta, low, high)
    assert np.subtract(*after) < 0.0101 * gap
