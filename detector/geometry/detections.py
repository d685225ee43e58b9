"""What a detector returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from detector.geometry.boxes import as_boxes


@dataclass(frozen=True, eq=False)
class Detections:
    """The objects found in one image, best first. Index it with a mask, a slice or indices."""

    boxes: np.ndarray  # (n, 4) float
    scores: np.ndarray  # (n,) float, 0 to 1
    labels: np.ndarray  # (n,) str

    @classmethod
    def empty(cls) -> Self:
        return cls(as_boxes(), np.empty(0), np.empty(0, dtype=str))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: int | slice | Sequence[int] | np.ndarray) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[which])
        return type(self)(self.boxes[rows], self.scores[rows], self.labels[rows])
