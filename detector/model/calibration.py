"""From a classifier's decision to a score."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from detector.model.record import Number, Record


class Calibration(Record, frozen=True):
    """A logistic curve. The default is what an SVM's margin suggests, before any evidence."""

    slope: Annotated[float, Meta(gt=0, le=1e30)] = 4.0
    offset: Number = 0.0

    def score(self, decisions: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-np.clip(self.slope * decisions + self.offset, -700, 700)))
