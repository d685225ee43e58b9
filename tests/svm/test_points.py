import numpy as np
import pytest
from scipy.sparse import csr_array

from detector.errors import DetectorError
from detector.svm import Kernel
from detector.svm.points import Form, Points, common_form, spans

GAUSSIAN = Kernel("gaussian", 1e-6)


def whole_numbers(width, filled=1.0, top=128):
    random = np.random.default_rng(width)
    return random.integers(0, top, (40, width)) * (random.random((40, width)) < filled)


@pytest.mark.parametrize(
    ("matrix", "form"),
    [
        (whole_numbers(5).astype(np.uint8), Form.BYTES),
        (whole_numbers(128).astype(np.uint8), Form.BYTES),
        (whole_numbers(64, top=256).astype(np.uint8), Form.DOUBLE),
        (whole_numbers(9).astype(np.float32), Form.BYTES),
        (whole_numbers(9).astype(np.float32) - 1, Form.SINGLE),
        (whole_numbers(9).astype(np.float32) + 2**20, Form.DOUBLE),
        (np.vstack([whole_numbers(9), np.full(9, 0.5)]), Form.DOUBLE),
        (csr_array(whole_numbers(30, 0.3).astype(float)), Form.BYTES),
        (csr_array(whole_numbers(30, 0.3) / 2), Form.DOUBLE),
        (csr_array(whole_numbers(900, 0.01).astype(float)), Form.SPARSE),
    ],
)
def test_every_form_gives_the_products_and_norms(matrix, form):
    dense = (matrix.toarray() if hasattr(matrix, "toarray") else matrix).astype(float)
    points, scattered = Points.of(matrix), np.array([7, 9, 8, 10, 39, 0])
    assert common_form(GAUSSIAN, points) is form
    np.testing.assert_array_equal(points.norms, (dense**2).sum(axis=1))
    products = points[scattered].tile(form).products(points[3:30].tile(form))
    np.testing.assert_array_equal(products, dense[scattered] @ dense[3:30].T)


def test_a_run_of_whole_vectors_is_not_copied():
    matrix = whole_numbers(128).astype(np.uint8)
    assert np.shares_memory(Points.of(matrix)[5:20].tile(Form.BYTES).values, matrix)


def test_values_whose_squares_overflow_are_refused():
    with pytest.raises(DetectorError, match="too large"):
        Points.of(np.array([[1e200]]))


@pytest.mark.parametrize(("count", "lengths"), [(0, []), (4, [4]), (5, [2, 3]), (9, [3, 3, 3])])
def test_spans_are_even_and_cover_everything(count, lengths):
    pieces = [range(count)[span] for span in spans(count, 4)]
    assert list(map(len, pieces)) == lengths
    assert [index for piece in pieces for index in piece] == list(range(count))
