"""The dense proposals of format 2: kernel ridge regression at each cell, with an output a label.

Training no longer makes this kind.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.lib.stride_tricks import sliding_window_view

from detector.features.pooling import DEPTH, PooledMap
from detector.features.pyramid import Pyramid
from detector.features.warping import warp_windows
from detector.geometry.boxes import around, centres
from detector.model.kernel_machine import Projection
from detector.model.proposals.dense import OnNetwork
from detector.model.proposals.generator import Proposals
from detector.model.record import Count, Record
from detector.runtime.threads import map_on_threads
from detector.svm.expansion import Expansion
from detector.svm.kernels import Kernel

# A cell, its eight neighbours, and two rings of larger blocks: x, y and side, in cells.
_RING = [(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]
_BLOCKS = np.array(
    [(0, 0, 1), *((x * d, y * d, s) for d, s in ((1, 1), (3, 3), (7, 5)) for x, y in _RING)], float
)
_BOX_OUTPUTS = 4  # the offset of a box's centre, and the logs of its sides
_AT_ONCE = 512  # cells


class KernelHead(Record, frozen=True):
    projection: Projection
    gamma: Annotated[float, Meta(gt=0, le=1e9)]
    vectors: np.ndarray  # uint8, projected
    coefficients: np.ndarray  # (outputs, vectors)
    biases: np.ndarray

    def predict(self, cells: PooledMap) -> np.ndarray:
        """Return (rows, columns, outputs)."""

        def predict_some(places: np.ndarray) -> np.ndarray:
            means = cells.means(places[:, None] + _BLOCKS[:, :2], _BLOCKS[:, 2:])
            return self._expansion.decide(self.projection.apply(means.reshape(len(places), -1)))

        places = np.indices(cells.shape).reshape(2, -1)[::-1].T + 0.5
        parts = map_on_threads(
            predict_some, np.split(places, range(_AT_ONCE, len(places), _AT_ONCE))
        )
        return (np.concatenate(parts) + self.biases).reshape(*cells.shape, -1)

    def check(self) -> None:
        self.projection.check(len(_BLOCKS) * DEPTH)
        self.expect("vectors", np.uint8, None, len(self.projection), most=127)
        self.expect("biases", np.float64, None)
        self.expect("coefficients", np.float64, len(self.biases), len(self.vectors))

    @cached_property
    def _expansion(self) -> Expansion:
        kernel = Kernel("gaussian", self.gamma)
        return Expansion(kernel, self.vectors, self.coefficients, 0.0, np.float32)


class KernelRidge(OnNetwork, frozen=True, kw_only=True, tag="kernel ridge"):
    head: KernelHead
    output: Count  # which of the head's outputs scores its label

    @staticmethod
    def propose(
        generators: Sequence["KernelRidge"], pyramid: Pyramid
    ) -> Iterator[Sequence[Proposals]]:
        yield [each._propose(pyramid) for each in generators]

    def describe(self, pyramid: Pyramid, boxes: np.ndarray, is_crop: bool = False) -> Proposals:
        cells, _, best = self._predict(pyramid)
        x, y = (
            (centres(boxes) / cells.strides).astype(int).clip(0, np.array(best.shape[::-1]) - 1).T
        )
        vectors = warp_windows(pyramid, self.window, boxes, is_crop=is_crop)
        return Proposals.of(best[y, x], vectors, boxes)

    def count_windows(self, size: tuple[int, int]) -> int:
        return math.prod(self.network.input_size.shape(size))

    def check(self) -> None:
        super().check()
        self.head.check()
        if not _BOX_OUTPUTS <= self.output < len(self.head.biases):
            raise ValueError("a dense head has no output for its label")

    def _predict(self, pyramid: Pyramid) -> tuple[PooledMap, np.ndarray, np.ndarray]:
        """Return the map, the head's outputs, and the label's highest around each cell."""
        cells = self.network.cells(pyramid)
        key = id(self.head.coefficients), id(cells)
        outputs = pyramid.once(key, lambda: self.head.predict(cells))
        around_each = sliding_window_view(np.pad(outputs[..., self.output], 1, "edge"), (3, 3))
        return cells, outputs, around_each.max(axis=(2, 3))

    def _propose(self, pyramid: Pyramid) -> Proposals:
        cells, outputs, best = self._predict(pyramid)
        decisions = outputs[..., self.output]
        is_peak = (decisions >= self.low_threshold) & (decisions + self.peak_tolerance >= best)
        size = np.exp(outputs[is_peak, 2:4].clip(-3, 7))
        centre = np.argwhere(is_peak)[:, ::-1] + 0.5 + outputs[is_peak, :2] * np.maximum(size, 2)
        boxes = around(centre * cells.strides, size * cells.strides)
        found = Proposals(decisions[is_peak], boxes, partial(self.extract, pyramid))
        return found[self.reaches(boxes, self.size_tolerance)]
