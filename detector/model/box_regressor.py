"""From a window to its object's box."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from detector.geometry.boxes import centres, is_rotated, move_boxes, sizes
from detector.geometry.rotated import along_axes
from detector.model.plane import weighted_sums
from detector.model.record import Number, Record

_MAX_CORRECTION = 0.7  # of the size, or its log: keeps a box on background from running away


class BoxRegressor(Record, frozen=True):
    """Predicts the shifts along a box's axes, the logs of its sides' changes, and any turn."""

    weights: np.ndarray  # float32 (4 or 5, bytes of the window)
    biases: Annotated[tuple[Number, ...], Meta(min_length=4, max_length=5)]

    @staticmethod
    def corrections(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Return what `apply` should predict, to turn `found` into `truth`."""
        shift = along_axes(found, centres(truth) - centres(found), back=True) / sizes(found)
        turn = np.radians(truth[:, 4:] - found[:, 4:])
        return np.hstack([shift, np.log(sizes(truth) / sizes(found)), turn])

    def apply(self, vectors: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        change = weighted_sums(vectors, self.weights) + self.biases
        change, size = change.clip(-_MAX_CORRECTION, _MAX_CORRECTION), sizes(boxes)
        centre = centres(boxes) + along_axes(boxes, change[:, :2] * size)
        boxes = move_boxes(boxes, centre, size * np.exp(change[:, 2:4]))
        if is_rotated(boxes):
            boxes[:, 4] += np.degrees(change[:, 4])
        return boxes

    def check(self, length: int, has_angle: bool) -> None:
        self.expect("weights", np.float32, len(self.biases), length)
        if len(self.biases) != 4 + has_angle:
            raise ValueError("a box regressor disagrees on whether boxes have angles")


Cascade = Annotated[tuple[BoxRegressor, ...], Meta(max_length=4)]  # applied one after another
