"""The limits of non-maximum suppression, from how far the annotated boxes overlap."""

from collections.abc import Sequence

import numpy as np

from detector.datasets.sample import Sample
from detector.geometry.overlap import find_overlaps
from detector.geometry.suppression import Overlap


def overlap_limits(per_image: Sequence[np.ndarray]) -> Overlap:
    """Return limits that spare nearly all neighbouring objects, and at least the default ones."""
    most = [_most_overlap(boxes, np.arange(len(boxes))) for boxes in per_image]
    iou, cover = np.percentile(np.hstack(most), 98, axis=1)
    least = Overlap()
    return Overlap(
        float(np.clip(iou + 0.05, least.iou, 0.6)), float(np.clip(cover + 0.1, least.cover, 1.0))
    )


def cross_class_iou(samples: Sequence[Sample], are_rotated: bool) -> float:
    """Return the overlap past which two labels claim one object; more where they do coincide."""
    pairs = ((s.outlines if are_rotated else s.boxes, np.array(s.labels, str)) for s in samples)
    most = [_most_overlap(boxes, labels)[0] for boxes, labels in pairs]
    return float(np.clip(np.percentile(np.concatenate([[0], *most]), 98) + 0.1, 0.5, 1.0))


def _most_overlap(boxes: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Return each box's largest IoU with a box of another kind, and largest share inside one."""
    pairs = find_overlaps(boxes, boxes)
    differ = kinds[pairs.first] != kinds[pairs.second]
    shares = pairs.iou * differ, pairs.inside * differ
    return np.array([pairs.largest(each, len(boxes)) for each in shares])
