"""Greedy non-maximum suppression, in time that grows with the boxes and not with their pairs."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from detector.geometry.overlap import bounds_and_exact, overlap
from detector.runtime.compiled import compiled, helper


class Overlap(Struct, frozen=True, forbid_unknown_fields=True):
    """How far two objects of one label may overlap and still count as two."""

    iou: Annotated[float, Meta(ge=0, le=1)] = 0.3
    cover: Annotated[float, Meta(ge=0, le=1)] = 0.6  # the share of the smaller box


def order_by_score(boxes: np.ndarray, scores: np.ndarray, *tie_breakers: np.ndarray) -> np.ndarray:
    """Return indices by falling score. Ties go by `tie_breakers` and then by position."""
    order = np.argsort(-scores)
    ranked = scores[order]
    if len(ties := (ranked[1:] == ranked[:-1]).nonzero()[0]):
        tied = np.union1d(ties, ties + 1)  # sorting by every key is slow
        rows = np.sort(order[tied])
        keys = [-each[rows] for each in (scores, *tie_breakers)]
        order[tied] = rows[np.lexsort((*boxes[rows].T, *keys[::-1]))]
    return order


def non_max_suppression(boxes: np.ndarray, limit: Overlap) -> np.ndarray:
    """Return the indices of the boxes that survive, for boxes given best first."""
    return np.flatnonzero(find_suppressors(boxes, limit) == np.arange(len(boxes)))


def find_suppressors(boxes: np.ndarray, limit: Overlap, eligible: int | None = None) -> np.ndarray:
    """For boxes given best first, return the index of the one that suppresses each, or its own.

    Only the first `eligible` can win. A later one that none of them suppresses gets −1.
    """
    boxes, exact = bounds_and_exact(boxes)
    # Shelve boxes by their height, in order of their tops: then a winner meets only those that
    # could reach it, and a crowded image costs no more per object than a sparse one.
    shelves = np.frexp(boxes[:, 3] - boxes[:, 1])[1].clip(0).astype(np.int64)
    order = np.lexsort((boxes[:, 1], shelves))
    starts = np.searchsorted(shelves[order], np.arange(shelves.max(initial=0) + 2))
    eligible = len(boxes) if eligible is None else eligible
    suppressors = np.full(len(boxes), -1)
    _suppress(
        boxes, exact, limit.iou, limit.cover, eligible, order, boxes[order, 1], starts, suppressors
    )
    return suppressors


@compiled
def _suppress(
    boxes: np.ndarray,
    exact: np.ndarray | None,
    max_iou: float,
    max_cover: float,
    eligible: int,
    order: np.ndarray,
    tops: np.ndarray,
    starts: np.ndarray,
    suppressors: np.ndarray,
) -> None:
    for winner in range(eligible):
        if suppressors[winner] >= 0:
            continue
        suppressors[winner] = winner
        for shelf in range(len(starts) - 1):
            start, stop = starts[shelf], starts[shelf + 1]
            at = start + _bisect_left(tops[start:stop], boxes[winner, 1] - (1 << shelf))
            while at < stop and tops[at] < boxes[winner, 3]:
                other = order[at]
                if suppressors[other] < 0:
                    iou, covered, inside = overlap(boxes, exact, winner, other)
                    if iou > max_iou or max(covered, inside) > max_cover:
                        suppressors[other] = winner
                at += 1


@helper
def _bisect_left(ascending: np.ndarray, value: float) -> int:
    low, high = 0, len(ascending)  # np.searchsorted takes numba a second to compile
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low
