"""RoI warping: the feature vector of any box, off the grid on which windows slide."""

import cv2
import numpy as np

from detector.features.level import Level, extract
from detector.features.pyramid import PatchSource, Places, Pyramid
from detector.features.window import Window
from detector.geometry.boxes import centres, is_rotated, move_boxes, sizes
from detector.geometry.rotated import rotation_matrices
from detector.runtime.products import aligned_zeros

_CONTEXT = 2  # cells above and below each window of a stack, so that none sees its neighbour
_STACK = 64  # windows described at once


def fit_boxes(window: Window, boxes: np.ndarray) -> np.ndarray:
    """Return boxes of the same centre and area, in the shape of the window's object."""
    stride = np.sqrt(sizes(boxes).prod(axis=1) / window.object_size.prod())
    return move_boxes(boxes, centres(boxes), stride[:, None] * window.object_size)


def warp_windows(
    pyramid: Pyramid,
    window: Window,
    boxes: np.ndarray,
    transforms: np.ndarray | None = None,
    blurs: np.ndarray | None = None,
    *,
    is_crop: bool = False,
) -> np.ndarray:
    """Return the vectors of windows whose objects fill `boxes`.

    `transforms` are 2×2 matrices that rotate or mirror each window about its centre. `blurs`
    lower its resolution, by up to that factor. A crop is continued by reflection: repeating its
    edge would draw streaks that give every crop away.
    """
    axes = np.eye(2) * (sizes(boxes) / window.object_size)[:, None, :]
    if transforms is not None:
        axes = transforms @ axes
    if is_rotated(boxes):
        axes = rotation_matrices(boxes[:, 4]) @ axes
    middles, blurs = centres(boxes), np.ones(len(boxes)) if blurs is None else blurs
    edge = cv2.BORDER_REFLECT_101 if is_crop else cv2.BORDER_REPLICATE
    vectors = aligned_zeros((len(boxes), window.length))
    for first in range(0, len(boxes), _STACK):
        part = slice(first, first + _STACK)
        places = Places(middles[part], axes[part], (window.rows, window.columns), blurs[part], edge)
        _describe_stack(pyramid, window, places, vectors[part])
    return vectors


def _describe_stack(pyramid: Pyramid, window: Window, places: Places, out: np.ndarray) -> None:
    """Stack the patches into one tall level, and cut from it as the scanner would."""
    period = window.rows + 2 * _CONTEXT

    def sample(image: PatchSource, density: int, spare: int) -> np.ndarray:
        if (density, spare) == (1, 0):  # whole cells, which need no context
            patches = np.zeros(
                (len(out), period, *(own := image.patches(places)).shape[2:]), np.uint8
            )
            patches[:, _CONTEXT:-_CONTEXT] = own
        else:
            shape = period * density, window.columns * density + 2 * spare
            patches = image.patches(places._replace(axes=places.axes / density, shape=shape))
        stack, trim = patches.reshape(-1, *patches.shape[2:]), _CONTEXT * density - spare
        return stack[trim : len(stack) - trim]

    shape = (len(out) * period - 2 * _CONTEXT, window.columns)
    level = Level(extract(pyramid, sample, window.extractors, window.cell, shape))
    window.cut(level, np.arange(len(out))[:, None] * (period, 0), out)
