"""Box regression: what it learns from, and its fit."""

import numpy as np
import scipy.linalg

from detector.geometry.boxes import centres, is_rotated, move_boxes, sizes
from detector.geometry.rotated import along_axes, rotate_boxes
from detector.model.box_regressor import BoxRegressor
from detector.model.kernel_machine import FeatureWeights
from detector.model.plane import weighted_sums
from detector.runtime.products import dot_products, padded
from detector.svm.coordinate import moments
from detector.svm.points import spans

RIDGE = 0.5  # times the mean squared distance between windows


def jitter_boxes(boxes: np.ndarray, cells: np.ndarray, off: np.ndarray) -> np.ndarray:
    """Move boxes of so many `cells` by five numbers each. A proposal is off by about 1."""
    size = sizes(boxes) * np.exp(0.17 * off[:, 2:4])
    shift = off[:, :2] * size * np.maximum(0.08, 0.56 / cells)  # about half a cell
    boxes = move_boxes(boxes, centres(boxes) + along_axes(boxes, shift), size)
    return rotate_boxes(boxes, off[:, 4] * 70 / cells.max()) if is_rotated(boxes) else boxes


def fit_regressor(
    vectors: np.ndarray, corrections: np.ndarray, gains: np.ndarray, ridge: float = RIDGE
) -> BoxRegressor:
    """Fit ridge regression on bytes with gains of 0 to 1, by the smaller of its two systems."""
    used, usual = np.flatnonzero(gains), corrections.mean(axis=0)
    weighted = FeatureWeights.rounded(gains).apply(vectors).take(used, axis=1)
    mean, wanted = weighted.mean(axis=0), (corrections - usual).astype(np.float32)
    columns, is_wide = np.ascontiguousarray(weighted.T), len(weighted) < len(used)
    system = _centred_gram(weighted) if is_wide else _scatter(columns, mean)
    system[np.diag_indices(len(system))] += ridge * moments(weighted)[1]
    factor = scipy.linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)

    def correlate(values: np.ndarray) -> np.ndarray:
        sums = weighted_sums(columns, np.ascontiguousarray(values.T, np.float32))
        return sums - np.outer(mean, values.sum(axis=0))

    solved = scipy.linalg.cho_solve(factor, wanted if is_wide else correlate(wanted).astype("f"))
    fitted = (correlate(solved) if is_wide else solved).T
    weights = np.zeros((len(usual), len(gains)), np.float32)
    weights[:, used] = fitted * gains[used]
    return BoxRegressor(weights, tuple((usual - fitted @ mean).tolist()))


def _scatter(columns: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return the centred columns' products."""
    scatter, count = np.empty((len(columns), len(columns)), np.float32), columns.shape[1]
    columns = np.pad(columns, ((0, 0), (0, padded(count) - count)))
    for part in spans(len(columns), 512):
        scatter[part] = dot_products(columns[part], columns) - count * np.outer(mean[part], mean)
    return scatter


def _centred_gram(rows: np.ndarray) -> np.ndarray:
    """Return the centred rows' products. Bytes multiply exactly and quickly, so centre after."""
    gram = dot_products(rows, rows).astype(float)  # float32 would lose nearly equal rows' spread
    gram -= gram.mean(axis=1, keepdims=True)
    gram -= gram.mean(axis=0)
    return gram.astype(np.float32)
