"""Between boxes and what the network says of their sides: top, right, bottom and left."""

import numpy as np

from detector.geometry.boxes import centres, is_rotated, move_boxes, sizes
from detector.geometry.rotated import along_axes, angles


def side_targets(boxes: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the shifts and slopes, in shares of each box, that lay its sides on the true one's."""
    offsets = along_axes(boxes, centres(truth) - centres(boxes), back=True) / sizes(boxes)
    slack = (1 - sizes(truth) / sizes(boxes)) / 2
    (left, top), (right, bottom) = (slack + offsets).T, (slack - offsets).T
    turns = np.radians(angles(truth) - angles(boxes))
    return np.column_stack([top, right, bottom, left]), turns[:, None] * _levers(boxes)


def move_sides(boxes: np.ndarray, shifts: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Apply what `side_targets` gives. Only a rotated box turns."""
    near, far, size = shifts[:, [3, 0]], shifts[:, [1, 2]], sizes(boxes)
    centre = centres(boxes) + along_axes(boxes, (near - far) / 2 * size)
    moved, levers = move_boxes(boxes, centre, size * (1 - near - far)), _levers(boxes)
    if is_rotated(boxes):  # by least squares, so the long sides decide
        moved[:, 4] += np.degrees((slopes * levers).sum(axis=1) / (levers**2).sum(axis=1))
    return moved


def _levers(boxes: np.ndarray) -> np.ndarray:
    """Return each side's slope, in shares of the box, for a turn of one radian."""
    return np.divide(*sizes(boxes).T)[:, None] ** [1, -1, 1, -1]
