"""One image's detections, matched to its true boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detector.columns import Columns
from detector.datasets.detections import Detections, outlines
from detector.datasets.sample import Sample
from detector.evaluation.average_precision import IOU_THRESHOLDS
from detector.evaluation.matching import FALSE_ALARM, match_at
from detector.geometry.boxes import sizes
from detector.geometry.overlap import find_overlaps
from detector.geometry.rotated import SQUARE, angles, wrap_angles

CORRECT = 0  # beside FALSE_ALARM and IGNORED
NEVER_FOUND = -1.0

# Average precision ranks COCO's 100 detections of each label in an image; more in a crowded one.
RANKED_AT_LEAST = 100
RANKED_PER_OBJECT = 2


@dataclass(frozen=True, eq=False)
class Outcomes(Columns):
    """A few bytes for each detection, best first, so that a large set fits in memory."""

    labels: np.ndarray  # an index into the labels that are scored
    scores: np.ndarray
    boxes: np.ndarray  # those that were matched, as float32
    claims: np.ndarray  # at the IoU asked for: a true box, FALSE_ALARM or IGNORED
    coco_outcomes: np.ndarray  # (detections, 10): at each of IOU_THRESHOLDS
    ranked: np.ndarray  # whether average precision counts it
    confused: np.ndarray  # the true box of another label that a false alarm lies on, or −1
    # Where both detections and annotations have angles; `claims` are then of rotated boxes too:
    oriented_outcomes: np.ndarray | None
    angle_errors: np.ndarray | None  # of those that claim a true box

    @property
    def outcomes(self) -> np.ndarray:
        return np.minimum(self.claims, CORRECT)

    def object_scores(self, sample: Sample) -> np.ndarray:
        """For each true box, the score that claimed it, or NEVER_FOUND."""
        scores = np.full(len(sample.boxes), NEVER_FOUND)
        scores[self.claims[self.claims >= 0]] = self.scores[self.claims >= 0]
        return scores


def match_detections(
    found: Detections,
    sample: Sample,
    labels: Sequence[str],
    least_iou: float,
    oriented: bool = False,
) -> Outcomes:
    """`found` holds only `labels`. A box of any other label is background to them."""
    overlaps, true_labels = np.append(least_iou, IOU_THRESHOLDS), np.array(sample.labels, str)
    kinds = [(found.boxes, sample.boxes)] + [(outlines(found), sample.outlines)] * oriented
    claims = np.full((len(kinds), len(found), len(overlaps)), FALSE_ALARM, np.int32)
    indices, ranked = np.zeros(len(found), np.int16), np.zeros(len(found), bool)
    for index, label in enumerate(labels):
        rows, objects = np.flatnonzero(found.labels == label), np.flatnonzero(true_labels == label)
        for table, (boxes, truth) in zip(claims, kinds, strict=True):
            own = match_at(boxes[rows], truth[objects], sample.ignored_for(label), overlaps).T
            own[own >= 0] = objects[own[own >= 0]]
            table[rows] = own
        indices[rows] = index
        ranked[rows[: max(RANKED_AT_LEAST, RANKED_PER_OBJECT * len(objects))]] = True
    claimed, (boxes, truth) = claims[-1, :, 0].copy(), kinds[-1]
    pairs, confused = find_overlaps(boxes, truth), np.full(len(found), -1, np.int32)
    is_closest = pairs.iou >= pairs.largest(pairs.iou, len(found)).clip(least_iou)[pairs.first]
    is_other = is_closest & (true_labels[pairs.second] != found.labels[pairs.first])
    confused[pairs.first[is_other]] = pairs.second[is_other]
    confused[claimed != FALSE_ALARM] = -1
    outcomes = np.minimum(claims[..., 1:], CORRECT).astype(np.int8)
    extras = (outcomes[1], _angle_errors(boxes, truth, claimed)) if oriented else (None, None)
    kept = boxes.astype(np.float32)
    return Outcomes(indices, found.scores, kept, claimed, outcomes[0], ranked, confused, *extras)


def _angle_errors(found: np.ndarray, truth: np.ndarray, claims: np.ndarray) -> np.ndarray:
    """Between the long sides, since an annotation does not say where the head is."""
    errors, pairs = (
        np.zeros(len(found), np.float32),
        (found[claims >= 0], truth[claims[claims >= 0]]),
    )
    ours, theirs = (angles(each) + 90 * np.less(*sizes(each).T) for each in pairs)
    is_square = sizes(pairs[1]).max(axis=1) < SQUARE * sizes(pairs[1]).min(axis=1)
    errors[claims >= 0] = np.abs(wrap_angles(ours - theirs, np.where(is_square, 90, 180)))
    return errors
