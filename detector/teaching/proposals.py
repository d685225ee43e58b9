"""What the model offers in an image, and how much it would learn from the answers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct

from detector.datasets.detections import Detections, outlines
from detector.geometry.overlap import iou
from detector.geometry.rotated import enclosing_boxes
from detector.geometry.suppression import Overlap, non_max_suppression
from detector.teaching.marks import Box, Marks, rows
from detector.teaching.model_file import TaughtModel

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


def propose(model: TaughtModel, found: Detections, marks: Marks, name: str) -> list[Proposal]:
    """Return the detections that the image's marks leave open, best first."""
    names, unchecked = model.present_names(marks), marks.unchecked(name)
    found = found[np.isin(found.labels, [old for old in names if names[old] in unchecked])][:_MOST]
    found = replace(found, labels=np.array([names[label] for label in found.labels], str))
    if len(set(names.values())) < len(names):  # merged labels may have found the same object
        found = found[non_max_suppression(outlines(found), Overlap())]
    held_out = model.detector.model.held_out
    calibrated = {names.get(each.label) for each in held_out if each.objects}
    usual = {
        label: _choose_usual_score(
            found.scores[found.labels == label], marks.most_in_an_image[label], label in calibrated
        )
        for label in set(found.labels.tolist())
    }
    boxes = list(marks.images[name].boxes.values()) if name in marks.images else []
    found = found[~find_answered(outlines(found), found.labels, boxes)]
    columns = outlines(found), found.labels.tolist(), found.scores.round(3).tolist()
    return [
        Proposal(Box.of(row, label), score, usual[label])
        for row, label, score in zip(*columns, strict=True)
    ]


def _choose_usual_score(scores: np.ndarray, most_marked: int, is_calibrated: bool) -> float:
    """Raise the score where it would let through far more than any image has been marked with."""
    lowest, expected = (
        _USUAL if is_calibrated else _UNCALIBRATED,
        round(_ROOM * most_marked) + _SPARE,
    )
    return float(np.clip(scores[expected] if len(scores) > expected else 0, lowest, _SURE))


def find_answered(places: np.ndarray, labels: np.ndarray, boxes: Sequence[Box]) -> np.ndarray:
    """Tell for each labelled place whether one of the boxes already says what is there."""
    # Upright boxes, since a rejection is one, and a user's box may be either kind.
    places, marked = enclosing_boxes(places), enclosing_boxes(rows(boxes))
    answered = np.zeros(len(places), bool)
    for label in set(labels):
        limits = np.array([_most_overlap(label, box) for box in boxes])
        own = labels == label
        answered[own] = (iou(places[own], marked) > limits).any(axis=1)
    return answered


def _most_overlap(label: str, box: Box) -> float:
    """Return the IoU with the box, up to which a detection of `label` is still a question."""
    if box.kind == "rejected":
        return _SAME_PLACE if box.label in (label, None) else 1.0
    return _SAME_OBJECT if box.label == label else _SAME_PLACE


def uncertainty(proposals: Sequence[Proposal], marks: Marks) -> float:
    """Sum the variances of the answers. A label counts for less the more boxes it has."""
    return sum(
        each.score * (1 - each.score) / max(marks.counts[each.box.label or ""], 1)
        for each in proposals
    )
