"""A separating plane by linear programming, in Bennett and Mangasarian's form.

With a row aᵢ = yᵢ(xᵢ, 1) for each example and z = (w, b), the program and its dual are

    minimise  c·ξ  subject to  Az + ξ − s = 1  and  ξ, s ≥ 0
    maximise  Σu   subject to  A'u = 0,  u + v = c  and  u, v ≥ 0.

The optimum is zero exactly when a plane separates the classes. The unit margin rules out w = 0
then; otherwise the costs c do, by adding up to one in each class.

The matrix is dense, which general LP codes handle poorly. An interior-point method (Mehrotra's)
needs only one features × features system for each of its few dozen steps.
"""

import warnings
from dataclasses import dataclass

import numpy as np

from detector.svm.baselines.plane import PlaneClassifier, scatter, solver_for
from detector.svm.checks import ConvergenceWarning, NotSeparableError

_TOLERANCE = 1e-8
_MAX_STEPS = 200
_INSIDE = 0.99  # how far a step goes towards the boundary


@dataclass(eq=False, kw_only=True)
class LinearProgram(PlaneClassifier):
    """Finds some plane with y(w·x + b) ≥ 1 for every example, or says that there is none.

    With `soft=True` it then gives the plane of least violation: `violation_`, the sum over both
    classes of the mean of max(0, 1 − y(w·x + b)). `separable_` says which it was.

    A step costs rows × features²: about a second for 10,000 × 2,500 on two cores. Separable data
    takes about 10 steps, and other data 20 to 40.

    Args:
        soft: accept inseparable classes, which otherwise raise NotSeparableError.
    """

    soft: bool = False

    def _find_plane(self, rows: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        rows *= signs[:, None]
        costs = weights / np.where(signs > 0, weights[signs > 0].sum(), weights[signs < 0].sum())
        path = _CentralPath(rows, costs)
        self.n_iter_ = 0
        while (margins := rows @ path.plane).min() <= _TOLERANCE and not path.has_ended():
            if self.n_iter_ == _MAX_STEPS:
                message = f"The linear program was not solved in {_MAX_STEPS} steps."
                warnings.warn(message, ConvergenceWarning, stacklevel=3)
                break
            path.advance()
            self.n_iter_ += 1
        self.separable_ = bool(margins.min() > _TOLERANCE)
        if self.separable_:
            self.violation_ = 0.0
            return path.plane / margins.min()
        if not self.soft:
            raise NotSeparableError(
                "No plane separates the classes. LinearProgram(soft=True) gives the closest."
            )
        self.violation_ = float(costs @ np.maximum(1 - margins, 0))
        return path.plane if self.violation_ < 2 - 1e-6 else _shallow_plane(rows)


def _shallow_plane(rows: np.ndarray) -> np.ndarray:
    """Return a plane that stays within ±1: where the class means coincide, that is optimal."""
    plane, reach = np.zeros(rows.shape[1]), np.abs(rows[:, :-1]).max(axis=0)
    plane[reach.argmax()] = 1 / (reach.max() or 1)
    return plane


class _CentralPath:
    """Follows the points at which every product us and vξ is the same, as that falls to zero."""

    def __init__(self, rows: np.ndarray, costs: np.ndarray) -> None:
        self.rows, self.plane = rows, np.zeros(rows.shape[1])
        self.slacks = np.stack([np.ones(len(rows)), np.full(len(rows), 2.0)])  # s and ξ
        self.prices = np.stack([costs, costs]) / 2  # u and v

    def has_ended(self) -> bool:
        return np.sum(self.slacks * self.prices) < _TOLERANCE

    def advance(self) -> None:
        slacks, prices = self.slacks, self.prices
        stiffness = 1 / (slacks / prices).sum(axis=0)
        solve = solver_for(scatter(self.rows, stiffness))

        def newton(wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """Return the changes in z, slacks and prices that alter the products by `wanted`."""
            pull = wanted[0] / prices[0] - wanted[1] / prices[1]
            d_plane = solve((stiffness * pull + prices[0]) @ self.rows)
            d_prices = np.outer([1, -1], stiffness * (pull - self.rows @ d_plane))
            return d_plane, (wanted - slacks * d_prices) / prices, d_prices

        # A trial step straight at zero shows how far to aim, and the error of linearising.
        products = slacks * prices
        _, d_slacks, d_prices = newton(-products)
        reached = (slacks + _step_limit(slacks, d_slacks) * d_slacks) * (
            prices + _step_limit(prices, d_prices) * d_prices
        )
        aim = reached.mean() ** 3 / products.mean() ** 2
        d_plane, d_slacks, d_prices = newton(aim - products - d_slacks * d_prices)
        length = _INSIDE * _step_limit(slacks, d_slacks)
        self.plane = self.plane + length * d_plane
        self.slacks = slacks + length * d_slacks
        self.prices = prices + _INSIDE * _step_limit(prices, d_prices) * d_prices


def _step_limit(values: np.ndarray, changes: np.ndarray) -> float:
    """Return the largest share of `changes`, up to all, that leaves `values` non-negative."""
    return 1 / max(1.0, (-changes / values).max())
