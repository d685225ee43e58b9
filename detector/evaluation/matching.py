"""Which detection claims which true box, by the greedy rule of the COCO benchmark."""

import numpy as np

from detector.geometry.boxes import iou, share_inside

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
    if len(found_boxes) and len(ignored_boxes):
        inside = share_inside(found_boxes, ignored_boxes).max(axis=1)
        claims[inside >= needed[:, None]] = IGNORED
    if len(found_boxes) and len(truth_boxes):
        overlaps = iou(found_boxes, truth_boxes)
        for row, least in zip(claims, needed, strict=True):
            _claim(overlaps, least, row)
    return claims


def _claim(overlaps: np.ndarray, least: float, claims: np.ndarray) -> None:
    """Walk only the pairs that overlap enough, which are few even in a crowded image."""
    found, truth = np.nonzero(overlaps >= least)
    order = np.lexsort((-truth, -overlaps[found, truth], found))  # COCO gives a tie to the last
    served, taken = -1, set()
    for box, target in zip(found[order].tolist(), truth[order].tolist(), strict=True):
        if box != served and target not in taken:
            claims[box] = target
            served = box
            taken.add(target)
