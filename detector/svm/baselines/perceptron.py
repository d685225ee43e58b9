"""Rosenblatt's perceptron."""

from dataclasses import dataclass

import numpy as np

from detector.runtime.compiled import compiled_sums
from detector.svm.baselines.plane import PlaneClassifier
from detector.svm.checks import check_count


@dataclass(eq=False, kw_only=True)
class Perceptron(PlaneClassifier):
    """Adds each misclassified example to the plane, until a whole pass finds none.

    `converged_` says whether that happened, and `n_iter_` counts the passes. If it did not, the
    last plane is an accident of the order, so the mean of every pass's plane stands in for it.

    Args:
        max_iter: passes over the data.
        random_state: for the order of each pass; None is 0.
    """

    max_iter: int = 200
    random_state: int | None = 0

    def _find_plane(self, rows: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        check_count("max_iter", self.max_iter)
        random = np.random.default_rng(self.random_state or 0)
        # With a last feature as long as a typical row, the bias learns as fast as w.
        radius = np.sqrt(np.einsum("ij,ij", rows[:, :-1], rows[:, :-1]) / len(rows)) or 1.0
        rows[:, -1] = radius
        plane, total = np.zeros(rows.shape[1]), np.zeros(rows.shape[1])
        self.n_iter_, self.converged_ = 0, False
        while self.n_iter_ < self.max_iter and not self.converged_:
            self.converged_ = not _one_pass(
                rows, signs, weights, random.permutation(len(rows)), plane
            )
            self.n_iter_ += 1
            total += plane
        if not self.converged_:
            plane = total / self.n_iter_
        plane[-1] *= radius
        return plane / radius**2


@compiled_sums
def _one_pass(
    rows: np.ndarray, signs: np.ndarray, weights: np.ndarray, order: np.ndarray, plane: np.ndarray
) -> int:
    """Correct `plane` in place, and count the mistakes."""
    mistakes = 0
    for i in order:
        row, score = rows[i], 0.0
        for j in range(len(row)):
            score += plane[j] * row[j]
        if signs[i] * score <= 0:
            mistakes += 1
            step = signs[i] * weights[i]
            for j in range(len(row)):
                plane[j] += step * row[j]
    return mistakes
