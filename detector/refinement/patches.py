"""What the box refiner sees: a grid of cells over a box and a margin around it."""

from dataclasses import dataclass

import cv2
import numpy as np

from detector.columns import Columns
from detector.features.deep import Network
from detector.features.pyramid import Places, Pyramid
from detector.geometry.boxes import centres, sizes
from detector.geometry.rotated import angles, rotation_matrices

GRID, MARGIN = 24, 4  # cells
CHANNELS = 16  # from the pixels, and as many more from a network's map
_COARSE = GRID // 2  # cells of a patch of the map, which has less detail than the pixels
_STEPS = np.arange(GRID, dtype=np.float32) - (GRID - 1) / 2
_REACH = np.maximum.outer(np.abs(_STEPS), np.abs(_STEPS)).ravel() / (GRID / 2 - MARGIN)
# The weights of two means over the cells: in the middle of the box, and around it.
_REGIONS = np.array([each / each.sum() for each in (_REACH < 0.65, _REACH > 1.2)], np.float32).T
_COARSE_REGIONS = _REGIONS.reshape(_COARSE, 2, _COARSE, 2, 2).sum(axis=(1, 3)).reshape(-1, 2)
_ENLARGE = cv2.resize(np.eye(_COARSE, dtype=np.float32), (_COARSE, GRID))
_OPPONENT = np.array([[1, 1, 1], [2, -2, 0], [1, 1, -2]], np.float32) / 3
_BINS = 6  # along each axis of the colour histograms


@dataclass(frozen=True, eq=False)
class Patches(Columns):
    """Bytes that are cut around boxes, from which the network's input is made."""

    pixels: np.ndarray  # (n, GRID + 1, GRID + 1, 3), at the corners of the cells
    inside: np.ndarray  # (n, GRID, GRID): whether a cell lies in the image
    deep: np.ndarray  # (n, coarse rows, coarse columns, CHANNELS or 0), signed
    sizes: np.ndarray  # the log of each box's size


def cut_patches(pyramid: Pyramid, network: Network | None, boxes: np.ndarray) -> Patches:
    """Sample the image around each box, in the box's own frame."""
    axes = rotation_matrices(angles(boxes)) * sizes(boxes)[:, None] / (GRID - 2 * MARGIN)
    places = Places(centres(boxes), axes, (GRID, GRID))
    pixels = pyramid.colour.patches(places._replace(shape=(GRID + 1, GRID + 1)))
    pixels = pixels if pixels.ndim == 4 else np.stack([pixels] * 3, axis=-1)
    across, down = (axes[:, :, k, None, None] for k in range(2))
    points = centres(boxes)[..., None, None] + across * _STEPS + down * _STEPS[:, None]
    inside = ((points >= 0) & (points <= np.reshape(pyramid.size, (2, 1, 1)))).all(axis=1)
    deep = np.empty((len(boxes), _COARSE, _COARSE, 0), np.int8)
    if network:
        coarse = Places(places.centres, 2 * axes, (_COARSE, _COARSE))
        deep = _describe_map(network.cells(pyramid).patches(coarse))
    return Patches(pixels, inside, deep, np.log(sizes(boxes)).mean(axis=1))


