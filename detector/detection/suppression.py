"""Non-maximum suppression: from many overlapping candidates to one detection an object."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detector.datasets.detections import Detections, outlines
from detector.geometry.boxes import clip_boxes, sizes
from detector.geometry.overlap import bounds_and_exact, overlap
from detector.geometry.rotated import to_centres
from detector.geometry.suppression import Overlap, find_suppressors, order_by_score
from detector.model.proposals.generator import ProposalGenerator
from detector.model.template import Candidates, Template
from detector.runtime.compiled import compiled

VOTE_IOU = 0.5  # a suppressed window this close to the winner has a say in its box,
VOTE_RANGE = 1.0  # the more so the nearer its decision is; none when it is this far below
VOTE_DEGREES = 20  # nor when it is rotated further from the winner


def suppress(
    candidates: Sequence[Candidates],
    templates: Sequence[Template],
    threshold: float,
    cross_class_iou: float,
    size: tuple[int, int],
) -> Detections:
    """Return one detection for each object in an image of this `size`, best first."""
    parts, with_angles = [], any(each.generator.reports_angles for each in templates)
    for label, template in {each.label: each for each in templates}.items():
        own = [c for c, each in zip(candidates, templates, strict=True) if each.label == label]
        if any((each.scores >= threshold).any() for each in own):
            best = merge_candidates(Candidates.joined(own), template.overlap, threshold, size)
            parts.append(to_detections(best, label, template.generator, size, with_angles))
    if len(parts) < 2:
        return parts[0] if parts else Detections.empty(with_angles)
    found = Detections.joined(parts)
    found = found[np.argsort(-found.scores, kind="stable")]
    return _suppress_across_labels(found, threshold, cross_class_iou)


def to_detections(
    found: Candidates,
    label: str,
    generator: ProposalGenerator,
    size: tuple[int, int],
    with_angles: bool,
) -> Detections:
    """Give each candidate in the image an upright box and, `with_angles`, a rotated one."""
    boxes = clip_boxes(generator.upright_boxes(found.boxes), size)
    rows = to_centres(generator.rotated_boxes(found.boxes)) if with_angles else None
    detections = Detections(boxes, found.scores, np.full(len(found), label), rows)
    return detections[sizes(boxes).min(axis=1) > 0]


def merge_candidates(
    found: Candidates, limit: Overlap, threshold: float, size: tuple[int, int]
) -> Candidates:
    """Keep the best of each cluster of one label, with its box averaged and cut to the image."""
    boxes = clip_boxes(found.boxes, size)
    order = order_by_score(boxes, found.scores, found.decisions)
    boxes = boxes[order]
    owners = find_suppressors(boxes, limit, int(np.count_nonzero(found.scores >= threshold)))
    voted, totals = boxes.copy(), np.full(len(boxes), VOTE_RANGE)
    _vote(
        *bounds_and_exact(boxes), owners, found.decisions[order], found.passed[order], voted, totals
    )
    is_kept = (sizes(voted) > 0).all(axis=1) & (owners == np.arange(len(owners)))
    return replace(found[order[is_kept]], boxes=voted[is_kept])


def _suppress_across_labels(found: Detections, threshold: float, most_iou: float) -> Detections:
    """Where labels claim one object, multiply each weaker score by one minus the strongest.

    That leaves it under a quarter: out of sight by default, but still on a full curve.
    """
    owners = find_suppressors(outlines(found), Overlap(most_iou, cover=1.0))
    beaten = found.labels[owners] != found.labels
    scores = found.scores * np.where(beaten, 1 - found.scores[owners], 1)
    order = np.argsort(-scores, kind="stable")
    return replace(found, scores=scores)[order[scores[order] >= threshold]]


@compiled
def _vote(
    boxes: np.ndarray,
    exact: np.ndarray | None,
    owners: np.ndarray,
    decisions: np.ndarray,
    passed: np.ndarray,
    voted: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Move each winner's box in `voted` to the weighted mean of its voters.

    Only windows that reached the generator's threshold vote: they are there at any score.
    """
    for voter in range(len(boxes)):
        winner = owners[voter]
        if winner < 0 or winner == voter or not passed[voter]:
            continue
        weight = VOTE_RANGE + decisions[voter] - decisions[winner]
        if weight <= 0 or overlap(boxes, exact, winner, voter)[0] <= VOTE_IOU:
            continue
        share, sides = weight / (totals[winner] + weight), boxes
        if exact is not None:
            turn, sides = (exact[voter, 4] - voted[winner, 4] + 90) % 180 - 90, exact
            if abs(turn) > VOTE_DEGREES:
                continue
            voted[winner, 4] += turn * share
        totals[winner] += weight
        for k in range(4):
            voted[winner, k] += (sides[voter, k] - voted[winner, k]) * share
