"""The screen of a deep template: for each cell of the network's map, a score and a box."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta

from detector.columns import Columns
from detector.features.deep import DEPTH, Network, PooledMap
from detector.features.pyramid import Pyramid
from detector.geometry.boxes import around
from detector.model.kernel_machine import Projection
from detector.model.record import Count, Record
from detector.runtime.threads import map_on_threads
from detector.svm.expansion import Expansion
from detector.svm.kernels import Kernel

# A cell, its eight neighbours, and two rings of larger blocks: x, y and side, in cells.
_RING = [(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]
BLOCKS = np.array(
    [(0, 0, 1), *((x * d, y * d, s) for d, s in ((1, 1), (3, 3), (7, 5)) for x, y in _RING)], float
)
LENGTH = len(BLOCKS) * DEPTH
_AT_ONCE = 512  # cells


@dataclass(frozen=True, eq=False)
class Proposals(Columns):
    """Stands in for the `Hits` of a screen that slides."""

    windows: np.ndarray
    decisions: np.ndarray

    def boxes(self) -> np.ndarray:
        return self.windows


def cell_centres(cells: PooledMap) -> np.ndarray:
    return np.indices(cells.shape).reshape(2, -1)[::-1].T + 0.5


def describe(cells: PooledMap, centres: np.ndarray, zooms: np.ndarray | float = 1.0) -> np.ndarray:
    """`zooms` are (n, 1, 2): they spread the blocks in x and y, or mirror them if negative."""
    middles, extents = centres[:, None] + BLOCKS[:, :2] * zooms, BLOCKS[:, 2:] * np.abs(zooms)
    return cells.means(middles, extents).reshape(len(centres), LENGTH)


class Proposer(Record, frozen=True):
    """Kernel ridge regression. All the labels share its arrays, and so one pass over an image."""

    projection: Projection
    gamma: Annotated[float, Meta(gt=0, le=1e9)]
    vectors: np.ndarray  # uint8, projected
    # Rows for the offset of a box's centre and the logs of its sides, then one for each label:
    coefficients: np.ndarray
    biases: np.ndarray
    row: Count  # of its own label, which says from −1 to 1 how near an object's centre is

    def propose(
        self, network: Network, pyramid: Pyramid, threshold: float, tolerance: float
    ) -> Proposals:
        """The boxes of the cells that pass, as a sliding screen's windows would."""
        cells = network.cells(pyramid)
        outputs = pyramid.once((id(self.coefficients), id(cells)), lambda: self._outputs(cells))
        decisions = outputs[:, self.row]
        grid = np.pad(decisions.reshape(cells.shape), 1, "edge")
        best = np.lib.stride_tricks.sliding_window_view(grid, (3, 3)).max(axis=(2, 3)).ravel()
        passed = (decisions >= threshold) & (decisions + tolerance >= best)
        size = np.exp(outputs[passed, 2:4].clip(-3, 7))
        centre = cell_centres(cells)[passed] + outputs[passed, :2] * np.maximum(size, 2)
        return Proposals(around(centre * cells.strides, size * cells.strides), decisions[passed])

    def _outputs(self, cells: PooledMap) -> np.ndarray:
        def predict(centres: np.ndarray) -> np.ndarray:
            return self._expansion.decide(self.projection.apply(describe(cells, centres)))

        centres = cell_centres(cells)
        parts = np.split(centres, range(_AT_ONCE, len(centres), _AT_ONCE))
        return np.concatenate(map_on_threads(predict, parts)) + self.biases

    def check(self, length: int) -> None:
        self.projection.check(LENGTH)
        self.expect("vectors", np.uint8, None, len(self.projection), most=127)
        self.expect("biases", np.float64, None)
        self.expect("coefficients", np.float64, len(self.biases), len(self.vectors))
        if not 4 <= self.row < len(self.biases):
            raise ValueError("a proposer has no row for its label")

    @cached_property
    def _expansion(self) -> Expansion:
        kernel = Kernel("gaussian", self.gamma)
        return Expansion(kernel, self.vectors, self.coefficients, 0.0, np.float32)
