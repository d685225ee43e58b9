"""Training a `Machine`: one SVM for every pair of classes, and on request its sigmoid."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from detector.runtime.libraries import single_threaded_blas
from detector.runtime.threads import map_on_threads, thread_count
from detector.svm.expansion import Expansion
from detector.svm.folds import assign_folds
from detector.svm.gram import CachedGram
from detector.svm.kernels import Kernel
from detector.svm.machine import Machine
from detector.svm.pairs import MAX_BLOCK
from detector.svm.points import Points
from detector.svm.probability import fit_sigmoid
from detector.svm.smo import Solution, solve

_SIGMOID_FOLDS = 5
_BYTES_PER_ROW = 200  # multipliers, bounds, residuals and the like
_TILE_BYTES = 8 << 20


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
    patience: float
    cache_bytes: int
    shrinking: bool
    jobs: int | None

    def solve(self, rows: np.ndarray, signs: np.ndarray) -> Solution:
        count = len(rows)
        # The solver's other arrays come out of the cache's allowance too, up to half of it.
        reserve = min(_working_bytes(count), self.cache_bytes // 2)
        memory = np.empty(min(count**2, (self.cache_bytes - reserve) // 4), np.float32)
        gram = CachedGram(self.kernel, self.points[rows], memory, self.jobs)
        start = None if self.initial_alpha is None else self.initial_alpha[rows]
        limits = self.tolerance, self.max_steps
        return solve(gram, signs, self.costs[rows], *limits, start, self.shrinking, self.patience)

    def sigmoid(self, rows: np.ndarray, signs: np.ndarray, seed: int) -> tuple[float, float]:
        """Fit Platt's sigmoid to held-out decisions, since those on training rows crowd at ±1."""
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


def _working_bytes(count: int) -> int:
    return 4 * min(count, MAX_BLOCK) ** 2 + _BYTES_PER_ROW * count + _TILE_BYTES


def train(
    problem: Problem, labels: np.ndarray, sigmoid_seed: int | None
) -> tuple[Machine, np.ndarray, list[Solution]]:
    """Train every pair. Returns the machine, its support vectors' rows, and the solutions."""
    codes, pairs = problem.codes, list(combinations(range(len(labels)), 2))
    coefficients = np.zeros((len(labels) - 1, len(codes)))
    # Pairs never split one allowance, which would make results depend on the threads.
    largest = int(np.sort(np.bincount(codes[problem.costs > 0]))[-2:].sum())
    room = problem.cache_bytes // (4 * largest**2 + _working_bytes(largest))
    side_by_side = max(1, min(thread_count(problem.jobs), room))

    def train_pair(pair: tuple[int, int]) -> tuple[Solution, tuple[float, float] | None]:
        first, second = pair
        rows = np.flatnonzero(np.isin(codes, pair) & (problem.costs > 0))
        signs = np.where(codes[rows] == first, 1.0, -1.0)
        solution = problem.solve(rows, signs)
        coefficients[np.where(signs > 0, second - 1, first), rows] = solution.beta
        if sigmoid_seed is None:
            return solution, None
        return solution, problem.sigmoid(rows, signs, sigmoid_seed)

    with single_threaded_blas:
        solutions, sigmoids = zip(*map_on_threads(train_pair, pairs, side_by_side), strict=True)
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
