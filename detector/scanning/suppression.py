"""From many overlapping candidates to one detection for each object."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detector.boxes import Detections
from detector.model.parts import Overlap
from detector.model.record import Template
from detector.runtime.compiled import compiled
from detector.scanning.overlaps import overlap
from detector.scanning.rescoring import Candidates

VOTE_IOU = 0.5  # a suppressed window this close to the winner has a say in its box,
VOTE_RANGE = 1.0  # the more so the nearer its decision is; none when it is this far below


def suppress(
    candidates: Candidates,
    templates: Sequence[Template],
    threshold: float,
    rival_iou: float,
    size: tuple[int, int],
) -> Detections:
    """One detection for each object in an image of this `size`."""
    if not (candidates.scores >= threshold).any():
        return Detections.empty()
    labels = [template.label for template in templates]
    groups = [labels.index(label) for label in labels]
    best = merge(candidates, groups, [each.overlap for each in templates], threshold, size)
    found = Detections(best.boxes, best.scores, np.array(labels)[best.templates])
    return _demote_rivals(found, threshold, rival_iou) if any(groups) else found


def merge(
    candidates: Candidates,
    groups: Sequence[int],
    overlaps: Sequence[Overlap],
    threshold: float,
    size: tuple[int, int],
) -> Candidates:
    """The best of each cluster, with its box averaged and cut to the image.

    A template's candidates compete with those of every template that has the same group.
    """
    ranked = replace(candidates, boxes=candidates.boxes.clip(0, size * 2))
    # Ties go by place, so that neither threads nor bands change the result.
    ranked = ranked[
        np.lexsort((ranked.templates, *ranked.boxes.T, -ranked.decisions, -ranked.scores))
    ]
    limits = np.array([(each.iou, each.cover) for each in overlaps])
    eligible = int(np.count_nonzero(ranked.scores >= threshold))
    owners = cluster(ranked.boxes, np.array(groups)[ranked.templates], limits, eligible)
    voted = _voted(ranked.boxes, owners, ranked.decisions, ranked.passed)
    has_area = (voted[:, 2:] > voted[:, :2]).all(axis=1)
    return replace(ranked, boxes=voted)[has_area & (owners == np.arange(len(owners)))]


def strongest(boxes: np.ndarray, limit: Overlap) -> np.ndarray:
    """The indices that survive plain suppression, for boxes given best first."""
    return np.flatnonzero(_owners(boxes, limit) == np.arange(len(boxes)))


def _owners(boxes: np.ndarray, limit: Overlap) -> np.ndarray:
    limits = np.array([(limit.iou, limit.cover)])
    return cluster(boxes, np.zeros(len(boxes), np.int64), limits, len(boxes))


def _demote_rivals(found: Detections, threshold: float, rival_iou: float) -> Detections:
    """Where labels claim one object, a weaker one is right only if the strongest is wrong.

    That leaves it under a quarter: out of sight by default, but still on a full curve.
    """
    owners = _owners(found.boxes, Overlap(rival_iou, cover=1.0))
    beaten = found.labels[owners] != found.labels
    scores = found.scores * np.where(beaten, 1 - found.scores[owners], 1)
    order = np.argsort(-scores, kind="stable")
    return Detections(found.boxes, scores, found.labels)[order[scores[order] >= threshold]]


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


@compiled
def _voted(
    boxes: np.ndarray, owners: np.ndarray, decisions: np.ndarray, passed: np.ndarray
) -> np.ndarray:
    """Each winner's box, moved to the weighted mean of its voters.

    Only windows that passed the screen vote, since they are there at every threshold.
    """
    voted, totals = boxes.copy(), np.full(len(boxes), VOTE_RANGE)
    for voter in range(len(boxes)):
        winner = owners[voter]
        if winner < 0 or winner == voter or not passed[voter]:
            continue
        weight = VOTE_RANGE + decisions[voter] - decisions[winner]
        if weight > 0 and overlap(boxes, winner, voter)[0] > VOTE_IOU:
            totals[winner] += weight
            for k in range(4):
                voted[winner, k] += (boxes[voter, k] - voted[winner, k]) * weight / totals[winner]
    return voted
