"""Boxes are rows of float `x1, y1, x2, y2`: zero-based, half-open, in upright source pixels.

A rotated box has a fifth value: the degrees by which it is rotated clockwise about its centre.
"""

import numpy as np
from numpy.typing import ArrayLike


def as_boxes(rows: ArrayLike = ()) -> np.ndarray:
    """Return rows of four numbers as an (n, 4) float array, also when there are none."""
    return np.asarray(rows, dtype=np.float64).reshape(-1, 4)


def sizes(boxes: np.ndarray) -> np.ndarray:
    """Return the width and height of each box."""
    return boxes[..., 2:4] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:4] + boxes[..., :2]) / 2


def around(centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Return the boxes with these centres and sizes."""
    return np.concatenate([centre - size / 2, centre + size / 2], axis=-1)


def move_boxes(boxes: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Give the boxes other centres and sizes, and keep their angles."""
    return np.concatenate([centre - size / 2, centre + size / 2, boxes[..., 4:]], axis=-1)


def is_rotated(boxes: np.ndarray) -> bool:
    return boxes.shape[-1] > 4


def clip_boxes(boxes: np.ndarray, size: ArrayLike) -> np.ndarray:
    """Clip boxes to an image of this size. Rotated boxes stay whole."""
    if is_rotated(boxes):
        return boxes
    return np.minimum(np.maximum(boxes, 0), np.concatenate([size, size], axis=-1))


def areas(boxes: np.ndarray) -> np.ndarray:
    return sizes(boxes).prod(axis=-1)
