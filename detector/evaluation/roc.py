"""The ROC of a tally of windows, and the figures that sum it up."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from detector.evaluation.metrics import Metrics
from detector.evaluation.tally import Tally


@dataclass(frozen=True, repr=False)
class Roc(Metrics):
    """Points from (0, 0) to (1, 1). Each is exact, though a long curve leaves some out."""

    false_alarm_rate: list[float]
    detection_rate: list[float]
    threshold: list[float]

    @classmethod
    def of(cls, tally: Tally) -> Self:
        few = tally.thinned()
        return cls(_false_alarm_rates(few).tolist(), few.recall.tolist(), few.thresholds.tolist())

    def __repr__(self) -> str:
        return f"<Roc of {len(self.threshold)} points>"


def area_under_roc(tally: Tally) -> float:
    """The chance that a positive outscores a negative, with a tie counting as half."""
    heights = (tally.recall[1:] + tally.recall[:-1]) / 2
    return float((np.diff(tally.alarms) * heights).sum() / tally.windows)


def equal_error_rate(tally: Tally) -> float:
    """Where the curve has as many misses as false alarms, each as a share of its kind."""
    rates = _false_alarm_rates(tally)
    return float(np.interp(1, rates + tally.recall, rates))


def detection_rate_at(tally: Tally, false_alarm_rate: float) -> float:
    """The best that any threshold does within this rate. Nothing is interpolated."""
    return float(tally.recall[tally.rows_within(false_alarm_rate * tally.windows)])


def _false_alarm_rates(tally: Tally) -> np.ndarray:
    return tally.alarms / tally.windows
