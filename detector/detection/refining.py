"""Refine the boxes that survive suppression, and suppress again.

A refiner never raises a score, and treats each box alone. So only the boxes that reach the
threshold need refining, and a threshold still only filters one list.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from detector.datasets.detections import Detections, outlines
from detector.features.pyramid import Pyramid
from detector.geometry.boxes import clip_boxes, sizes
from detector.geometry.rotated import to_centres
from detector.geometry.suppression import Overlap, non_max_suppression
from detector.model.refiner import RefinedBoxes, Refiner
from detector.model.template import Template

LEAST_SCORE = 0.02  # weaker boxes are many, and hardly bear on average precision
_SAME_OBJECT = 0.5  # IoU, at least, of two refined boxes of which one is dropped


def refine(
    pyramid: Pyramid,
    found: Detections,
    refiners: Mapping[str, Refiner],
    templates: Sequence[Template],
) -> Detections:
    """Return the detections, best first, after each label's refiner if it has one."""
    if not (labels := sorted(refiners.keys() & set(found.labels.tolist()))):
        return found
    parts, by_label = [found[~np.isin(found.labels, labels)]], {t.label: t for t in templates}
    for label in labels:
        own, refiner = found[found.labels == label], refiners[label]
        refined = run_refiner(pyramid, own, refiner)
        parts.append(apply_refined(own, refined, refiner, by_label[label], pyramid.size))
    found = Detections.joined(parts)
    return found[np.argsort(-found.scores, kind="stable")]


def run_refiner(pyramid: Pyramid, found: Detections, refiner: Refiner) -> RefinedBoxes:
    """Refine the first few of one label's detections: those that reach `LEAST_SCORE`."""
    boxes = _boxes_for(refiner, found)[found.scores >= LEAST_SCORE]
    return refiner.refine(pyramid, boxes) if len(boxes) else RefinedBoxes(boxes, np.empty(0))


def apply_refined(
    found: Detections,
    refined: RefinedBoxes,
    refiner: Refiner,
    template: Template,
    size: tuple[int, int],
) -> Detections:
    """Move, rescore and suppress the detections that `run_refiner` was given."""
    own, rest, generator = found[: len(refined)], found[len(refined) :], template.generator
    boxes, rows = _boxes_for(refiner, own), own.turned_boxes
    boxes = boxes + refiner.strength * (refined.boxes - boxes)
    upright = clip_boxes(generator.upright_boxes(boxes), size)
    # Where the annotations had no angles, only the upright one of an object's two boxes moves.
    if rows is not None and refiner.is_rotated == generator.reports_angles:
        rows = to_centres(generator.rotated_boxes(boxes if refiner.is_rotated else upright))
    scores = np.maximum(own.scores * refiner.quality(refined.spreads), LEAST_SCORE)
    order = np.argsort(-scores, kind="stable")
    own = Detections(upright, scores, own.labels, rows)[order[sizes(upright[order]).min(1) > 0]]
    limit = Overlap(max(template.overlap.iou, _SAME_OBJECT), cover=1.0)
    return Detections.joined([own[non_max_suppression(outlines(own), limit)], rest])


def _boxes_for(refiner: Refiner, found: Detections) -> np.ndarray:
    return outlines(found) if refiner.is_rotated else found.boxes
