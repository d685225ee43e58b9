"""From many overlapping candidates to one detection for each object."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detector.detection.rescoring import Candidates
from detector.geometry.detections import Detections
from detector.geometry.overlap import overlap
from detector.geometry.suppression import Overlap, cluster, winners
from detector.model.record import Template
from detector.runtime.compiled import compiled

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


def _demote_rivals(found: Detections, threshold: float, rival_iou: float) -> Detections:
    """Where labels claim one object, a weaker one is right only if the strongest is wrong.

    That leaves it under a quarter: out of sight by default, but still on a full curve.
    """
    owners = winners(found.boxes, Overlap(rival_iou, cover=1.0))
    beaten = found.labels[owners] != found.labels
    scores = found.scores * np.where(beaten, 1 - found.scores[owners], 1)
    order = np.argsort(-scores, kind="stable")
    return Detections(found.boxes, scores, found.labels)[order[scores[order] >= threshold]]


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
