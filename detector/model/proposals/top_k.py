"""The limit on how many of an image's proposals reach the classifier."""

import math

import numpy as np

from detector.config import Share
from detector.model.record import Count, Number, Record

CROWD_FACTOR = 8  # a crowded image may take this many times as many


class TopK(Record, frozen=True):
    """Keeps the proposals with the highest decisions."""

    windows: Count  # in an image of the usual size
    share: Share = 0.0  # of the windows scanned, if that is more
    crowd_threshold: Number = 1e30  # proposals above this may exceed the limit

    def cutoff(self, decisions: np.ndarray, scanned: int) -> float:
        """Return the decision that a proposal must exceed. Equal ones stand or fall together."""
        count = max(self.windows, math.ceil(self.share * scanned))
        if len(decisions) > CROWD_FACTOR * count:
            decisions = -np.sort(-decisions)[: CROWD_FACTOR * count + 1]
        usual = min(_best_outside(decisions, count), self.crowd_threshold)
        return max(usual, _best_outside(decisions, CROWD_FACTOR * count))


def _best_outside(values: np.ndarray, count: int) -> float:
    """Return the highest value that is not among the `count` highest."""
    return -math.inf if len(values) <= count else np.partition(values, -count - 1)[-count - 1]
