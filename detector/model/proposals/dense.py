"""Proposals from a dense head, which predicts a score and a box at each cell of a network's map."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from detector.features.deep import Network, PooledMap
from detector.features.pyramid import Pyramid
from detector.features.warping import warp_windows
from detector.geometry.boxes import centres
from detector.geometry.regions import Bounds
from detector.model.box_regressor import Cascade
from detector.model.dense_head import BOX_OUTPUTS, DenseHead, decode_boxes
from detector.model.proposals.generator import ProposalGenerator, Proposals
from detector.model.record import Count


class Dense(ProposalGenerator, frozen=True, kw_only=True, tag="dense"):
    """Proposes the boxes of the cells near an object's centre, then regresses each onto it."""

    head: DenseHead
    output: Count  # which of the head's outputs scores its label
    regressors: Cascade = ()

    @staticmethod
    def propose(
        generators: Sequence["Dense"], pyramid: Pyramid, within: Bounds | None
    ) -> Iterator[Sequence[Proposals]]:
        yield [each._propose(pyramid) for each in generators]

    def describe(self, pyramid: Pyramid, boxes: np.ndarray, is_crop: bool = False) -> Proposals:
        cells, outputs = self._predict(pyramid)
        last = np.array(cells.shape[::-1]) - 1
        x, y = (centres(boxes) / cells.strides).astype(int).clip(0, last).T
        decisions = _local_maxima(outputs[:, self.output].reshape(cells.shape))[y, x]
        vectors = warp_windows(pyramid, self.window, boxes, is_crop=is_crop)
        return Proposals.of(decisions, vectors, boxes)

    def count_windows(self, size: tuple[int, int]) -> int:
        return math.prod(self.network.input_size.shape(size))

    @property
    def size_tolerance(self) -> float:
        return 1.1  # about what a pyramid's nearest level allows

    @property
    def network(self) -> Network:
        assert self.window.network
        return self.window.network

    def summary(self) -> dict[str, Any]:
        return {"backbone": self.network.backbone}

    def check(self) -> None:
        super().check()
        self.head.check()
        if not self.window.network or not BOX_OUTPUTS <= self.output < len(self.head.biases):
            raise ValueError("a dense head has no network, or no output for its label")
        for regressor in self.regressors:
            regressor.check(self.window.length, has_angle=False)

    def __str__(self) -> str:
        return f"{self.network.backbone}, with {self.network.input_size}"

    def _predict(self, pyramid: Pyramid) -> tuple[PooledMap, np.ndarray]:
        """Return the network's map and the head's outputs, which all the labels share."""
        cells = self.network.cells(pyramid)
        key = id(self.head.coefficients), id(cells)
        return cells, pyramid.once(key, lambda: self.head.predict(cells))

    def _propose(self, pyramid: Pyramid) -> Proposals:
        cells, outputs = self._predict(pyramid)
        decisions = outputs[:, self.output]
        best = _local_maxima(decisions.reshape(cells.shape)).ravel()
        rows = np.flatnonzero(
            (decisions >= self.low_threshold) & (decisions + self.peak_tolerance >= best)
        )
        boxes = decode_boxes(cells, outputs, rows)
        found = Proposals(decisions[rows], boxes, partial(self._extract, pyramid))
        return found[self.reaches(boxes, self.size_tolerance)]

    def _extract(self, pyramid: Pyramid, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pool the features of each box, again after each regressor has moved it."""
        for regressor in self.regressors:
            boxes = regressor.apply(warp_windows(pyramid, self.window, boxes), boxes)
        return warp_windows(pyramid, self.window, boxes), boxes


def _local_maxima(grid: np.ndarray) -> np.ndarray:
    """Return the highest of each cell and its eight neighbours."""
    return sliding_window_view(np.pad(grid, 1, "edge"), (3, 3)).max(axis=(2, 3))
