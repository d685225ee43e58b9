"""The report's curves, laid out for SVG. The page's script only moves their points."""

import math
from typing import NamedTuple

import numpy as np

from detector.evaluation.tally import Tally
from detector.wording import brief

_POINTS = 300


class Axis(NamedTuple):
    title: str
    metric: str
    ticks: list[tuple[float, str]]  # each one's place, from 0 to 1, and its text
    powers: tuple[float, float] | None = None  # of ten, at the ends of a logarithmic axis

    def place(self, values: np.ndarray) -> np.ndarray:
        if not self.powers:
            return values
        low, high = self.powers
        return (np.log10(np.maximum(values, 10**low)) - low) / (high - low)


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis

    def curve(self, tally: Tally) -> np.ndarray:
        tally = tally.thinned(_POINTS)
        return self.points(tally, tally.hits, tally.alarms)

    def points(self, tally: Tally, hits: np.ndarray, wrong: np.ndarray) -> np.ndarray:
        """Return where these counts of hits and false positives lie: (n, 2), from 0 to 1."""
        recall = hits / max(tally.objects, 1)
        metrics = {
            "recall": recall,
            "missRate": 1 - recall,
            "precision": 1 - wrong / np.maximum(hits + wrong, 1),
            "rate": wrong / (tally.images or tally.windows),
        }
        return np.column_stack([axis.place(metrics[axis.metric]) for axis in (self.x, self.y)])


def make_charts(tally: Tally, other: Tally | None = None) -> list[Chart]:
    """Make charts whose axes have room for both curves."""
    units, unit = (tally.images, "image") if tally.images else (tally.windows, "window")
    most = max(each.alarms[-1] / (each.images or each.windows) for each in (tally, other or tally))
    cost = _logarithmic(f"False positives per {unit}", "rate", 1 / units, most)
    miss_rate = _logarithmic("Miss rate", "missRate", 1 / max(tally.objects, 1), 1)
    recall = _linear("Recall" if tally.images else "Detection rate", "recall")
    return [
        Chart("ROC", cost, recall),
        Chart("Miss rate", cost, miss_rate),
        Chart("Precision and recall", recall, _linear("Precision", "precision")),
    ]


def _linear(title: str, metric: str) -> Axis:
    return Axis(title, metric, [(step / 5, f"{20 * step}%") for step in range(6)])


def _logarithmic(title: str, metric: str, least: float, most: float) -> Axis:
    """Zero has a place of its own, about half a step before the first power of ten."""
    first, last = min(math.floor(math.log10(least)), -1), math.ceil(math.log10(max(most, 1)))
    stride = math.ceil((last - first) / 6)
    start = first - 0.6 * stride
    ticks = [
        ((power - start) / (last - start), f"1e{power}" if power < -3 else brief(10**power))
        for power in range(last, first - 1, -stride)
    ]
    return Axis(title, metric, [(0, "0"), *ticks], (start, last))
