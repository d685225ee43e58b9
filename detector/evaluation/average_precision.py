"""Average precision, as the COCO benchmark defines it."""

import numpy as np
from numpy.typing import ArrayLike

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)


def average_precision(scores: ArrayLike, correct: ArrayLike, objects: int) -> float:
    """The best precision at or beyond each of 101 evenly spaced recalls, averaged.

    Leave ignored detections out. Equal scores keep their order. Without objects it is 0.
    """
    order = np.argsort(-np.asarray(scores, dtype=np.float64), kind="stable")
    if not objects or not len(order):
        return 0.0
    hits = np.cumsum(np.asarray(correct, dtype=bool)[order])
    precision = hits / np.arange(1, len(hits) + 1)
    best_ahead = np.maximum.accumulate(precision[::-1])[::-1]
    reached_at = np.searchsorted(hits / objects, _RECALLS)
    return float(np.append(best_ahead, 0.0)[reached_at].mean())
