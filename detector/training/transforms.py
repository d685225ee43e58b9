"""Fit the way in which a kernel sees a window: weighted by the screen, and projected."""

import numpy as np
import scipy.linalg

from detector.features.window import Window
from detector.model.kernel_machine import FULL_WEIGHT, FeatureWeights, Projection
from detector.model.screen import Screen
from detector.runtime.products import aligned

_SPREAD = 14  # bytes to a component's standard deviation, so that few are clipped
_PROJECTION_ROWS = 2000  # enough to find the components


def map_gains(window: Window) -> np.ndarray:
    """A gain on each byte. HOG varies more than a network's map, and says less."""
    gains = np.ones(window.length, np.float32)
    for each, grid in window.grids(gains).items():
        grid *= 0.25 if window.network and each != window.network.map else 1
    return gains


def feature_weights(window: Window, screen: Screen) -> np.ndarray:
    """From 0 to 1, and high in the cells and channels that the screen relies on.

    A kernel's distance treats all bytes alike, so the clutter around an object would count as much
    as its outline. Single weights are noisy, and are pooled over each cell and each channel.
    """
    gains = np.zeros(window.length)
    grids = window.grids(gains)
    for each, weights in window.grids(screen.weights.astype(float)).items():
        cells, channels = np.linalg.norm(weights, axis=2), np.linalg.norm(weights, axis=(0, 1))
        pooled = cells[..., None] * channels**0.5
        if each.normalise or not weights.any():  # a normalised patch means something only whole
            pooled = np.ones(weights.shape)
        grids[each][:] = pooled / pooled[pooled > 0].mean()  # each map keeps its share
    return gains / gains.max()


def fit_transform(
    window: Window, screen: Screen, vectors: np.ndarray, components: int
) -> FeatureWeights | Projection:
    """The weighted windows' principal subspace, with the screen's own direction."""
    gains = feature_weights(window, screen) * map_gains(window)
    if window.length <= 2 * components:
        return FeatureWeights(np.round(FULL_WEIGHT * gains).astype(np.uint8))
    direction = np.divide(screen.weights, gains, out=np.zeros(len(gains)), where=gains > 0)
    return fit_projection(vectors, gains, components, direction[:, None])


def fit_projection(
    vectors: np.ndarray, gains: np.ndarray, components: int, directions: np.ndarray
) -> Projection:
    """Onto the columns of `directions`, and principal components for the rest."""
    random = np.random.default_rng(0)
    sample = vectors[random.permutation(len(vectors))[:_PROJECTION_ROWS]]
    mean = sample.mean(axis=0).round().astype(np.uint8)
    rows = (sample - mean.astype(np.float32)) * gains.astype(np.float32)
    # Randomised PCA, with one power iteration.
    basis = rows.T @ random.standard_normal((len(rows), components), np.float32)
    basis = rows.T @ (rows @ scipy.linalg.lu(basis, permute_l=True, check_finite=False)[0])
    basis = np.column_stack([directions.astype(np.float32), basis])[:, :components]
    basis = scipy.linalg.qr(basis, mode="economic", check_finite=False)[0]
    # Turned at random, the components have about the same spread, and so fill their bytes alike.
    basis = basis @ np.linalg.qr(random.standard_normal((components,) * 2, np.float32))[0]
    gain = _SPREAD / max(float((rows[:500] @ basis).std()), 1e-6)
    axes = basis.T * gains
    units = np.abs(axes).max(axis=1).clip(1e-12) / 127
    return Projection(aligned(np.round(axes / units[:, None]).astype(np.int8)), units * gain, mean)
