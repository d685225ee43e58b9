"""What a detector returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from detector.columns import Columns
from detector.geometry.boxes import as_boxes


@dataclass(frozen=True, eq=False)
class Detections(Columns):
    """The objects found in one image, best first. Index it with a mask, a slice or indices.

    Args:
        boxes: (n, 4) floats `x1, y1, x2, y2`: zero-based, half-open, in the image's pixels.
        scores: (n,) floats from 0 to 1.
        labels: (n,) strings.
    """

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray

    @classmethod
    def empty(cls) -> Self:
        return cls(as_boxes(), np.empty(0), np.empty(0, dtype=str))

    def __getitem__(self, which: int | slice | Sequence[int] | np.ndarray) -> Self:
        return super().__getitem__(np.atleast_1d(np.arange(len(self))[which]))
