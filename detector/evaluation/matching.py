"""Which detection claims which true box, by the greedy rule of the COCO benchmark."""

import numpy as np

from detector.geometry.overlap import best_ioa, find_overlaps
from detector.runtime.compiled import compiled

FALSE_ALARM = -1
IGNORED = -2

_SURE_OVERLAP = 1 - 1e-10  # rounding can leave a box's IoU with itself just under 1


def match(
    found_boxes: np.ndarray,
    truth_boxes: np.ndarray,
    ignored_boxes: np.ndarray,
    iou_threshold: float,
) -> np.ndarray:
    """For each found box, best first: the true box that it claims, FALSE_ALARM or IGNORED.

    A box claims the free true box that it overlaps most. One that claims nothing is ignored when
    `iou_threshold` of it lies inside an ignored region; a region can absorb any number of boxes.
    """
    return match_at(found_boxes, truth_boxes, ignored_boxes, np.array([iou_threshold]))[0]


def match_at(
    found_boxes: np.ndarray,
    truth_boxes: np.ndarray,
    ignored_boxes: np.ndarray,
    iou_thresholds: np.ndarray,
) -> np.ndarray:
    """`match` at several overlaps at once: (len(iou_thresholds), len(found_boxes))."""
    needed = np.minimum(iou_thresholds, _SURE_OVERLAP)
    claims = np.full((len(needed), len(found_boxes)), FALSE_ALARM)
    claims[best_ioa(found_boxes, ignored_boxes) >= needed[:, None]] = IGNORED
    found, truth, ious, _ = find_overlaps(found_boxes, truth_boxes)
    order = np.lexsort((-truth, -ious, found))  # COCO gives a tie to the last
    for row, least in zip(claims, needed, strict=True):
        enough = order[ious[order] >= least]
        _claim(found[enough], truth[enough], row, np.zeros(len(truth_boxes), bool))
    return claims


@compiled
def _claim(found: np.ndarray, truth: np.ndarray, claims: np.ndarray, taken: np.ndarray) -> None:
    for pair in range(len(found)):
        if claims[found[pair]] < 0 and not taken[truth[pair]]:
            claims[found[pair]], taken[truth[pair]] = truth[pair], True
