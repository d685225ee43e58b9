"""Boxes are rows of float `x1, y1, x2, y2`: zero-based, half-open, in upright source pixels."""

import numpy as np
from numpy.typing import ArrayLike


def as_boxes(rows: ArrayLike = ()) -> np.ndarray:
    """Rows of four numbers as an (n, 4) float array, also when there are none."""
    return np.asarray(rows, dtype=np.float64).reshape(-1, 4)


def sizes(boxes: np.ndarray) -> np.ndarray:
    """Width and height of each box."""
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] + boxes[..., :2]) / 2


def around(centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The boxes with these centres and sizes."""
    return np.concatenate([centre - size / 2, centre + size / 2], axis=-1)


def areas(boxes: np.ndarray) -> np.ndarray:
    return sizes(boxes).prod(axis=-1)


def intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The area shared by every pair: (len(first), len(second))."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    extent = np.maximum(high - low, 0)
    return extent[..., 0] * extent[..., 1]


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of every pair."""
    shared = intersections(first, second)
    union = areas(first)[:, None] + areas(second) - shared
    return np.divide(shared, union, out=np.zeros(shared.shape), where=union > 0)
