import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array

from detector.errors import DetectorError
from detector.svm import Expansion, Kernel
from tests.svm.helpers import KERNELS, as_bytes, blobs, kernel_matrix

VECTORS, ROWS = blobs(600)[0], blobs(530, seed=1)[0]
WEIGHTS = np.random.default_rng(0).normal(size=(2, 600))


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("convert", [np.asarray, csr_array, np.float32])
def test_decisions_are_the_weighted_sum(kernel, convert):
    expected = kernel_matrix(kernel, ROWS, VECTORS) @ WEIGHTS.T + 0.5
    found = Expansion(kernel, convert(VECTORS), WEIGHTS, 0.5).decide(convert(ROWS), jobs=None)
    error = 1e-6 if convert is np.float32 else 1e-12
    np.testing.assert_allclose(found, expected, atol=error * np.abs(expected).max())


@pytest.mark.parametrize("kernel", [Kernel("linear"), Kernel("gaussian", 1e-3)])
def test_a_row_of_bytes_gets_the_same_bits_in_any_batch(kernel):
    vectors, rows = as_bytes(VECTORS), as_bytes(ROWS)
    expansion = Expansion(kernel, vectors, WEIGHTS[0], -1.0)
    together = expansion.decide(rows, jobs=None)
    expected = kernel_matrix(kernel, rows, vectors) @ WEIGHTS[0] - 1
    np.testing.assert_allclose(together, expected, rtol=1e-9)
    assert [expansion.decide(row[None])[0] for row in rows] == together.tolist()
    assert pickle.loads(pickle.dumps(expansion)).decide(rows).tolist() == together.tolist()


def test_rows_of_large_bytes_are_not_misread():
    kernel, vectors = Kernel("gaussian", 1e-5), as_bytes(VECTORS)
    rows = np.full((3, 4), 250, np.uint8)
    found = Expansion(kernel, vectors, WEIGHTS[0], 0.0).decide(rows)
    np.testing.assert_allclose(found, kernel_matrix(kernel, rows, vectors) @ WEIGHTS[0])


def test_no_rows_and_no_vectors():
    vectors, kernel = as_bytes(VECTORS), KERNELS[2]
    assert Expansion(kernel, vectors, WEIGHTS[0], 2.0).decide(vectors[:0]).shape == (0,)
    assert Expansion(kernel, vectors[:0], np.empty(0), 2.0).decide(vectors[:2]).tolist() == [2, 2]


def test_mismatched_shapes_are_refused():
    with pytest.raises(DetectorError, match="coefficients"):
        Expansion(KERNELS[2], VECTORS, np.ones(3), 0.0)
    with pytest.raises(DetectorError, match="Rows of shape"):
        Expansion(KERNELS[2], VECTORS, WEIGHTS[0], 0.0).decide(ROWS[:, :2])
