"""One image's detections, judged against its true boxes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from detector.data.sample import Sample
from detector.evaluation.average_precision import IOU_THRESHOLDS
from detector.evaluation.matching import FALSE_ALARM, match_at
from detector.geometry.boxes import iou
from detector.geometry.detections import Detections

CORRECT = 0  # beside FALSE_ALARM and IGNORED
NEVER_FOUND = -1.0

# Average precision ranks COCO's 100 detections of each label in an image; more in a crowded one.
RANKED_AT_LEAST = 100
RANKED_PER_OBJECT = 2


@dataclass(frozen=True, eq=False)
class Judged:
    """A few bytes for each detection, best first, so that a large set fits in memory."""

    labels: np.ndarray  # an index into the labels that are scored
    scores: np.ndarray
    outcomes: np.ndarray  # at the IoU asked for
    coco_outcomes: np.ndarray  # (detections, 10): at each of IOU_THRESHOLDS
    ranked: np.ndarray  # whether average precision counts it
    object_scores: np.ndarray  # for each true box, the score that claimed it, or NEVER_FOUND
    confusions: Counter[tuple[str, str]]  # (true label, reported label), at the threshold

    @classmethod
    def joined(cls, parts: Sequence["Judged"]) -> "Judged":
        names = [column.name for column in fields(cls) if column.name != "confusions"]
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(**columns, confusions=sum((part.confusions for part in parts), Counter()))


def judge(
    found: Detections, sample: Sample, labels: Sequence[str], least_iou: float, threshold: float
) -> Judged:
    """`found` holds only `labels`. A box of any other label is background to them."""
    overlaps = np.append(least_iou, IOU_THRESHOLDS)
    claims = np.full((len(found), len(overlaps)), FALSE_ALARM)
    indices, ranked = np.zeros(len(found), np.int16), np.zeros(len(found), bool)
    object_scores = np.full(len(sample.boxes), NEVER_FOUND)
    for index, label in enumerate(labels):
        rows = np.flatnonzero(found.labels == label)
        objects = np.flatnonzero([each == label for each in sample.labels])
        regions = np.flatnonzero([each in (label, None) for each in sample.ignored_labels])
        truth, ignored = sample.boxes[objects], sample.ignored[regions]
        claims[rows] = match_at(found.boxes[rows], truth, ignored, overlaps).T
        indices[rows] = index
        ranked[rows[: max(RANKED_AT_LEAST, RANKED_PER_OBJECT * len(objects))]] = True
        claiming = rows[claims[rows, 0] >= 0]
        object_scores[objects[claims[claiming, 0]]] = found.scores[claiming]
    outcomes = np.minimum(claims, CORRECT).astype(np.int8)
    mistaken = found[(outcomes[:, 0] == FALSE_ALARM) & (found.scores >= threshold)]
    confusions = _confusions(mistaken, sample, least_iou)
    return Judged(
        indices, found.scores, outcomes[:, 0], outcomes[:, 1:], ranked, object_scores, confusions
    )


def mistaken_label(box: np.ndarray, label: str, sample: Sample, least_iou: float) -> str | None:
    """The label of the object that a false alarm lies on, if that is not its own."""
    overlaps = iou(box[None], sample.boxes)[0]
    if overlaps.max(initial=0) < least_iou:
        return None
    true = sample.labels[overlaps.argmax()]
    return None if true == label else true


def _confusions(mistaken: Detections, sample: Sample, least_iou: float) -> Counter[tuple[str, str]]:
    rows = zip(mistaken.boxes, mistaken.labels.tolist(), strict=True)
    pairs = ((mistaken_label(box, label, sample, least_iou), label) for box, label in rows)
    return Counter((true, reported) for true, reported in pairs if true is not None)
