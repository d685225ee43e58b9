"""Logistic regression, by Newton-Raphson or by gradient descent."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from detector.errors import SettingsError
from detector.svm.baselines.plane import PlaneClassifier, scatter, solver_for
from detector.svm.checks import ConvergenceWarning, check_count, check_positive
from detector.svm.points import Matrix

_MEMORY = 10  # gradient steps must beat only the worst of this many recent losses
_HALVINGS = 60


@dataclass(eq=False, kw_only=True)
class LogisticRegression(PlaneClassifier):
    """Minimises Σ weight · log(1 + exp(−y(w·x + b))) + ‖w‖² / 2C.

    Newton's method takes about ten steps that each cost rows × features². Gradient descent takes
    hundreds that cost rows × features. `converged_` and `n_iter_` say how it went.

    Args:
        C: the inverse of the penalty's strength; inf leaves it out.
        solver: "newton" or "gradient".
        tol: stop when the gradient has fallen to this share of its first length.
        max_iter: the most steps.
    """

    C: float = 1.0
    solver: str = "newton"
    tol: float = 1e-6
    max_iter: int = 1000

    def predict_proba(self, X: Matrix) -> np.ndarray:
        decisions = self.decision_function(X)
        return expit(np.column_stack([-decisions, decisions]))

    def _find_plane(self, rows: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        check_positive("C", self.C, infinite=True)
        check_positive("tol", self.tol)
        check_count("max_iter", self.max_iter)
        if self.solver not in ("newton", "gradient"):
            raise SettingsError(f"solver is {self.solver!r}; choose newton or gradient.")
        rows *= signs[:, None]
        loss = _Loss(rows, weights, np.append(np.full(rows.shape[1] - 1, 1 / self.C), 0))
        gradient = loss.gradient()
        goal, rate = self.tol * np.linalg.norm(gradient), 1 / weights.sum()
        self.n_iter_ = 0
        while np.linalg.norm(gradient) > goal and self.n_iter_ < self.max_iter:
            if self.solver == "newton":
                step = loss.descend(-solver_for(loss.hessian())(gradient), gradient, memory=1)
            else:
                step = loss.descend(-rate * gradient, gradient, _MEMORY)
            previous, gradient = gradient, loss.gradient()
            self.n_iter_ += 1
            if (curvature := step @ (gradient - previous)) <= 0:
                break  # the steps have become too small for the arithmetic
            rate = step @ step / curvature  # Barzilai and Borwein's step length
        self.converged_ = bool(np.linalg.norm(gradient) <= max(goal, 1e-12 * weights.sum()))
        if not self.converged_:
            warnings.warn(
                f"Logistic regression had not converged after {self.n_iter_} steps. "
                "Scale the features, lower C or raise max_iter.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return loss.plane


class _Loss:
    """The objective at a plane that moves. Each row has been multiplied by its label."""

    def __init__(self, rows: np.ndarray, weights: np.ndarray, penalties: np.ndarray) -> None:
        self.rows, self.weights, self.penalties = rows, weights, penalties
        self.plane, self.margins = np.zeros(rows.shape[1]), np.zeros(len(rows))
        self.history = [self.value(self.plane, self.margins)]

    def value(self, plane: np.ndarray, margins: np.ndarray) -> float:
        return self.weights @ np.logaddexp(0, -margins) + self.penalties @ plane**2 / 2

    def gradient(self) -> np.ndarray:
        return self.penalties * self.plane - (self.weights * expit(-self.margins)) @ self.rows

    def hessian(self) -> np.ndarray:
        hessian = scatter(self.rows, self.weights * expit(self.margins) * expit(-self.margins))
        np.fill_diagonal(hessian, hessian.diagonal() + self.penalties)
        return hessian

    def descend(self, step: np.ndarray, gradient: np.ndarray, memory: int) -> np.ndarray:
        """Take the step, halved until it lowers the loss enough (Armijo's rule), and return it."""
        change, ceiling = self.rows @ step, max(self.history[-memory:]) * (1 + 1e-14)
        for _ in range(_HALVINGS):
            value = self.value(self.plane + step, self.margins + change)
            if value <= ceiling + 1e-4 * gradient @ step:
                self.plane, self.margins = self.plane + step, self.margins + change
                self.history.append(value)
                return step
            step, change = step / 2, change / 2
        return np.zeros(len(step))
