"""The support vector classifier, with scikit-learn's interface."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from detector.errors import DetectorError, SettingsError
from detector.svm.checks import (
    ConvergenceWarning,
    as_classes,
    as_matrix,
    as_per_row,
    as_weights,
    check_count,
    check_positive,
)
from detector.svm.estimator import Classifier
from detector.svm.kernels import Kernel
from detector.svm.machine import MAX_CLASSES
from detector.svm.one_against_one import Problem, train
from detector.svm.points import Matrix, Points
from detector.svm.smo import Solution


@dataclass(eq=False, kw_only=True)
class SVC(Classifier):
    """A soft- or hard-margin SVM for two or more classes. docs/svm.md lists what `fit` learns.

    Args:
        C: the cost of a unit of slack; inf asks for a hard margin.
        kernel: "gaussian" or its other name, "rbf"; "linear", "poly" or "sigmoid".
        gamma: γ; "scale" is 1 / (features × variance), and "auto" 1 / features.
        degree: of the "poly" kernel.
        coef0: the constant in the "poly" and "sigmoid" kernels.
        class_weight: a factor of C for each class, or "balanced".
        tol: the largest violation of the KKT conditions that may remain.
        cache_size: megabytes of kernel rows.
        shrinking: set aside the multipliers that stay at a bound, to save time.
        max_iter: SMO steps for each pair of classes; with −1 it stops when it stalls.
        probability: also fit the curves that `predict_proba` needs.
        decision_function_shape: past two classes, "ovr" has a column per class, "ovo" per pair.
        random_state: for the folds behind probabilities; None is 0.
        n_jobs: threads; None is every core.
    """

    C: float = 1.0
    kernel: str = "gaussian"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    class_weight: Mapping[Any, float] | str | None = None
    tol: float = 1e-3
    cache_size: float = 200
    shrinking: bool = True
    max_iter: int = -1
    probability: bool = False
    decision_function_shape: str = "ovr"
    random_state: int | None = 0
    n_jobs: int | None = None

    _multi_class: ClassVar[bool] = True

    def fit(
        self,
        X: Matrix,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        initial_alpha: ArrayLike | None = None,
    ) -> Self:
        """Learn from the rows of X. `initial_alpha`, a guess at each multiplier, saves time."""
        self._check_settings()
        points = Points.of(as_matrix(X))
        count = len(points)
        classes, codes = as_classes(y, count)
        if len(classes) > MAX_CLASSES:
            raise DetectorError(f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
        weights = as_weights(sample_weight, classes, codes)
        scales = weights * self._class_weights(classes, np.bincount(codes, weights))[codes]
        weighed = np.bincount(codes, scales) > 0  # a class with no weight is as good as absent
        if initial_alpha is not None:
            initial_alpha = as_per_row("initial_alpha", initial_alpha, count)
        usual_limit = max(10**7, 100 * count)
        problem = Problem(
            points=points,
            codes=np.cumsum(weighed)[codes] - 1,
            costs=np.multiply(self.C, scales, out=np.zeros(count), where=scales > 0),
            weights=weights,
            initial_alpha=initial_alpha,
            kernel=self._kernel(points, weights),
            tolerance=self.tol,
            max_steps=usual_limit if self.max_iter == -1 else self.max_iter,
            # The first halving of the gap takes under a tenth of the steps to the end.
            patience=usual_limit // 8 if self.max_iter == -1 else np.inf,
            cache_bytes=int(self.cache_size * 2**20),
            shrinking=self.shrinking,
            jobs=self.n_jobs,
        )
        seed = (self.random_state or 0) if self.probability else None
        self.machine_, self.support_, solutions = train(problem, classes[weighed], seed)
        self._record_features(X, points.matrix.shape[1])
        self._set_attributes(solutions)
        return self

    def decision_function(self, X: Matrix) -> np.ndarray:
        """Return decision values. With two classes that is f(x), positive for `classes_[1]`."""
        rows = self._as_fitted(X)
        decisions = self.machine_.decide(rows, self.n_jobs)
        if len(self.classes_) == 2:
            return -decisions[:, 0]
        if self.decision_function_shape == "ovo":
            return decisions
        # Votes, with ties broken by a term too small to outweigh one.
        strength = self.machine_.tally(decisions, -decisions)
        return self.machine_.votes(decisions) + strength / (3 * (np.abs(strength) + 1))

    def predict(self, X: Matrix) -> np.ndarray:
        rows = self._as_fitted(X)
        return self.machine_.predict(rows, self.n_jobs)

    @property
    def predict_proba(self) -> Callable[[Matrix], np.ndarray]:
        """`predict_proba(X)` is each class's probability. It exists with `probability=True`."""
        if not self.probability:
            raise AttributeError("predict_proba needs SVC(probability=True).")
        return self._predict_proba

    def _predict_proba(self, X: Matrix) -> np.ndarray:
        rows = self._as_fitted(X)
        return self.machine_.probabilities(rows, self.n_jobs)

    @property
    def coef_(self) -> np.ndarray:
        """w for each pair of classes, with the linear kernel."""
        if self.kernel_.name != "linear":
            raise AttributeError("coef_ exists only with the linear kernel.")
        return self._sign * self.machine_.planes()

    @property
    def _sign(self) -> int:
        # A machine's pairs favour their first class; scikit-learn's lone pair, its second.
        return -1 if len(self.classes_) == 2 else 1

    def _set_attributes(self, solutions: list[Solution]) -> None:
        machine = self.machine_
        self.classes_, self.kernel_ = machine.labels, machine.kernel
        self.support_vectors_, self.n_support_ = machine.vectors, machine.counts
        self.dual_coef_ = self._sign * machine.coefficients
        self.intercept_ = self._sign * machine.biases
        self.n_iter_ = np.array([solution.steps for solution in solutions])
        self.primal_objective_ = np.array([solution.primal for solution in solutions])
        self.dual_objective_ = np.array([solution.dual for solution in solutions])
        self.kkt_violation_ = np.array([solution.gap for solution in solutions])
        with np.errstate(divide="ignore", invalid="ignore"):
            self.margin_ = 2 / np.sqrt([solution.squared_norm for solution in solutions])
        if (gap := self.kkt_violation_.max()) > self.tol:
            warnings.warn(
                f"The solver stopped after {self.n_iter_.max():,} steps with a gap of {gap:.3g}, "
                f"above the tolerance of {self.tol:g}. "
                "Scale the features (`detector svm scale`), or lower C (-c). "
                "To let it run on, give a larger max_iter (--max-iter).",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _check_settings(self) -> None:
        check_positive("C", self.C, infinite=True)
        check_positive("tol", self.tol)
        check_positive("cache_size", self.cache_size)
        if self.max_iter != -1:
            check_count("max_iter", self.max_iter)
        if self.decision_function_shape not in ("ovr", "ovo"):
            raise SettingsError(
                f"decision_function_shape is {self.decision_function_shape!r}; choose ovr or ovo."
            )

    def _kernel(self, points: Points, weights: np.ndarray) -> Kernel:
        gamma, width = self.gamma, points.matrix.shape[1]
        if gamma == "auto":
            gamma = 1 / width
        elif gamma == "scale":
            sums = np.asarray(points.matrix.sum(axis=1, dtype=np.float64)).ravel()
            square = np.average(points.norms, weights=weights)
            spread = square - np.average(sums, weights=weights) ** 2 / width
            gamma = float(1 / spread) if spread > 1e-14 * square else 1.0
        elif isinstance(gamma, str):
            raise SettingsError(f"gamma is {gamma!r}; give a number, 'scale' or 'auto'.")
        name = "gaussian" if self.kernel == "rbf" else self.kernel
        return Kernel(name, gamma, self.degree, self.coef0)

    def _class_weights(self, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
        given = {} if self.class_weight is None else self.class_weight
        if given == "balanced":
            share = totals.sum() / np.count_nonzero(totals)
            return np.divide(share, totals, out=np.zeros(len(totals)), where=totals > 0)
        if not isinstance(given, Mapping):
            raise SettingsError(f"class_weight is {given!r}; give a dict, 'balanced' or None.")
        labels = classes.tolist()
        for label, weight in given.items():
            check_positive(f"The weight of class {label}", weight)
            if label not in labels and not set(labels) <= set(given):
                raise SettingsError(f"class_weight names {label!r}, but the classes are {labels}.")
        return np.array([given.get(label, 1.0) for label in labels], np.float64)
