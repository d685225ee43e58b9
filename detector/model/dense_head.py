"""Kernel ridge regression from the surroundings of a cell to the objects around it."""

from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta

from detector.features.deep import DEPTH, PooledMap
from detector.geometry.boxes import around
from detector.model.kernel_machine import Projection
from detector.model.record import Record
from detector.runtime.threads import map_on_threads
from detector.svm.expansion import Expansion
from detector.svm.kernels import Kernel

# A cell, its eight neighbours, and two rings of larger blocks: x, y and side, in cells.
_RING = [(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]
_BLOCKS = np.array(
    [(0, 0, 1), *((x * d, y * d, s) for d, s in ((1, 1), (3, 3), (7, 5)) for x, y in _RING)], float
)
LENGTH = len(_BLOCKS) * DEPTH
BOX_OUTPUTS = 4
_AT_ONCE = 512  # cells


class DenseHead(Record, frozen=True):
    """Its outputs are the offset of a box's centre, the logs of its sides, and one for each label.

    A label's output says, from −1 to 1, how near the centre of such an object is.
    """

    projection: Projection
    gamma: Annotated[float, Meta(gt=0, le=1e9)]
    vectors: np.ndarray  # uint8, projected
    coefficients: np.ndarray  # (outputs, vectors)
    biases: np.ndarray

    def predict(self, cells: PooledMap) -> np.ndarray:
        """Return the outputs of every cell, row by row."""

        def predict_some(centres: np.ndarray) -> np.ndarray:
            return self._expansion.decide(self.projection.apply(describe_cells(cells, centres)))

        centres = cell_centres(cells)
        parts = np.split(centres, range(_AT_ONCE, len(centres), _AT_ONCE))
        return np.concatenate(map_on_threads(predict_some, parts)) + self.biases

    def check(self) -> None:
        self.projection.check(LENGTH)
        self.expect("vectors", np.uint8, None, len(self.projection), most=127)
        self.expect("biases", np.float64, None)
        self.expect("coefficients", np.float64, len(self.biases), len(self.vectors))

    @cached_property
    def _expansion(self) -> Expansion:
        kernel = Kernel("gaussian", self.gamma)
        return Expansion(kernel, self.vectors, self.coefficients, 0.0, np.float32)


def cell_centres(cells: PooledMap) -> np.ndarray:
    """Return the x and y of every cell, row by row, in cells."""
    return np.indices(cells.shape).reshape(2, -1)[::-1].T + 0.5


def describe_cells(
    cells: PooledMap, centres: np.ndarray, zooms: np.ndarray | float = 1.0
) -> np.ndarray:
    """Return the head's input at each centre: the means of the blocks around it.

    `zooms` are (n, 1, 2). They spread the blocks in x and y, or mirror them if negative.
    """
    middles, extents = centres[:, None] + _BLOCKS[:, :2] * zooms, _BLOCKS[:, 2:] * np.abs(zooms)
    return cells.means(middles, extents).reshape(len(centres), LENGTH)


def decode_boxes(cells: PooledMap, outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the boxes that these rows of a head's outputs predict, in source pixels."""
    size = np.exp(outputs[rows, 2:4].clip(-3, 7))
    centre = cell_centres(cells)[rows] + outputs[rows, :2] * np.maximum(size, 2)
    return around(centre * cells.strides, size * cells.strides)
