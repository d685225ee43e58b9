"""SMO on one block of the problem that `smo.py` states: move two coefficients at a time.

The first of a pair has the largest residual among those that can rise. The second is the one
whose fall would gain the most, judged with the curvature (Fan, Chen and Lin's second-order rule).

Compilers vectorise the maximum of integers, but not the position of the largest float. So each
candidate becomes one int32: the leading bits of its value, and then its position.
"""

import numpy as np

from detector.runtime.compiled import compiled, helper

MAX_BLOCK = 2048  # a power of two: positions take the low bits of a key
_POSITION = MAX_BLOCK - 1
_LEAST_CURVATURE = np.float32(1e-12)  # for duplicate points, and kernels that are indefinite
_ZERO = np.float32(0)
_BARRED = np.float32(np.inf)


def solve_block(
    kernel: np.ndarray,
    residuals: np.ndarray,
    beta: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    reduction: float,
    max_steps: int,
) -> int:
    """Improve `beta` in place until its gap falls to `reduction` of what it was. Counts steps."""
    top, bottom = extremes(residuals, beta, low, high)
    gap = top - bottom
    # Measured from `bottom` in units of the gap, residuals need no more than float32.
    scaled = ((residuals - (top + bottom) / 2) / gap).astype(np.float32)
    diagonal = np.diag(kernel).copy()
    no_rise = np.where(beta < high, _ZERO, _BARRED)
    no_fall = np.where(beta > low, _ZERO, _BARRED)
    bounds = low, high, no_rise, no_fall
    return _run_steps(kernel, diagonal, scaled, gap, beta, *bounds, reduction, max_steps)


@compiled
def _run_steps(
    kernel: np.ndarray,
    diagonal: np.ndarray,
    scaled: np.ndarray,
    gap: float,
    beta: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    no_rise: np.ndarray,
    no_fall: np.ndarray,
    reduction: float,
    max_steps: int,
) -> int:
    for steps in range(max_steps):
        i = _highest(scaled, no_rise)
        j, widest = _best_partner(scaled, no_fall, scaled[i], kernel[i], diagonal, diagonal[i])
        if widest < reduction or no_rise[i] or no_fall[j] or not scaled[i] > scaled[j]:
            return steps
        curvature = max(np.float64(diagonal[i]) + diagonal[j] - 2.0 * kernel[i, j], 1e-12)
        rise, fall = high[i] - beta[i], beta[j] - low[j]
        step = min(gap * (scaled[i] - scaled[j]) / curvature, rise, fall)
        beta[i] = high[i] if step == rise else beta[i] + step
        beta[j] = low[j] if step == fall else beta[j] - step
        for moved in (i, j):
            no_rise[moved] = _ZERO if beta[moved] < high[moved] else _BARRED
            no_fall[moved] = _ZERO if beta[moved] > low[moved] else _BARRED
        _update_residuals(scaled, np.float32(step / gap), kernel[i], kernel[j])
    return max_steps


@compiled
def extremes(
    residuals: np.ndarray, beta: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[float, float]:
    """Return the largest residual whose coefficient can rise, and the smallest that can fall."""
    top, bottom = -np.inf, np.inf
    for i in range(len(beta)):
        top = max(top, residuals[i] if beta[i] < high[i] else -np.inf)
        bottom = min(bottom, residuals[i] if beta[i] > low[i] else np.inf)
    return top, bottom


@helper
def _sort_key(value: np.float32, position: int) -> np.int32:
    bits = np.float32(value).view(np.int32)
    ordered = np.int32(bits ^ 0x7FFFFFFF) if bits < 0 else bits
    return np.int32((ordered & ~_POSITION) | position)


@helper
def _highest(residuals: np.ndarray, barred: np.ndarray) -> int:
    best = np.int32(-(2**31))
    for i in range(len(residuals)):
        best = max(best, _sort_key(residuals[i] - barred[i], i))
    return int(best & _POSITION)


@helper
def _best_partner(
    residuals: np.ndarray,
    barred: np.ndarray,
    top: np.float32,
    row: np.ndarray,
    diagonal: np.ndarray,
    own: np.float32,
) -> tuple[int, float]:
    """Return the position with the most to gain, and how far the lowest residual is below `top`."""
    best = widest = np.int32(0)
    for j in range(len(residuals)):
        slope = top - residuals[j] - barred[j]
        slope = slope if slope > _ZERO else _ZERO
        curvature = own + diagonal[j] - row[j] - row[j]
        curvature = curvature if curvature > _LEAST_CURVATURE else _LEAST_CURVATURE
        best = max(best, _sort_key(slope * slope / curvature, j))
        widest = max(widest, np.float32(slope).view(np.int32))
    return int(best & _POSITION), float(np.int32(widest).view(np.float32))


@helper
def _update_residuals(
    residuals: np.ndarray, step: np.float32, risen: np.ndarray, fallen: np.ndarray
) -> None:
    for i in range(len(residuals)):
        residuals[i] -= step * (risen[i] - fallen[i])
