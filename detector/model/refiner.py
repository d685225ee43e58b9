"""The box refiner: the stage after suppression, which moves each side of a box."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from msgspec import Meta

from detector.columns import Columns
from detector.config import Share
from detector.features.deep import Network
from detector.features.pyramid import Pyramid
from detector.model.record import Record
from detector.refinement.network import Prediction, count_parameters, predict
from detector.refinement.patches import CHANNELS, cut_patches, make_inputs
from detector.refinement.sides import move_sides
from detector.runtime.threads import map_on_threads

_CHUNK = 8  # boxes at once, whose layers stay in the processor's cache
_FAR = 0.14  # of a box: after such a shift it gets a second pass. One for all gains no more
# Sides are also uncertain where objects touch or the lens is soft. A sure object must outlast that.
_LEAST_QUALITY = 0.7


@dataclass(frozen=True, eq=False)
class RefinedBoxes(Columns):
    boxes: np.ndarray
    spreads: np.ndarray  # how uncertain each one's sides are, as a share of it


class Refiner(Record, frozen=True, kw_only=True):
    """One label's use of a network. Labels that were trained together share its parameters."""

    parameters: np.ndarray  # float32
    network: Network | None = None  # whose map it sees beside the pixels
    is_rotated: bool = False  # whether it refines rotated boxes, with their angles
    strength: Share = 1.0  # the share of each predicted shift that is made
    # A box whose sides are less certain than usual loses score, by exp(−penalty × the excess):
    usual_spread: Share = 1.0
    penalty: Annotated[float, Meta(ge=0, le=1000)] = 0.0

    def refine(self, pyramid: Pyramid, boxes: np.ndarray) -> RefinedBoxes:
        """Move the sides of each box all the way. There must be at least one box."""
        parts = np.split(boxes, range(_CHUNK, len(boxes), _CHUNK))
        return RefinedBoxes.joined(map_on_threads(partial(self._refine_some, pyramid), parts))

    def quality(self, spreads: np.ndarray) -> np.ndarray:
        """Return the factor, at most 1, on each box's score."""
        return np.exp(-self.penalty * (spreads - self.usual_spread).clip(0)).clip(_LEAST_QUALITY)

    def check(self) -> None:
        channels = CHANNELS * (2 if self.network else 1)
        self.expect("parameters", np.float32, count_parameters(channels), most=1000)
        if self.network:
            self.network.check()

    def _refine_some(self, pyramid: Pyramid, boxes: np.ndarray) -> RefinedBoxes:
        first = self._predict(pyramid, boxes)
        boxes = move_sides(boxes, first.shifts, first.slopes)
        if (is_far := np.abs(first.shifts).max(axis=1) > _FAR).any():
            second = self._predict(pyramid, boxes[is_far])
            boxes[is_far] = move_sides(boxes[is_far], second.shifts, second.slopes)
        return RefinedBoxes(boxes, first.spreads)

    def _predict(self, pyramid: Pyramid, boxes: np.ndarray) -> Prediction:
        return predict(self.parameters, make_inputs(cut_patches(pyramid, self.network, boxes)))
