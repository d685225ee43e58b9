"""Greedy non-maximum suppression, in time that grows with the boxes and not with their pairs."""

from dataclasses import dataclass

import numpy as np

from detector.geometry.overlap import overlap
from detector.runtime.compiled import compiled


@dataclass(frozen=True)
class Overlap:
    """How far two objects of one label may overlap and still count as two."""

    iou: float = 0.3
    cover: float = 0.6  # the share of the smaller box


def strongest(boxes: np.ndarray, limit: Overlap) -> np.ndarray:
    """The indices that survive plain suppression, for boxes given best first."""
    return np.flatnonzero(winners(boxes, limit) == np.arange(len(boxes)))


def winners(boxes: np.ndarray, limit: Overlap) -> np.ndarray:
    """For boxes given best first, the index of the one that suppresses each, or its own."""
    limits = np.array([(limit.iou, limit.cover)])
    return cluster(boxes, np.zeros(len(boxes), np.int64), limits, len(boxes))


def cluster(boxes: np.ndarray, groups: np.ndarray, limits: np.ndarray, eligible: int) -> np.ndarray:
    """Greedy suppression of boxes given best first: the index of each one's winner, or −1.

    Boxes compete within their group, under its (IoU, cover) limits. Only the first `eligible`
    can win.
    """
    # Shelve boxes by their height, in order of their tops: then a winner meets only those that
    # could reach it, and a crowded image costs no more per object than a sparse one.
    shelves = np.frexp(boxes[:, 3] - boxes[:, 1])[1].clip(0).astype(np.int64)
    order = np.lexsort((boxes[:, 1], shelves))
    starts = np.searchsorted(shelves[order], np.arange(shelves.max(initial=0) + 2))
    return _claim(boxes, groups, limits, eligible, order, boxes[order, 1], starts)


@compiled
def _claim(
    boxes: np.ndarray,
    groups: np.ndarray,
    limits: np.ndarray,
    eligible: int,
    order: np.ndarray,
    tops: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    owners = np.full(len(boxes), -1)
    for winner in range(eligible):
        if owners[winner] >= 0:
            continue
        owners[winner], group = winner, groups[winner]
        for shelf in range(len(starts) - 1):
            start, stop = starts[shelf], starts[shelf + 1]
            at = start + _first_from(tops[start:stop], boxes[winner, 1] - (1 << shelf))
            while at < stop and tops[at] < boxes[winner, 3]:
                other = order[at]
                if owners[other] < 0 and groups[other] == group:
                    iou, covered, inside = overlap(boxes, winner, other)
                    if iou > limits[group, 0] or max(covered, inside) > limits[group, 1]:
                        owners[other] = winner
                at += 1
    return owners


@compiled
def _first_from(ascending: np.ndarray, value: float) -> int:
    low, high = 0, len(ascending)  # np.searchsorted takes numba a second to compile
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low
