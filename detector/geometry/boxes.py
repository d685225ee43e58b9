"""Boxes are rows of float `x1, y1, x2, y2`: zero-based, half-open, in upright source pixels.

A turned box has a fifth value: the degrees by which that box is turned clockwise about its centre.
"""

import numpy as np
from numpy.typing import ArrayLike


def as_boxes(rows: ArrayLike = ()) -> np.ndarray:
    """Rows of four numbers as an (n, 4) float array, also when there are none."""
    return np.asarray(rows, dtype=np.float64).reshape(-1, 4)


def sizes(boxes: np.ndarray) -> np.ndarray:
    """Width and height of each box."""
    return boxes[..., 2:4] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:4] + boxes[..., :2]) / 2


def around(centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The boxes with these centres and sizes."""
    return np.concatenate([centre - size / 2, centre + size / 2], axis=-1)


def move_boxes(boxes: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The boxes with other centres and sizes, at the same angles."""
    return np.concatenate([centre - size / 2, centre + size / 2, boxes[..., 4:]], axis=-1)


def is_rotated(boxes: np.ndarray) -> bool:
    return boxes.shape[-1] > 4


def clip_boxes(boxes: np.ndarray, size: ArrayLike) -> np.ndarray:
    """Cut to an image of this size. A turned box stays whole, since its part is no rectangle."""
    if is_rotated(boxes):
        return boxes
    return np.minimum(np.maximum(boxes, 0), np.concatenate([size, size], axis=-1))


def areas(boxes: np.ndarray) -> np.ndarray:
    return sizes(boxes).prod(axis=-1)
