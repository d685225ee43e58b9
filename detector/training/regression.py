"""Box regression: what it learns from, and its fit."""

import numpy as np
import scipy.linalg

from detector.geometry.boxes import centres, is_turned, moved, sizes
from detector.geometry.turned import along_axes, turned
from detector.model.box_regressor import BoxRegressor
from detector.svm.coordinate import moments

RIDGE = 0.5  # times the mean squared distance between windows


def jittered(boxes: np.ndarray, cells: np.ndarray, off: np.ndarray) -> np.ndarray:
    """Boxes of so many `cells`, moved by five numbers each. A screen is off by about 1."""
    size = sizes(boxes) * np.exp(0.17 * off[:, 2:4])
    shift = off[:, :2] * size * np.maximum(0.08, 0.56 / cells)  # about half a cell
    boxes = moved(boxes, centres(boxes) + along_axes(boxes, shift), size)
    return turned(boxes, off[:, 4] * 70 / cells.max()) if is_turned(boxes) else boxes


def fit_regressor(vectors: np.ndarray, corrections: np.ndarray, gains: np.ndarray) -> BoxRegressor:
    """Ridge regression on the bytes that have a gain, through the smaller of its two systems."""
    used = np.flatnonzero(gains)
    rows = vectors.take(used, axis=1).astype(np.float32)
    mean, usual = rows.mean(axis=0), corrections.mean(axis=0)
    rows -= mean
    rows *= gains[used]
    wanted = (corrections - usual).astype(np.float32)
    is_wide = len(rows) < rows.shape[1]
    system = rows @ rows.T if is_wide else rows.T @ rows
    system[np.diag_indices(len(system))] += RIDGE * moments(rows)[1]
    factor = scipy.linalg.cho_factor(system, overwrite_a=True, check_finite=False)
    solved = scipy.linalg.cho_solve(factor, wanted if is_wide else rows.T @ wanted)
    weights = np.zeros((len(usual), len(gains)), np.float32)
    weights[:, used] = (rows.T @ solved if is_wide else solved).T * gains[used]
    return BoxRegressor(weights, tuple((usual - weights[:, used] @ mean).tolist()))
