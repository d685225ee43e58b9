import numpy as np
import pytest
from scipy.sparse import csr_array

from detector.errors import DetectorError
from detector.svm import SVC, Fisher

ROWS, LABELS = [[0.0], [1.0], [2.0]], [0, 1, 1]


@pytest.mark.parametrize("kind", [SVC, Fisher])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.empty((0, 2)), []), "0 sample"),
        (([0, 1, 2], LABELS), "Reshape"),
        (([[0], [1, 2], [3]], LABELS), "table of numbers"),
        (([["a"], ["b"], ["c"]], LABELS), "table of numbers"),
        (([[0], [np.nan], [1]], LABELS), "NaN"),
        ((csr_array([[0], [np.inf], [1]]), LABELS), "infinity"),
        ((ROWS, [1, 1, 1]), "only one class"),
        ((ROWS, [0, 1]), "3 rows"),
        ((ROWS, [0, 0.5, 1]), "continuous"),
        ((ROWS, [0, np.nan, 1]), "NaN"),
        ((ROWS, ["a", None, "b"]), "missing"),
        ((ROWS, LABELS, [1, 1]), "sample_weight"),
        ((ROWS, LABELS, [1, -1, 1]), "negative"),
        ((ROWS, LABELS, [0, 1, 1]), "fewer than two classes"),
    ],
)
def test_bad_input_is_explained(kind, arguments, message):
    with pytest.raises(DetectorError, match=message):
        kind().fit(*arguments)


def test_rows_of_another_width_are_refused():
    with pytest.raises(DetectorError, match="2 features"):
        SVC().fit(ROWS, LABELS).predict([[1, 2]])
