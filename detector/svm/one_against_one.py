"""Training a `Machine`: one SVM for every pair of classes, and on request its sigmoid."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from detector.runtime.threads import share, thread_count
from detector.svm.blas import blas_threads
from detector.svm.expansion import Expansion
from detector.svm.folds import assign_folds
from detector.svm.gram import CachedGram
from detector.svm.kernels import Kernel
from detector.svm.machine import Machine
from detector.svm.points import Points
from detector.svm.probability import fit_sigmoid
from detector.svm.smo import Solution, solve

_SIGMOID_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Problem:
    """The examples, and how to solve for any two classes among them."""

    points: Points
    codes: np.ndarray  # each row's class, from 0
    costs: np.ndarray  # each row's C
    weights: np.ndarray  # how much each row counts when a sigmoid is fitted
    initial_alpha: np.ndarray | None
    kernel: Kernel
    tolerance: float
    max_steps: int
    cache_bytes: int
    shrinking: bool
    jobs: int | None

    def solve(self, rows: np.ndarray, signs: np.ndarray) -> Solution:
        gram = CachedGram(self.kernel, self.points[rows], self.cache_bytes, self.jobs)
        start = None if self.initial_alpha is None else self.initial_alpha[rows]
        return solve(gram, signs, self.costs[rows], self.tolerance, self.max_steps, start)

    def sigmoid(self, rows: np.ndarray, signs: np.ndarray, seed: int) -> tuple[float, float]:
        """Fitted to held-out decisions, since those on the training rows crowd at ±1."""
        folds = assign_folds(signs, np.arange(len(rows)), _SIGMOID_FOLDS, seed)
        decisions = np.empty(len(rows))
        for fold in np.unique(folds):
            held = folds == fold
            if np.ptp(signs[~held]) == 0:
                decisions[held] = signs[~held][0]
                continue
            solution = self.solve(rows[~held], signs[~held])
            support, matrix = solution.beta != 0, self.points.matrix
            vectors = matrix[rows[~held][support]]
            expansion = Expansion(self.kernel, vectors, solution.beta[support], solution.bias)
            decisions[held] = expansion.decide(matrix[rows[held]], self.jobs)
        return fit_sigmoid(decisions, signs > 0, self.weights[rows])


def train(
    problem: Problem, labels: np.ndarray, sigmoid_seed: int | None
) -> tuple[Machine, np.ndarray, list[Solution]]:
    """The machine, the rows that are its vectors, and each pair's solution."""
    codes, pairs = problem.codes, list(combinations(range(len(labels)), 2))
    coefficients = np.zeros((len(labels) - 1, len(codes)))
    side_by_side = min(thread_count(problem.jobs), len(pairs))
    problem = replace(problem, cache_bytes=problem.cache_bytes // side_by_side)

    def train_pair(pair: tuple[int, int]) -> tuple[Solution, tuple[float, float] | None]:
        first, second = pair
        rows = np.flatnonzero(np.isin(codes, pair) & (problem.costs > 0))
        signs = np.where(codes[rows] == first, 1.0, -1.0)
        solution = problem.solve(rows, signs)
        coefficients[np.where(signs > 0, second - 1, first), rows] = solution.beta
        return solution, None if sigmoid_seed is None else problem.sigmoid(
            rows, signs, sigmoid_seed
        )

    with blas_threads(1):
        solutions, sigmoids = zip(*share(train_pair, pairs, problem.jobs), strict=True)
    support = np.flatnonzero(coefficients.any(axis=0))
    support = support[np.argsort(codes[support], kind="stable")]
    machine = Machine(
        kernel=problem.kernel,
        labels=labels,
        counts=np.bincount(codes[support], minlength=len(labels)),
        vectors=problem.points.matrix[support],
        coefficients=coefficients[:, support],
        biases=np.array([solution.bias for solution in solutions]),
        sigmoids=None if sigmoid_seed is None else np.array(sigmoids),
    )
    return machine, support, list(solutions)
