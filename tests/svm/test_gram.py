import numpy as np
import pytest

from detector.svm import Kernel
from detector.svm.gram import CachedGram, StoredGram
from detector.svm.points import Points
from tests.svm.helpers import blobs, kernel_matrix

KERNEL, COUNT = Kernel("gaussian", 0.2), 700
ROWS = blobs(COUNT)[0]
MATRIX = kernel_matrix(KERNEL, ROWS, ROWS)


def cached(slots):
    return CachedGram(KERNEL, Points.of(ROWS), np.empty(slots * COUNT, np.float32), None)


def assert_answers_match(gram, matrix):
    random = np.random.default_rng(0)
    for size in (1, 40, len(matrix) - 1, 300, 40):
        members, weights = random.permutation(len(matrix))[:size], random.normal(size=size)
        block = gram.block(members)
        np.testing.assert_allclose(block, matrix[np.ix_(members, members)], atol=1e-7)
        total = gram.combine(members, weights, random.random(size) < 0.7)
        np.testing.assert_allclose(total, weights @ matrix[members], atol=1e-5)


@pytest.mark.parametrize("slots", [0, 1, 50, 400, COUNT])
def test_a_cache_of_any_size_and_its_part_give_the_kernel_matrix(slots):
    gram, members = cached(slots), np.arange(0, COUNT, 2)
    assert_answers_match(gram, MATRIX)
    assert_answers_match(gram.part(members), MATRIX[::2, ::2])
    assert_answers_match(gram, MATRIX)


def test_a_stored_matrix_and_its_part():
    gram = StoredGram(MATRIX.astype(np.float32), np.arange(50, COUNT))
    assert_answers_match(gram, MATRIX[50:, 50:])
    assert_answers_match(gram.part(np.arange(0, COUNT - 50, 2)), MATRIX[50::2, 50::2])


def test_the_least_recent_row_is_evicted():
    gram, computed = cached(slots=2), []
    for row in (0, 1, 0, 2, 0, 1):
        gram.combine(np.array([row]), np.ones(1), np.array([True]))
        computed.append(gram.computed)
    assert computed == [1, 2, 2, 3, 3, 4]
