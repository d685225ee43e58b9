"""Copy-paste augmentation: an object with copies of itself packed around it.

A network's cells see far around an object. If training shows only separate objects, the head and
the classifiers take the empty ground for a part of them, and find none that touch.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from detector.datasets.sample import Sample
from detector.geometry.boxes import sizes
from detector.geometry.overlap import best_ioa
from detector.geometry.rotated import corners, enclosing_boxes, rotation_matrices

_REACH = 2  # copies to each side
_MOST_GAP = 0.15  # of the object's size
_TOUCHING = 0.05  # of a copy: it may cover no more of another object


class Crowd(NamedTuple):
    row: int  # of the object, in its sample
    shifts: np.ndarray  # of each copy, in whole pixels

    def annotate(self, sample: Sample) -> Sample:
        """Return the sample with a box for each copy."""
        moves = np.tile(self.shifts, 2)
        outlines = sample.outlines[self.row] + np.pad(moves, ((0, 0), (0, 1)))
        return replace(
            sample,
            boxes=np.vstack([sample.boxes, sample.boxes[self.row] + moves]),
            rotated=np.vstack([sample.outlines, outlines]),
            labels=sample.labels + (sample.labels[self.row],) * len(moves),
        )

    def paste(self, sample: Sample, pixels: np.ndarray) -> np.ndarray:
        """Return a copy of the sample's pixels, with the copies."""
        points = (corners(sample.outlines[[self.row]])[0] - 0.5).round().astype(np.int32)
        y, x = cv2.fillConvexPoly(np.zeros(pixels.shape[:2], np.uint8), points, (1,)).nonzero()
        pasted, (width, height) = pixels.copy(), sample.size
        for dx, dy in self.shifts:
            pasted[(y + dy).clip(0, height - 1), (x + dx).clip(0, width - 1)] = pixels[y, x]
        return pasted


def plan_crowd(sample: Sample, random: np.random.Generator) -> Crowd:
    """Lay rows of copies around one of the objects, wherever the image has room."""
    row = int(random.integers(len(sample.boxes)))
    own = sample.outlines[[row]]
    steps = np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1].reshape(2, -1).T.astype(float)
    steps[:, 0] += steps[:, 1] % 2 * random.choice([0, 0.5])  # as in a grid, or as bricks
    pitch = sizes(own) * (1 + _MOST_GAP * random.random() ** 2)
    shifts = ((steps * pitch) @ rotation_matrices(own[:, 4])[0].T).round().astype(int)
    copies = own + np.pad(np.tile(shifts, 2), ((0, 0), (0, 1)))
    extents = enclosing_boxes(copies)
    is_free = (extents[:, :2] >= 0).all(axis=1) & (extents[:, 2:] <= sample.size).all(axis=1)
    for taken in (sample.outlines, sample.ignored):
        is_free &= best_ioa(copies, taken) <= _TOUCHING
    return Crowd(row, shifts[is_free])
