"""Fit the way in which a kernel sees a window: weighted by the linear stage, and projected."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import scipy.linalg

from detector.features.window import Window
from detector.model.kernel_machine import FeatureWeights, Projection, Transform
from detector.model.linear_stage import LinearStage
from detector.runtime.products import aligned, dot_products

_SPREAD = 14  # bytes to a component's standard deviation, so that few are clipped
_EDGE_COMPONENTS = 32  # of a network's map: the rest do not help to place a box
PROJECTION_ROWS = 2000  # enough to find the components


def map_gains(window: Window) -> np.ndarray:
    """Return a gain on each byte. HOG varies more than a network's map, and says less."""
    gains = np.ones(window.length, np.float32)
    for each, grid in window.grids(gains).items():
        grid *= 0.25 if window.network and each != window.network.map else 1
    return gains


def regression_gains(window: Window) -> np.ndarray:
    """Return a gain on each byte, for box regression."""
    gains = map_gains(window) * (window.mask > 0)
    if window.network:
        window.grids(gains)[window.network.map][..., _EDGE_COMPONENTS:] = 0
    return gains


def feature_weights(window: Window, linear: LinearStage) -> np.ndarray:
    """Return gains from 0 to 1, high in the cells and channels that a linear stage relies on.

    A kernel's distance treats all bytes alike, so the clutter around an object would count as much
    as its outline. Single weights are noisy, and are pooled over each cell and each channel.
    """
    gains = np.zeros(window.length)
    grids = window.grids(gains)
    for each, weights in window.grids(linear.weights.astype(float)).items():
        cells, channels = np.linalg.norm(weights, axis=2), np.linalg.norm(weights, axis=(0, 1))
        pooled = cells[..., None] * channels**0.5
        if each.normalise or not weights.any():  # a normalised patch means something only whole
            pooled = np.ones(weights.shape)
        grids[each][:] = pooled / pooled[pooled > 0].mean()  # each map keeps its share
    return gains / gains.max()


def fit_transform(
    window: Window, linears: Sequence[LinearStage], vectors: np.ndarray, components: int
) -> Transform:
    """Project onto the weighted windows' principal subspace, and each linear stage's axis."""
    each = np.array([feature_weights(window, linear) for linear in linears])
    gains = (each / each.mean(axis=1, keepdims=True)).mean(axis=0)
    gains = gains / gains.max() * map_gains(window)
    if window.length <= 2 * components:
        return FeatureWeights.rounded(gains)
    weights = np.array([linear.weights for linear in linears])
    directions = np.divide(weights, gains, out=np.zeros(weights.shape), where=gains > 0)
    return fit_projection(vectors, gains, components, directions.T)


def fit_projection(
    vectors: np.ndarray, gains: np.ndarray, components: int, directions: np.ndarray
) -> Projection:
    """Project onto the columns of `directions`, and principal components for the rest."""
    random = np.random.default_rng(0)
    sample = vectors[random.permutation(len(vectors))[:PROJECTION_ROWS]]
    mean = sample.mean(axis=0).round().astype(np.uint8)
    gains = gains.astype(np.float32)[:, None]
    columns = np.ascontiguousarray(sample.T)

    def scores(axes: np.ndarray) -> np.ndarray:
        values = _product(sample, axes * gains)
        return values - values.mean(axis=0)

    def loadings(values: np.ndarray) -> np.ndarray:
        return _product(columns, values, mean) * gains

    # Randomised PCA, with one power iteration.
    basis = loadings(random.standard_normal((len(sample), components), np.float32))
    basis = loadings(scores(scipy.linalg.lu(basis, permute_l=True, check_finite=False)[0]))
    basis = np.column_stack([directions.astype(np.float32), basis])[:, :components]
    basis = scipy.linalg.qr(basis, mode="economic", check_finite=False)[0]
    basis = basis @ _rotation(components)
    gain = _SPREAD / max(float(scores(basis).std()), 1e-6)
    axes, units = _signed_bytes(basis * gains)
    return Projection(axes, units.astype(float) * gain, mean)


@cache
def _rotation(components: int) -> np.ndarray:
    """Return a random rotation, after which the components fill their bytes alike."""
    return np.linalg.qr(np.random.default_rng(0).standard_normal((components,) * 2, np.float32))[0]


def _product(rows: np.ndarray, matrix: np.ndarray, means: np.ndarray | None = None) -> np.ndarray:
    """Return `(rows - means[:, None]) @ matrix` to two digits, five times as fast as BLAS."""
    columns, units = _signed_bytes(matrix)
    sums = dot_products(rows, columns)
    if means is not None:
        sums -= np.outer(means, columns.sum(axis=1, dtype=np.int32))
    return sums.astype(np.float32) * units


def _signed_bytes(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column as a row of int8, and the worth of its unit."""
    units = np.abs(matrix).max(axis=0).clip(1e-12) / 127
    return aligned(np.round(matrix / units).astype(np.int8).T), units
