"""A stage that only models of formats 1 and 2 have. It biases sizes, so none is trained now."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from detector.config import Share
from detector.geometry.boxes import centres, move_boxes, sizes
from detector.model.calibration import Calibration
from detector.model.record import Record, Size

_MOST_DEVIATIONS = 3.0  # a stranger size counts as no stranger, so a clear object still shows


class SizePrior(Record, frozen=True):
    """Favours the size that objects usually have."""

    width: Size  # in source pixels
    height: Size
    spread: Annotated[float, Meta(ge=0.01, le=100)]  # the standard deviation of the log size
    pull: Share = 0.0  # the share of the way to the usual size that a box goes
    penalty: Share = 0.0  # taken from a decision, per squared deviation
    calibration: Calibration = Calibration()  # of the decisions that it has lowered

    def apply(self, boxes: np.ndarray, decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reach = _MOST_DEVIATIONS * self.spread
        away = np.log(sizes(boxes) / (self.width, self.height)).clip(-reach, reach)
        pulled = move_boxes(boxes, centres(boxes), sizes(boxes) * np.exp(-self.pull * away))
        return pulled, decisions - self.penalty * (away.mean(axis=1) / self.spread) ** 2
