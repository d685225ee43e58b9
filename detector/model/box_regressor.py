"""From a window to its object's box."""

import numpy as np

from detector.geometry.boxes import around, centres, sizes
from detector.model.plane import weighted_sums
from detector.model.record import Number, Record

_MAX_CORRECTION = 0.7  # of the size, or its log: keeps a box on background from running away


class BoxRegressor(Record, frozen=True):
    """Predicts the shifts in x and y, and the logs of the changes in width and height."""

    weights: np.ndarray  # float32 (4, bytes of the window)
    biases: tuple[Number, Number, Number, Number]

    @staticmethod
    def corrections(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """What `apply` should predict, to turn `found` into `truth`."""
        shift = (centres(truth) - centres(found)) / sizes(found)
        return np.hstack([shift, np.log(sizes(truth) / sizes(found))])

    def apply(self, vectors: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        change = weighted_sums(vectors, self.weights) + self.biases
        change, size = change.clip(-_MAX_CORRECTION, _MAX_CORRECTION), sizes(boxes)
        return around(centres(boxes) + change[:, :2] * size, size * np.exp(change[:, 2:]))

    def check(self, length: int) -> None:
        self.expect("weights", np.float32, 4, length)
