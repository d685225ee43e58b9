"""The boxes that the stages after the dense head learn from, pooled once for all the labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detector.columns import Columns
from detector.datasets.sample import Sample
from detector.geometry.boxes import around, clip_boxes, is_rotated, sizes
from detector.geometry.overlap import best_ioa, find_overlaps
from detector.geometry.rotated import SQUARE, as_rotated, rotate_box_axes
from detector.model.proposals.dense import long_side_first
from detector.training.regression import jitter_boxes
from detector.training.spec import is_annotated

GRID = 6  # cells along a box, whatever its shape
_POSITIVE_IOU, _NEGATIVE_IOU = 0.6, 0.45  # between them a box is neither


@dataclass(frozen=True, eq=False)
class Regions(Columns):
    """Projected boxes, with what each is to every label."""

    vectors: np.ndarray
    signs: np.ndarray  # int8 (boxes, labels): 1 for an object, −1 for background, 0 for neither
    folds: np.ndarray
    groups: np.ndarray  # of near-copies
    mirrored: np.ndarray


def objects_of(sample: Sample, labels: Sequence[str], are_rotated: bool) -> tuple[np.ndarray, ...]:
    """Return the boxes of these labels, and the index of each one's label."""
    kinds = np.array([labels.index(each) if each in labels else -1 for each in sample.labels], int)
    boxes = long_side_first(sample.outlines) if are_rotated else sample.boxes
    return boxes[kinds >= 0], kinds[kinds >= 0]


def jitter_objects(
    objects: np.ndarray, copies: np.ndarray | float, spread: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return boxes near the objects, and the true ones. A proposal is off by a spread of 1."""
    truth = objects.repeat((copies + random.random(len(objects))).astype(int), axis=0)
    offsets = random.normal(0, spread, (len(truth), 5))
    if is_rotated(truth):  # a proposal does not know head from tail, nor a square's long side
        aspects = np.divide(*sizes(truth).T)
        quarters = random.integers(4, size=len(truth)) * np.where(aspects < SQUARE, 1, 2)
        truth = rotate_box_axes(truth, quarters)
        offsets[:, 4] /= np.sqrt(aspects)
    return jitter_boxes(truth, np.array([GRID, GRID]), offsets), truth


def scatter_boxes(
    extents: np.ndarray, size: tuple[int, int], are_rotated: bool, random: np.random.Generator
) -> np.ndarray:
    """Return boxes of these widths and heights anywhere in an image."""
    boxes = clip_boxes(around(random.random(extents.shape) * size, extents), size)
    return as_rotated(boxes) if are_rotated else boxes


def assign_signs(
    boxes: np.ndarray, is_likely: np.ndarray, sample: Sample, labels: Sequence[str]
) -> np.ndarray:
    """Return `Regions.signs`. In a partly marked image, a likely box may be on an object."""
    objects, kinds = objects_of(sample, labels, is_rotated(boxes))
    pairs, overlaps = find_overlaps(boxes, objects), np.zeros((len(boxes), len(labels)))
    np.maximum.at(overlaps, (pairs.first, kinds[pairs.second]), pairs.iou)
    is_background = overlaps < _NEGATIVE_IOU
    is_background[is_likely & ~is_annotated(boxes, sample)] = False
    for k, label in enumerate(labels if len(sample.ignored) else ()):
        is_background[:, k] &= best_ioa(boxes, sample.ignored_for(label)) <= 0.5
    return (overlaps > _POSITIVE_IOU).astype(np.int8) - is_background
