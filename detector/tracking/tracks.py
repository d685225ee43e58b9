"""Objects in motion: a Kalman filter on each one's centre, with a constant velocity."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from detector.columns import Columns
from detector.datasets.detections import Detections
from detector.geometry.boxes import centres, sizes

# Standard deviations, in widths and heights of the object:
JITTER = 0.1  # of a detection's centre
_ACCELERATION = 0.04  # in a frame
_FIRST_SPEED = 0.4

_SURPRISE = 2.5  # standard deviations
_SIZE_GAIN = 0.5  # how far a track's size moves towards each detection's


@dataclass(frozen=True, eq=False)
class Tracks(Columns):
    ids: np.ndarray
    labels: np.ndarray
    sighted: np.ndarray  # the centre of its last detection
    centres: np.ndarray
    velocities: np.ndarray  # pixels in the usual interval between frames
    sizes: np.ndarray
    covariances: np.ndarray  # (n, 2, 2) of place and speed, in sizes, and alike for x and y
    hits: np.ndarray  # how often it was seen
    misses: np.ndarray  # and how often not, since the last time

    @classmethod
    def start(cls, ids: np.ndarray, found: Detections, velocity: np.ndarray) -> Self:
        count = len(ids)
        return cls(
            ids=ids,
            labels=found.labels,
            sighted=centres(found.boxes),
            centres=centres(found.boxes),
            velocities=np.tile(velocity, (count, 1)),
            sizes=box_sizes(found),
            covariances=np.tile(np.diag([JITTER, _FIRST_SPEED]) ** 2, (count, 1, 1)),
            hits=np.ones(count, int),
            misses=np.zeros(count, int),
        )

    @property
    def variances(self) -> np.ndarray:
        """The variance of a detection's distance from each track's centre."""
        return self.covariances[:, 0, 0] + JITTER**2

    def predict(self, frames: float) -> Self:
        motion = np.array([[1, frames], [0, 1]])
        noise = np.array([[frames**3 / 3, frames**2 / 2], [frames**2 / 2, frames]])
        return replace(
            self,
            centres=self.centres + frames * self.velocities,
            covariances=motion @ self.covariances @ motion.T + _ACCELERATION**2 * noise,
            misses=self.misses + 1,
        )

    def correct(self, found: Detections) -> Self:
        """Update each track with one detection."""
        errors = centres(found.boxes) - self.centres
        # An error beyond all jitter means that the speed has just changed.
        excess = (((errors / self.sizes) ** 2).sum(axis=1) - _SURPRISE**2 * self.variances).clip(0)
        covariances = self.covariances + excess[:, None, None]
        gains = covariances[:, 0] / (self.variances + excess)[:, None]
        return replace(
            self,
            labels=found.labels,
            sighted=centres(found.boxes),
            centres=self.centres + gains[:, :1] * errors,
            velocities=self.velocities + gains[:, 1:] * errors,
            sizes=self.sizes + _SIZE_GAIN * (box_sizes(found) - self.sizes),
            covariances=covariances - gains[:, :, None] * covariances[:, :1],
            hits=self.hits + 1,
            misses=np.zeros_like(self.misses),
        )


def box_sizes(found: Detections) -> np.ndarray:
    """Return each width and height, as at least a pixel, so that they can be divided by."""
    return sizes(found.boxes).clip(1)
