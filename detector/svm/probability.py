"""Probabilities from decision values: Platt's sigmoid for a pair, and coupling for more."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

_LEAST_PROBABILITY = 1e-7


def fit_sigmoid(
    decisions: np.ndarray, positive: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """A and B in P(positive) = 1 / (1 + exp(A·decision + B)), by maximum likelihood."""
    positives, negatives = weights[positive].sum(), weights[~positive].sum()
    # Targets short of 0 and 1 keep A finite when the decisions separate the classes.
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    spread = np.abs(decisions).max() or 1.0
    design = np.column_stack([decisions / spread, np.ones(len(decisions))])
    shares = weights / weights.sum()

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        z = design @ line
        value = shares @ (np.logaddexp(0, z) - (1 - targets) * z)
        return value, (shares * (targets - expit(-z))) @ design

    start = [0.0, np.log((negatives + 1) / (positives + 1))]
    slope, offset = minimize(loss, start, jac=True, method="BFGS", tol=1e-10).x
    return float(slope / spread), float(offset)


def couple(decisions: np.ndarray, sigmoids: np.ndarray, classes: int) -> np.ndarray:
    """One probability per class from the decisions of all pairs: (rows, classes).

    With r[i, j] = P(i | i or j), it minimises Σ (r[j, i] p[i] − r[i, j] p[j])² subject to Σp = 1
    (the second method of Wu, Lin and Weng), which is a small linear system for each row.
    """
    with np.errstate(over="ignore"):
        wins = expit(-(decisions * sigmoids[:, 0] + sigmoids[:, 1]))
    wins = wins.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    if classes == 2:
        return np.column_stack([wins, 1 - wins])
    first, second = np.triu_indices(classes, 1)
    r = np.zeros((len(wins), classes, classes))
    r[:, first, second], r[:, second, first] = wins, 1 - wins
    system = np.ones((len(wins), classes + 1, classes + 1))
    system[:, :-1, :-1] = -r * r.transpose(0, 2, 1)
    system[:, range(classes), range(classes)] = (r**2).sum(axis=1)
    system[:, -1, -1] = 0
    return np.linalg.solve(system, np.eye(classes + 1)[-1])[:, :-1].clip(0, 1)
