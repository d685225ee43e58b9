"""What the baselines share: each finds one plane, w·x + b = 0, between two classes."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_factor, cho_solve

from detector.errors import DetectorError
from detector.runtime.libraries import limit_blas_threads
from detector.runtime.threads import thread_count
from detector.svm.checks import as_classes, as_matrix, as_weights
from detector.svm.estimator import Classifier
from detector.svm.points import Matrix, is_sparse, spans

MAX_FEATURES = 16_384  # most baselines hold a square matrix of this side: 2 GB
_ROWS_AT_ONCE = 2048


@dataclass(eq=False, kw_only=True)
class PlaneClassifier(Classifier):
    """It learns `coef_`, of shape (1, features), and `intercept_`, of shape (1,)."""

    n_jobs: int | None = None  # threads; None is every core

    @abstractmethod
    def _find_plane(self, rows: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return w, then b. `rows` are centred, end in a column of ones, and may be overwritten."""

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the rows of X, of which it makes one dense float64 copy."""
        matrix = as_matrix(X)
        count, width = matrix.shape
        classes, codes = as_classes(y, count)
        if len(classes) > 2:
            raise DetectorError(
                f"Only binary classification is supported. For {len(classes)} classes, use SVC."
            )
        if width > MAX_FEATURES:
            raise DetectorError(
                f"X has {width:,} features; {type(self).__name__} takes at most {MAX_FEATURES:,}."
            )
        weights = as_weights(sample_weight, classes, codes)
        used = np.flatnonzero(weights)
        rows = np.ones((len(used), width + 1))
        for span in spans(len(used), _ROWS_AT_ONCE):
            part = matrix[used[span]]
            rows[span, :-1] = part.toarray() if is_sparse(part) else part
        with limit_blas_threads(thread_count(self.n_jobs)):
            centre = weights[used] @ rows[:, :-1] / weights.sum()
            rows[:, :-1] -= centre
            plane = self._find_plane(rows, 2.0 * codes[used] - 1, weights[used])
        self.coef_, self.intercept_ = plane[None, :-1], plane[-1:] - plane[:-1] @ centre
        self.classes_ = classes
        self._record_features(X, width)
        return self

    def decision_function(self, X: Matrix) -> np.ndarray:
        """Return w·x + b, which is positive for `classes_[1]`."""
        matrix = self._as_fitted(X)
        with limit_blas_threads(thread_count(self.n_jobs)):
            parts = [matrix[span] @ self.coef_[0] for span in spans(matrix.shape[0], _ROWS_AT_ONCE)]
        return np.concatenate(parts) + self.intercept_

    def predict(self, X: Matrix) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]


def scatter(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the scatter matrix, Σ weight · row row'."""
    total = np.zeros((rows.shape[1], rows.shape[1]))
    for span in spans(len(rows), _ROWS_AT_ONCE):
        scaled = rows[span] * np.sqrt(weights[span, None])
        total += scaled.T @ scaled
    return total


def solver_for(matrix: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that solves `matrix @ x = b`. The semidefinite matrix is overwritten."""
    diagonal = matrix.diagonal()
    # The nudge makes up for constant and repeated features, and is lost in any other.
    np.fill_diagonal(matrix, diagonal * (1 + 1e-11) + 1e-24 * diagonal.max() + 1e-300)
    factor = cho_factor(matrix.T, overwrite_a=True)
    return lambda target: cho_solve(factor, target, check_finite=False)
