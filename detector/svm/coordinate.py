"""A linear SVM on bytes, by coordinate descent in the dual (Hsieh and others, 2008).

    minimise  ½‖w‖² + ½b² + Σ max(0, 1 − y (w·z + b)),   z = (x − mean) / spread

It keeps w itself and needs no kernel rows, so it is quick to fit the linear stage many times.
"""

import numpy as np

from detector.runtime.compiled import compiled, compiled_sums

_TOLERANCE = 0.05  # in units of the margin
_MAX_PASSES = 200


def moments(rows: np.ndarray) -> tuple[np.ndarray, float]:
    """Estimate the mean row, and the mean squared distance between rows (at least 1)."""
    sample = rows[:: max(1, len(rows) // 500)].astype(np.float32)
    return sample.mean(axis=0), max(2 * float(sample.var(axis=0).sum()), 1.0)


def fit_plane(
    rows: np.ndarray, signs: np.ndarray, tolerance: float = _TOLERANCE
) -> tuple[np.ndarray, float]:
    """Fit weights and a bias for the raw rows. `spread` is their root mean squared distance."""
    mean, squared_spread = moments(rows)
    scale = 1 / squared_spread
    _squared_distances(rows, mean, distances := np.empty(len(rows)))
    curvatures = distances * scale + 1
    weights, bias, alphas = np.zeros(rows.shape[1], np.float32), 0.0, np.zeros(len(rows))
    random, active = np.random.default_rng(0), np.arange(len(rows))
    for _ in range(_MAX_PASSES):
        order, slopes = random.permutation(active), np.empty(len(active))
        bias = _sweep(rows, mean, scale, signs, curvatures, order, alphas, weights, bias, slopes)
        # How firmly each multiplier is pressed against a bound; below zero it wants to move.
        at = alphas[order]
        held = np.where(at <= 0, slopes, np.where(at >= 1, -slopes, -np.abs(slopes)))
        violation = -held.min()
        if violation > tolerance:
            active = order[held < violation / 2]
        elif len(active) < len(rows):
            active = np.arange(len(rows))
        else:
            break
    return weights, bias - float(weights.astype(np.float64) @ mean)


@compiled
def _sweep(
    rows: np.ndarray,
    mean: np.ndarray,
    scale: float,
    signs: np.ndarray,
    curvatures: np.ndarray,
    order: np.ndarray,
    alphas: np.ndarray,
    weights: np.ndarray,
    bias: float,
    slopes: np.ndarray,
) -> float:
    """Move each multiplier in turn to its best value, and note its slope. Returns the bias."""
    for at in range(len(order)):
        i = order[at]
        slopes[at] = signs[i] * (_centred_dot(rows, i, mean, weights) + bias) - 1
        alpha = min(max(alphas[i] - slopes[at] / curvatures[i], 0.0), 1.0)
        if alpha != alphas[i]:
            step = (alpha - alphas[i]) * signs[i]
            alphas[i], bias, gain = alpha, bias + step, np.float32(step * scale)
            for k in range(len(weights)):
                weights[k] += gain * (np.float32(rows[i, k]) - mean[k])
    return bias


@compiled_sums
def _centred_dot(rows: np.ndarray, i: int, mean: np.ndarray, weights: np.ndarray) -> float:
    total = np.float32(0)
    for k in range(len(weights)):
        total += (np.float32(rows[i, k]) - mean[k]) * weights[k]
    return np.float64(total)


@compiled_sums
def _squared_distances(rows: np.ndarray, mean: np.ndarray, distances: np.ndarray) -> None:
    for i in range(len(rows)):
        total = np.float32(0)
        for k in range(len(mean)):
            difference = np.float32(rows[i, k]) - mean[k]
            total += difference * difference
        distances[i] = total
