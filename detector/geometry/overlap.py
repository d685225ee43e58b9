"""Overlaps among many boxes, upright or rotated, without a matrix of every pair."""

from typing import NamedTuple

import numpy as np

from detector.geometry.boxes import is_rotated
from detector.geometry.rotated import as_rotated, enclosing_boxes, intersection_area
from detector.runtime.compiled import compiled, helper


class Pairs(NamedTuple):
    """The pairs that overlap, in the order of their first boxes."""

    first: np.ndarray
    second: np.ndarray
    iou: np.ndarray
    inside: np.ndarray  # the share of the first that lies inside the second

    def largest(self, values: np.ndarray, count: int) -> np.ndarray:
        """Return the largest of `values` for each of the `count` first boxes, or 0."""
        most = np.zeros(count)
        np.maximum.at(most, self.first, values)
        return most


def find_overlaps(boxes: np.ndarray, others: np.ndarray) -> Pairs:
    """Find the pairs of a box and another that intersect."""
    exact = None
    if is_rotated(boxes) or is_rotated(others):
        exact = np.concatenate([as_rotated(boxes), as_rotated(others)])
        boxes, others = enclosing_boxes(boxes), enclosing_boxes(others)
    order = np.argsort(others[:, 1], kind="stable")
    tallest = float((others[:, 3] - others[:, 1]).max(initial=0))
    starts = np.searchsorted(others[order, 1], boxes[:, 1] - tallest)
    both, room = np.concatenate([boxes, others], dtype=float), 2 * len(boxes)
    while True:  # twice at most
        indices, shares = np.empty((room, 2), np.int64), np.empty((room, 2))
        if (count := _list_pairs(both, exact, order, starts, indices, shares)) <= room:
            return Pairs(*indices[:count].T, *shares[:count].T)
        room = count


def iou(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the matrix of every pair's intersection over union. It suits few boxes."""
    pairs, matrix = find_overlaps(boxes, others), np.zeros((len(boxes), len(others)))
    matrix[pairs.first, pairs.second] = pairs.iou
    return matrix


def best_iou(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return each box's largest IoU with any of the others."""
    pairs = find_overlaps(boxes, others)
    return pairs.largest(pairs.iou, len(boxes))


def best_ioa(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return each box's largest intersection with any of the others, over its own area."""
    pairs = find_overlaps(boxes, others)
    return pairs.largest(pairs.inside, len(boxes))


@compiled
def _list_pairs(
    both: np.ndarray,
    exact: np.ndarray | None,
    order: np.ndarray,
    starts: np.ndarray,
    indices: np.ndarray,
    shares: np.ndarray,
) -> int:
    """Count the pairs, and write as many as there is room for."""
    count, total = len(starts), 0
    for box in range(count):
        for other in order[starts[box] :]:
            if both[count + other, 1] >= both[box, 3]:
                break
            iou, inside, _ = overlap(both, exact, box, count + other)
            if iou > 0 and total < len(indices):
                indices[total, 0], indices[total, 1] = box, other
                shares[total, 0], shares[total, 1] = iou, inside
            total += iou > 0
    return total


@helper
def overlap(
    boxes: np.ndarray, exact: np.ndarray | None, a: int, b: int
) -> tuple[float, float, float]:
    """Return the intersection of two rows over their union, over the first, and over the second.

    `exact` has the rotated boxes that `boxes` enclose. Without it, their code is not compiled.
    """
    width = min(boxes[a, 2], boxes[b, 2]) - max(boxes[a, 0], boxes[b, 0])
    height = min(boxes[a, 3], boxes[b, 3]) - max(boxes[a, 1], boxes[b, 1])
    if width <= 0 or height <= 0:
        return 0.0, 0.0, 0.0
    shared = width * height
    if exact is not None:
        shared, boxes = intersection_area(exact, a, b), exact
    area_a = (boxes[a, 2] - boxes[a, 0]) * (boxes[a, 3] - boxes[a, 1])
    area_b = (boxes[b, 2] - boxes[b, 0]) * (boxes[b, 3] - boxes[b, 1])
    if shared <= 1e-12 * area_a:  # rounding
        return 0.0, 0.0, 0.0
    shared = min(shared, area_a, area_b)
    return shared / (area_a + area_b - shared), shared / area_a, shared / area_b


def bounds_and_exact(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the first two arguments of `overlap`."""
    return enclosing_boxes(boxes), boxes if is_rotated(boxes) else None
