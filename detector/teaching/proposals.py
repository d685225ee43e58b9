"""What the model offers in an image, and how much it would learn from the answers."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from detector.datasets.detections import Detections, outlines
from detector.detection.detector import Detector
from detector.geometry.overlap import iou
from detector.geometry.rotated import enclosing_boxes
from detector.teaching.marks import Box, Marks, rows

LOWEST_SCORE = 0.02
_MOST = 1000  # in one image
_SAME_OBJECT, _SAME_PLACE = 0.3, 0.5
# A rejection costs far less than a drawing, so these lie under a model's own threshold. Scores run
# lower still until there are images to hold out and calibrate them on.
_USUAL, _UNCALIBRATED = 0.2, 0.07
_SURE = 0.5  # shown however many there are
_ROOM, _SPARE = 1.25, 8  # times a label's most in one image, and so many more


class Proposal(Struct, frozen=True):
    box: Box
    score: float
    usual: float  # the score from which it is shown, unless the user asks for more or fewer


def propose(model: Detector, found: Detections, marks: Marks, name: str) -> list[Proposal]:
    """The detections that the image's marks leave open, best first."""
    found = found[np.isin(found.labels, marks.unchecked(name))][:_MOST]
    usual = {
        label: _usual_score(model, label, found.scores[found.labels == label], marks)
        for label in set(found.labels.tolist())
    }
    found = found[~_is_answered(found, marks.images[name].boxes if name in marks.images else ())]
    columns = outlines(found), found.labels.tolist(), found.scores.round(3).tolist()
    return [
        Proposal(Box.of(row, label), score, usual[label])
        for row, label, score in zip(*columns, strict=True)
    ]


def _usual_score(model: Detector, label: str, scores: np.ndarray, marks: Marks) -> float:
    """Higher where it would let through far more than any image has been marked with."""
    is_calibrated = any(each.label == label and each.objects for each in model.model.held_out)
    lowest = _USUAL if is_calibrated else _UNCALIBRATED
    expected = round(_ROOM * marks.most_in_an_image[label]) + _SPARE
    return float(np.clip(scores[expected] if len(scores) > expected else 0, lowest, _SURE))


def _is_answered(found: Detections, boxes: Sequence[Box]) -> np.ndarray:
    # Upright boxes, since a rejection is one, and a user's box may be either kind.
    places, marked = enclosing_boxes(outlines(found)), enclosing_boxes(rows(boxes))
    answered = np.zeros(len(found), bool)
    for label in set(found.labels):
        limits = np.array([_most_overlap(label, box) for box in boxes])
        own = found.labels == label
        answered[own] = (iou(places[own], marked) > limits).any(axis=1)
    return answered


def _most_overlap(label: str, box: Box) -> float:
    """The IoU with the box, up to which a detection of `label` is still a question."""
    if box.kind == "rejected":
        return _SAME_PLACE if box.label in (label, None) else 1.0
    return _SAME_OBJECT if box.label == label else _SAME_PLACE


def uncertainty(proposals: Sequence[Proposal], marks: Marks) -> float:
    """The variance of the answers to them. A label counts for less the more boxes it has."""
    return sum(
        each.score * (1 - each.score) / marks.counts[each.box.label or ""] for each in proposals
    )
