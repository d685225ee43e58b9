"""Overlaps among many boxes, without a table of every pair."""

from typing import NamedTuple

import numpy as np

from detector.runtime.compiled import compiled


class Nearest(NamedTuple):
    """For each box, among some others."""

    which: np.ndarray  # the index of the one that it overlaps most, or −1
    iou: np.ndarray  # with that one
    inside: np.ndarray  # the largest share of it that lies inside any one


def nearest(boxes: np.ndarray, others: np.ndarray) -> Nearest:
    order = np.argsort(others[:, 1], kind="stable")
    tallest = float((others[:, 3] - others[:, 1]).max(initial=0))
    firsts = np.searchsorted(others[order, 1], boxes[:, 1] - tallest)
    return Nearest(*_nearest(np.concatenate([boxes, others], dtype=float), order, firsts))


@compiled
def _nearest(
    both: np.ndarray, order: np.ndarray, firsts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count = len(firsts)
    indices, ious, insides = np.full(count, -1), np.zeros(count), np.zeros(count)
    for box in range(count):
        for other in order[firsts[box] :]:
            if both[count + other, 1] >= both[box, 3]:
                break
            iou, inside, _ = overlap(both, box, count + other)
            insides[box] = max(insides[box], inside)
            if iou > ious[box]:
                indices[box], ious[box] = other, iou
    return indices, ious, insides


@compiled
def overlap(boxes: np.ndarray, a: int, b: int) -> tuple[float, float, float]:
    """The intersection of two rows over their union, over the first, and over the second."""
    width = min(boxes[a, 2], boxes[b, 2]) - max(boxes[a, 0], boxes[b, 0])
    height = min(boxes[a, 3], boxes[b, 3]) - max(boxes[a, 1], boxes[b, 1])
    if width <= 0 or height <= 0:
        return 0.0, 0.0, 0.0
    area_a = (boxes[a, 2] - boxes[a, 0]) * (boxes[a, 3] - boxes[a, 1])
    area_b = (boxes[b, 2] - boxes[b, 0]) * (boxes[b, 3] - boxes[b, 1])
    shared = width * height
    return shared / (area_a + area_b - shared), shared / area_a, shared / area_b