def make_inputs(patches: Patches) -> np.ndarray:
    """Return the network's input: float32 (n, GRID, GRID, channels), of about unit size."""
    count = len(patches)
    corners = _OPPONENT @ patches.pixels.reshape(count, -1, 3).swapaxes(1, 2).astype(np.float32)
    corners = corners.reshape(count, 3, GRID + 1, GRID + 1)
    rows, steps = corners[..., 1:] + corners[..., :-1], corners[..., 1:] - corners[..., :-1]
    colours, dx, dy = (
        each.reshape(count, 3, -1)
        for each in (
            (rows[:, :, 1:] + rows[:, :, :-1]) / 4,
            steps[:, :, 1:] + steps[:, :, :-1],
            rows[:, :, 1:] - rows[:, :, :-1],
        )
    )
    out = np.empty((count, CHANNELS, GRID**2), np.float32)
    out[:, 0], out[:, 1] = np.sqrt((dx * dx).sum(axis=1)), np.sqrt((dy * dy).sum(axis=1))
    out[:, 2] = (dx * dy).sum(axis=1) / (out[:, 0] + out[:, 1] + 1)
    out[:, :3] /= out[:, :2].mean(axis=(1, 2), keepdims=True) + 2
    out[:, :2] = 2 * np.sqrt(out[:, :2]) - 1.6
    centred = colours - colours.mean(axis=2, keepdims=True)
    variances = (centred * centred).mean(axis=2, keepdims=True)
    out[:, 3:6] = standard = centred / np.sqrt(
        variances + variances.mean(axis=1, keepdims=True) / 2 + 4
    )
    out[:, 6:9] = (colours - np.array([[128], [0], [0]], np.float32)) / 64
    out[:, 9], out[:, 10] = _contrast(standard, _REGIONS)
    out[:, 11] = _likelihood_ratios(standard)
    out[:, 12], out[:, 13] = 2.0 * ~patches.inside.reshape(count, -1), _REACH - 1
    out[:, 14] = (patches.sizes[:, None] - 4) / 2
    out[:, 15] = np.sqrt(((standard - standard @ _REGIONS[:, 1:]) ** 2).sum(axis=1)) - 1
    inputs = np.empty((count, GRID, GRID, CHANNELS + patches.deep.shape[-1]), np.float32)
    inputs[..., :CHANNELS] = out.swapaxes(1, 2).reshape(count, GRID, GRID, CHANNELS)
    if patches.deep.size:
        wide = (_ENLARGE / 32) @ patches.deep.astype(np.float32)
        tall = _ENLARGE @ wide.reshape(count, _COARSE, -1)
        inputs[..., CHANNELS:] = tall.reshape(count, GRID, GRID, CHANNELS)
    return inputs


def _contrast(values: np.ndarray, regions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's place from the margin's mean (−1) to the middle's (1), and its distance
    from the middle's. `values` are (n, channels, cells).
    """
    middle, around = np.split(values @ regions, 2, axis=2)
    axis, offsets = (middle - around).swapaxes(1, 2), values - middle
    along = (axis @ offsets)[:, 0] / ((axis * axis).sum(axis=2) + 0.1)
    distances = np.sqrt(np.einsum("nck,nck->nk", offsets, offsets))
    return (2 * along + 1).clip(-3, 3), 2 * distances / (
        distances.mean(axis=1, keepdims=True) + 0.01
    ) - 2


def _likelihood_ratios(colours: np.ndarray) -> np.ndarray:
    """Return, from −1 to 1, how much commoner each cell's colour is in the middle than around."""
    count, bins = len(colours), (colours * 1.5 + _BINS / 2).clip(0, _BINS - 1).astype(np.int32)
    bins = ((np.arange(count)[:, None] * _BINS + bins[:, 0]) * _BINS + bins[:, 1]) * _BINS + bins[
        :, 2
    ]
    middle, around = (np.bincount(bins.ravel(), np.tile(each, count)) for each in _REGIONS.T)
    return ((middle - around) / (middle + around + 0.01))[bins]


def _describe_map(cells: np.ndarray) -> np.ndarray:
    """Reduce a pooled map to its contrast and its first components, as signed bytes."""
    values = (cells.reshape(len(cells), _COARSE**2, -1).swapaxes(1, 2) - np.float32(64)) / 16
    contrast = np.stack(_contrast(values, _COARSE_REGIONS), axis=1)
    channels = np.concatenate([contrast, values[:, : CHANNELS - 2]], axis=1).swapaxes(1, 2)
    return (32 * channels).clip(-127, 127).astype(np.int8).reshape(*cells.shape[:3], CHANNELS)
