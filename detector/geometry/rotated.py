"""Rotated boxes: their corners, the upright boxes around them, and their exact overlap."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from detector.geometry.boxes import around, centres, is_rotated, sizes
from detector.runtime.compiled import helper

SQUARE = 1.25  # long side over short, under which either may be taken for the width
_UNIT_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


def angles(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 4] if is_rotated(boxes) else np.zeros(len(boxes))


def as_rotated(boxes: np.ndarray) -> np.ndarray:
    """Return boxes as (n, 5). Upright ones get an angle of 0."""
    return rotate_boxes(boxes, 0.0)


def rotate_boxes(boxes: np.ndarray, degrees: ArrayLike) -> np.ndarray:
    """Rotate each box clockwise about its centre."""
    return np.column_stack([boxes[:, :4], angles(boxes) + degrees])


def from_centres(rows: np.ndarray) -> np.ndarray:
    """Make rotated boxes from rows of `cx, cy, width, height, angle`, as users see them."""
    return rotate_boxes(around(rows[:, :2], rows[:, 2:4]), rows[:, 4])


def to_centres(boxes: np.ndarray) -> np.ndarray:
    """Return rows of `cx, cy, width, height, angle`, as users see them."""
    return np.column_stack([centres(boxes), sizes(boxes), angles(boxes)])


def rotate_box_axes(boxes: np.ndarray, quarters: ArrayLike) -> np.ndarray:
    """Describe the same rectangles with their axes rotated by `quarters` × 90°."""
    is_odd = np.reshape(quarters, (-1, 1)) % 2 == 1
    size = np.where(is_odd, sizes(boxes)[:, ::-1], sizes(boxes))
    return rotate_boxes(
        around(centres(boxes), size), wrap_angles(angles(boxes) + 90 * np.array(quarters))
    )


def wrap_angles(degrees: np.ndarray, period: np.ndarray | float = 360) -> np.ndarray:
    """Wrap angles to within half a period of 0."""
    return (degrees + period / 2) % period - period / 2


def rotation_matrices(degrees: ArrayLike) -> np.ndarray:
    """Return (n, 2, 2) matrices that map a box's own axes to the image's."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.stack([cos, -sin, sin, cos], axis=-1).reshape(-1, 2, 2)


def along_axes(boxes: np.ndarray, offsets: np.ndarray, back: bool = False) -> np.ndarray:
    """Convert an offset from each box's own axes to the image's or, with `back`, the reverse."""
    if not is_rotated(boxes):
        return offsets
    return (rotation_matrices(-boxes[:, 4] if back else boxes[:, 4]) * offsets[:, None]).sum(axis=2)


def corners(boxes: np.ndarray) -> np.ndarray:
    """Return (n, 4, 2) corners, clockwise from the top left of the box before rotation."""
    offsets = _UNIT_CORNERS * sizes(boxes)[:, None]
    return centres(boxes)[:, None] + offsets @ rotation_matrices(angles(boxes)).swapaxes(1, 2)


def enclosing_boxes(boxes: np.ndarray, roundness: float = 1.0) -> np.ndarray:
    """Return the upright box around each rectangle or, at a `roundness` of 2, its ellipse."""
    if not is_rotated(boxes):
        return boxes
    reaches = np.abs(rotation_matrices(boxes[:, 4])) * sizes(boxes)[:, None]
    return around(centres(boxes), np.linalg.norm(reaches, roundness, axis=2))


def stretch_boxes(boxes: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Return boxes as they lie in an image that is resized by `factors` along x and y.

    A rotated box would become a parallelogram. It keeps that one's long axis and area.
    """
    if not is_rotated(boxes):
        return boxes * np.tile(factors, 2)
    rows, long = np.arange(len(boxes)), sizes(boxes).argmax(axis=1)
    x, y = (rotation_matrices(boxes[:, 4])[rows, :, long] * factors).T
    along = np.hypot(x, y)[:, None]
    growth = np.where(long[:, None] == (0, 1), along, factors.prod() / along)
    turn = wrap_angles(np.degrees(np.arctan2(y, x)) - 90 * long - boxes[:, 4])
    return rotate_boxes(around(centres(boxes) * factors, sizes(boxes) * growth), boxes[:, 4] + turn)


def min_area_box(points: np.ndarray) -> np.ndarray:
    """Return the smallest rotated box around points. Of four corners, the first two are its top."""
    origin = points[0]  # OpenCV works in single precision
    centre, size, angle = cv2.minAreaRect((points - origin).astype(np.float32))
    x, y = points[1] - origin if len(points) == 4 else (1, 0)
    quarters = round((math.degrees(math.atan2(y, x)) - angle) / 90)
    (x, y), (width, height) = origin + centre, size[::-1] if quarters % 2 else size
    angle = (angle + 90 * quarters + 180) % 360 - 180
    return np.array([x - width / 2, y - height / 2, x + width / 2, y + height / 2, angle])


@helper
def intersection_area(boxes: np.ndarray, a: int, b: int) -> float:
    """Return the area that two rows share, by Green's theorem along the edges of the second."""
    reach_x, reach_y = (boxes[a, 2] - boxes[a, 0]) / 2, (boxes[a, 3] - boxes[a, 1]) / 2
    half_x, half_y = (boxes[b, 2] - boxes[b, 0]) / 2, (boxes[b, 3] - boxes[b, 1]) / 2
    dx = boxes[b, 0] + half_x - boxes[a, 0] - reach_x
    dy = boxes[b, 1] + half_y - boxes[a, 1] - reach_y
    own, between = math.radians(boxes[a, 4]), math.radians(boxes[b, 4] - boxes[a, 4])
    x, y = dx * math.cos(own) + dy * math.sin(own), dy * math.cos(own) - dx * math.sin(own)
    ux, uy = half_x * math.cos(between), half_x * math.sin(between)
    vx, vy = -half_y * math.sin(between), half_y * math.cos(between)
    area = 0.0
    for _ in range(4):
        area -= _under_edge(x - ux - vx, y - uy - vy, 2 * ux, 2 * uy, reach_x, reach_y)
        ux, uy, vx, vy = vx, vy, -ux, -uy
    return max(area, 0.0)


@helper
def _under_edge(x: float, y: float, dx: float, dy: float, reach_x: float, reach_y: float) -> float:
    """Integrate y dx along an edge, with x and y clamped to ±`reach_x` and ±`reach_y`."""
    start, stop = min(max(x, -reach_x), reach_x), min(max(x + dx, -reach_x), reach_x)
    if start == stop:
        return 0.0
    first, last = y + dy * (start - x) / dx, y + dy * (stop - x) / dx
    low, high = min(max(first, -reach_y), reach_y), min(max(last, -reach_y), reach_y)
    if abs(last - first) < 1e-9 * reach_y:
        return (stop - start) * low
    integral = low * (low - first) + (high - low) * (high + low) / 2 + high * (last - high)
    return (stop - start) * integral / (last - first)
