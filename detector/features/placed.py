"""Windows placed freely on an image, off the scanner's grid: for examples and for crops."""

import cv2
import numpy as np

from detector.features.level import Level, describe
from detector.features.pyramid import Octaves, Pyramid
from detector.features.window import Window
from detector.geometry.boxes import around, centres, sizes
from detector.runtime.products import aligned_zeros

_CONTEXT = 2  # cells above and below each window of a stack, so that none sees its neighbour
_STACK = 64  # windows described at once


def fitted_boxes(window: Window, boxes: np.ndarray) -> np.ndarray:
    """Boxes of the same centre and area, in the shape of the window's object."""
    pitch = np.sqrt(sizes(boxes).prod(axis=1) / window.object_size.prod())
    return around(centres(boxes), pitch[:, None] * window.object_size)


def place(
    pyramid: Pyramid,
    window: Window,
    boxes: np.ndarray,
    turns: np.ndarray | None = None,
    *,
    crop: bool = False,
) -> np.ndarray:
    """The vectors of windows whose objects fill `boxes`.

    `turns` are 2×2 matrices that rotate or mirror each window about its centre. A `crop` is
    continued by reflection: repeating its edge would draw streaks that give every crop away.
    """
    axes = np.eye(2) * (sizes(boxes) / window.object_size)[:, None, :]
    if turns is not None:
        axes = turns @ axes
    edge = cv2.BORDER_REFLECT_101 if crop else cv2.BORDER_REPLICATE
    vectors = aligned_zeros((len(boxes), window.length))
    for first in range(0, len(boxes), _STACK):
        part = slice(first, first + _STACK)
        _describe_stack(pyramid, window, centres(boxes[part]), axes[part], edge, vectors[part])
    return vectors


def _describe_stack(
    pyramid: Pyramid,
    window: Window,
    middles: np.ndarray,
    axes: np.ndarray,
    edge: int,
    out: np.ndarray,
) -> None:
    """Stack the patches into one tall level, and cut from it as the scanner would."""
    stride = window.rows + 2 * _CONTEXT

    def sample(image: Octaves, density: int, spare: int) -> np.ndarray:
        height, width = stride * density, window.columns * density + 2 * spare
        patches = [
            image.patch(middle, steps / density, height, width, edge)
            for middle, steps in zip(middles, axes, strict=True)
        ]
        trim = _CONTEXT * density - spare
        return np.concatenate(patches)[trim : len(patches) * height - trim]

    shape = (len(out) * stride - 2 * _CONTEXT, window.columns)
    level = Level(*describe(pyramid, sample, window.features, window.cell, shape))
    window.cut(level, np.arange(len(out))[:, None] * (stride, 0), out)
