"""Proposals from a dense head, which predicts a score and a box at each cell of a network's map."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from detector.features.deep import Network
from detector.features.pyramid import Pyramid
from detector.features.warping import warp_windows
from detector.geometry.boxes import areas, centres, clip_boxes, move_boxes, sizes
from detector.geometry.rotated import (
    angles,
    as_rotated,
    enclosing_boxes,
    rotate_box_axes,
    wrap_angles,
)
from detector.geometry.suppression import Overlap, non_max_suppression, order_by_score
from detector.model.box_regressor import Cascade
from detector.model.dense_head import CENTRE, OBJECT_CELLS, DenseHead, describe_cells, logistic
from detector.model.proposals.generator import ProposalGenerator, Proposals
from detector.model.record import Number

_DISTINCT = Overlap(iou=0.6, cover=1.0)  # proposals closer than this end up on the same object
_REGION_MARGIN = 0.5  # of a proposal's size: regression may yet move its centre into the region


def to_decisions(chances: Any) -> Any:
    """Put the head's chances on the scale of an SVM's decisions, with which they are averaged."""
    return 3 * np.sqrt(chances) - 1.3


class OnNetwork(ProposalGenerator, frozen=True, kw_only=True):
    """The base of the kinds that pool a network's map over a box, and regress that box."""

    regressors: Cascade = ()

    @property
    def network(self) -> Network:
        assert self.window.network
        return self.window.network

    @property
    def size_tolerance(self) -> float:
        return 1.1  # about what a pyramid's nearest level allows

    def extract(self, pyramid: Pyramid, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pool the features of each box, again after each regressor has moved it."""
        for regressor in self.regressors:
            boxes = regressor.apply(warp_windows(pyramid, self.window, boxes), boxes)
        return warp_windows(pyramid, self.window, boxes), boxes

    def summary(self) -> dict[str, Any]:
        return {"backbone": self.network.backbone.name}

    def check(self) -> None:
        super().check()
        if not self.window.network:
            raise ValueError("a dense head has no network")
        for regressor in self.regressors:
            regressor.check(self.window.length, self.reports_angles)

    def __str__(self) -> str:
        return f"the backbone {self.network.backbone.name}, with {self.network.input_size}"


class Dense(OnNetwork, frozen=True, kw_only=True, tag="dense"):
    """Proposes objects of any label. Templates with the same head share its proposals."""

    head: DenseHead
    roundness: Number | None = None  # of `enclosing_boxes`; None if its boxes are upright

    @staticmethod
    def propose(generators: Sequence["Dense"], pyramid: Pyramid) -> Iterator[Sequence[Proposals]]:
        made: dict[tuple, Proposals] = {}
        for each in generators:
            if each._identity not in made:
                made[each._identity] = each._propose(pyramid)
        yield [made[each._identity] for each in generators]

    def describe(self, pyramid: Pyramid, boxes: np.ndarray, is_crop: bool = False) -> Proposals:
        cells, boxes = self.network.cells(pyramid), self.fit_windows(boxes)
        wanted = np.sqrt(areas(boxes) / cells.strides.prod()) / OBJECT_CELLS
        steps = wanted.clip(self.head.steps[0], self.head.steps[-1])[:, None].repeat(2, axis=1)
        outputs = self.head.predict(describe_cells(cells, centres(boxes) / cells.strides, steps))
        chances = logistic(outputs[:, CENTRE])
        vectors = warp_windows(pyramid, self.window, boxes, is_crop=is_crop)
        return Proposals.of(to_decisions(chances), vectors, boxes)

    def count_windows(self, size: tuple[int, int]) -> int:
        columns, rows = self.network.input_size.shape(size)
        return sum(-(-columns // step) * -(-rows // step) for step in self.head.steps)

    @property
    def reports_angles(self) -> bool:
        return self.roundness is not None

    def fit_windows(self, boxes: np.ndarray) -> np.ndarray:
        return long_side_first(as_rotated(boxes)) if self.reports_angles else boxes

    def heights(self, boxes: np.ndarray) -> np.ndarray:
        return sizes(boxes).min(axis=1) if self.reports_angles else sizes(boxes)[:, 1]

    def upright_boxes(self, boxes: np.ndarray) -> np.ndarray:
        return enclosing_boxes(boxes, self.roundness or 1)

    def rotated_boxes(self, boxes: np.ndarray) -> np.ndarray:
        return self.fit_windows(as_rotated(boxes))

    def summary(self) -> dict[str, Any]:
        return super().summary() | ({"same_after_degrees": 180} if self.reports_angles else {})

    def check(self) -> None:
        super().check()
        self.head.check()
        if self.roundness is not None and not 1 <= self.roundness <= 100:
            raise ValueError("a box's roundness is out of range")

    @property
    def _identity(self) -> tuple:
        """Templates that were loaded from one file share the arrays, but not the records."""
        limits = self.min_size, self.max_size, self.low_threshold
        return id(self.head.first), self.reports_angles, *limits

    def _propose(self, pyramid: Pyramid) -> Proposals:
        cells, size = self.network.cells(pyramid), pyramid.size
        least = np.clip((self.low_threshold + 1.3) / 3, 0, 1) ** 2  # undoes `to_decisions`
        chances, boxes = self.head.scan(cells, least, self.reports_angles)
        # Cells are nearly square, so this hardly changes an angle.
        boxes = move_boxes(boxes, centres(boxes) * cells.strides, sizes(boxes) * cells.strides)
        boxes = clip_boxes(boxes, size)
        is_wanted = self.reaches(boxes, self.size_tolerance) & (sizes(boxes).min(axis=1) > 1)
        if pyramid.within:
            first, last = np.reshape(pyramid.within, (2, 2))
            outside = np.maximum(first - centres(boxes), centres(boxes) - last)
            is_wanted &= (outside < _REGION_MARGIN * sizes(boxes).max(axis=1, keepdims=True)).all(
                axis=1
            )
        rows = np.flatnonzero(is_wanted)
        rows = rows[order_by_score(boxes[rows], chances[rows])]
        rows = rows[non_max_suppression(boxes[rows], _DISTINCT)]
        return Proposals(to_decisions(chances[rows]), boxes[rows], partial(self.extract, pyramid))


def long_side_first(boxes: np.ndarray) -> np.ndarray:
    """Describe rotated boxes with their long sides along x, at angles within 90° of 0."""
    boxes = rotate_box_axes(boxes, np.less(*sizes(boxes).T))
    return np.column_stack([boxes[:, :4], wrap_angles(angles(boxes), 180)])
