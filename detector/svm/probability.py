"""Probabilities from decision values: Platt's sigmoid for a pair, and coupling for more."""

import numpy as np
from scipy.special import expit

_LEAST_PROBABILITY = 1e-7
_MAX_STEPS = 100


def fit_sigmoid(
    decisions: np.ndarray, positive: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """Fit A and B in P(positive) = 1 / (1 + exp(A·decision + B)), by maximum likelihood."""
    positives, negatives = weights[positive].sum(), weights[~positive].sum()
    # Targets short of 0 and 1 keep A finite when the decisions separate the classes.
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    spread = np.abs(decisions).max() or 1.0
    start = np.array([0.0, np.log((positives + 1) / (negatives + 1))])
    slope, offset = fit_logistic(decisions / spread, targets, weights / weights.sum(), start)
    return float(-slope / spread), -offset


def fit_logistic(
    values: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | float,
    start: np.ndarray,
    stiffness: np.ndarray | float = 1e-12,
) -> tuple[float, float]:
    """Fit the slope and offset of a logistic curve, with a Gaussian prior around `start`.

    It is Newton's method, with each step halved until it gains.
    """
    design, line = np.column_stack([values, np.ones(len(values))]), start

    def loss(line: np.ndarray) -> float:
        z, prior = design @ line, stiffness * (line - start) ** 2 / 2
        return (weights * (np.logaddexp(0, z) - targets * z)).sum() + prior.sum()

    for _ in range(_MAX_STEPS):
        chances, before = expit(design @ line), loss(line)
        gradient = (weights * (chances - targets)) @ design + stiffness * (line - start)
        hessian = (design.T * weights * chances * (1 - chances)) @ design + np.eye(2) * stiffness
        step = np.linalg.solve(hessian, gradient)
        while step @ gradient > 1e-14 * before and loss(line - step) > before:
            step /= 2
        if step @ gradient <= 1e-14 * before:
            break
        line = line - step
    return float(line[0]), float(line[1])


def couple(decisions: np.ndarray, sigmoids: np.ndarray, classes: int) -> np.ndarray:
    """Return one probability per class from the decisions of all pairs: (rows, classes).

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
