"""Choosing C and γ by cross-validation, with the rows of a group kept on one side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from detector.errors import DetectorError, SettingsError
from detector.runtime.cluster import map_on_cluster
from detector.runtime.libraries import single_threaded_blas
from detector.runtime.progress import track
from detector.runtime.threads import map_on_threads, thread_count
from detector.svm.checks import as_classes, as_matrix, as_weights, check_positive
from detector.svm.folds import assign_folds
from detector.svm.gram import StoredGram
from detector.svm.kernels import Kernel
from detector.svm.points import Matrix, Points, common_form, spans
from detector.svm.smo import solve

MAX_ROWS = 5000  # the products then take 100 MB, and so does each thread's kernel matrix
_MAX_THREADS = 8
_TOLERANCE = 1e-2  # enough to rank settings
_STEPS_PER_ROW = 100  # a setting that needs more is judged as it stands


@dataclass(frozen=True)
class Trial:
    """How one setting did on held-out rows. In each figure the two classes count equally."""

    C: float
    gamma: float
    error: float  # the share on the wrong side
    hinge: float  # the mean of max(0, 1 − y·f(x))


@dataclass(frozen=True)
class Search:
    C: float
    gamma: float
    table: tuple[Trial, ...]
    rows: int  # how many took part


def search(
    X: Matrix,
    y: ArrayLike,
    groups: ArrayLike,
    kernel: Kernel,
    costs: Sequence[float],
    gammas: Sequence[float],
    *,
    sample_weight: ArrayLike | None = None,
    folds: int = 3,
    seed: int = 0,
    jobs: int | None = None,
) -> Search:
    """Try every C with every γ on two classes. Past `MAX_ROWS`, a sample of groups stands in.

    The fewest errors win. Ties go to the smaller hinge loss, which is to the setting that leaves
    held-out rows clearest of the boundary, and then to the smaller C and γ.
    """
    matrix, groups = as_matrix(X), np.asarray(groups)
    classes, codes = as_classes(y, matrix.shape[0])
    weights = as_weights(sample_weight, classes, codes)
    if len(classes) != 2 or groups.shape != codes.shape:
        raise DetectorError("A search needs exactly two classes, and a group for every row.")
    if folds < 2 or not len(costs) or not len(gammas):
        raise SettingsError("A search needs two or more folds, and at least one C and one gamma.")
    for cost in costs:
        check_positive("C", cost)
    costs = sorted(set(costs))
    gammas = [kernel.gamma] if kernel.name == "linear" else sorted(set(gammas))

    rows = _sample(codes, groups, np.flatnonzero(weights), folds, seed)
    # The rows that remain carry their class's whole weight, so that C keeps its meaning.
    growth = np.bincount(codes, weights) / np.bincount(codes[rows], weights[rows])
    codes, weights = codes[rows], weights[rows] * growth[codes[rows]]
    fold_of = assign_folds(codes, groups[rows], folds, seed)
    if any(np.ptp(fold_of[codes == code]) == 0 for code in (0, 1)):
        raise DetectorError("Cross-validation needs each class to come from several groups.")

    grid = _Grid(matrix[rows], 2.0 * codes - 1, weights, fold_of, costs, jobs)
    grid.products  # noqa: B018 (computed now, on every thread, and then shared by the tasks)
    tasks = list(product([replace(kernel, gamma=g) for g in gammas], np.unique(fold_of)))
    results = map_on_cluster(grid.held_out_margins, tasks, min(thread_count(jobs), _MAX_THREADS))
    margins = np.zeros((len(gammas), len(costs), len(rows)))
    for (tried, fold), result in zip(tasks, track(results, "Tuning", len(tasks)), strict=True):
        margins[gammas.index(tried.gamma)][:, fold_of == fold] = result

    shares = weights / np.bincount(codes, weights)[codes] / 2
    errors, hinges = (margins <= 0) @ shares, np.maximum(1 - margins, 0) @ shares
    table = tuple(
        Trial(float(cost), float(gamma), float(errors[i, j]), float(hinges[i, j]))
        for (i, gamma), (j, cost) in product(enumerate(gammas), enumerate(costs))
    )
    best = min(table, key=lambda t: (round(t.error, 9), round(t.hinge, 3), t.C, t.gamma))
    return Search(best.C, best.gamma, table, len(rows))


def _sample(
    codes: np.ndarray, groups: np.ndarray, rows: np.ndarray, folds: int, seed: int
) -> np.ndarray:
    """Sample at most `MAX_ROWS` of `rows`, group by group. The rarer class gets up to half."""
    if len(rows) <= MAX_ROWS:
        return rows
    random = np.random.default_rng(seed)
    rows = random.permutation(rows)
    _, group_of, sizes = np.unique(groups[rows], return_inverse=True, return_counts=True)
    place_in_group = (
        np.argsort(np.argsort(group_of, kind="stable")) - (sizes.cumsum() - sizes)[group_of]
    )
    # A huge group gives only a chunk at a time, so that every fold gets some of each class.
    chunk = place_in_group // max(1, MAX_ROWS // (4 * folds))
    queue = rows[np.lexsort([random.permutation(len(sizes))[group_of], chunk])]
    rare, common = sorted((queue[codes[queue] == code] for code in (0, 1)), key=len)
    rare = rare[: MAX_ROWS // 2]
    return np.sort(np.concatenate([rare, common[: MAX_ROWS - len(rare)]]))


@dataclass(frozen=True, eq=False)
class _Grid:
    matrix: Matrix
    signs: np.ndarray
    weights: np.ndarray
    fold_of: np.ndarray
    costs: Sequence[float]
    jobs: int | None

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker on another machine computes the products sooner than it could receive them.
        return _Grid, (self.matrix, self.signs, self.weights, self.fold_of, self.costs, 1)

    @cached_property
    def products(self) -> tuple[np.ndarray, np.ndarray]:
        """x·z for all pairs, and the squared norms: all that any kernel needs."""
        points = Points.of(self.matrix)
        tile = points.tile(common_form(Kernel("linear"), points))
        products = np.empty((len(points), len(points)), tile[:1].products(tile[:1]).dtype)

        def compute(span: slice) -> None:
            products[span, span.start :] = strip = tile[span].products(tile[span.start :])
            products[span.start :, span] = strip.T

        with single_threaded_blas:
            map_on_threads(compute, spans(len(points), 256), self.jobs)
        return products, points.norms

    def held_out_margins(self, task: tuple[Kernel, int]) -> np.ndarray:
        """Return y·f(x) on one fold for every C. Each fit starts from the one before."""
        kernel, fold = task
        products, norms = self.products
        matrix = np.empty(products.shape, np.float32)
        for span in spans(len(matrix), 32):
            matrix[span] = kernel.from_products(products[span], norms[span], norms, np.float32)
        train, held = np.flatnonzero(self.fold_of != fold), np.flatnonzero(self.fold_of == fold)
        gram, across = StoredGram(matrix, train), matrix[np.ix_(held, train)]
        margins, alpha = [], None
        for cost in self.costs:
            costs, limit = cost * self.weights[train], _STEPS_PER_ROW * len(train)
            solution = solve(gram, self.signs[train], costs, _TOLERANCE, limit, alpha)
            alpha = np.abs(solution.beta)
            decisions = np.einsum("ht,t->h", across, solution.beta) + solution.bias
            margins.append(self.signs[held] * decisions)
        return np.array(margins)
