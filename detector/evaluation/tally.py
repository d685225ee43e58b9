"""Counts at every threshold. Every rate and curve is read from these."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from detector.evaluation.metrics import Metrics, ratio

MAX_POINTS = 2000  # of a curve that is written or drawn
_REFERENCE_RATES = np.logspace(-2, 0, 9)  # false alarms per image, as the Caltech benchmark has
_LEAST_MISS_RATE = 1e-10  # keeps the logarithm finite
_SLACK = 1 + 1e-12  # 0.29 × 100 must allow 29 false alarms


@dataclass(frozen=True)
class OperatingPoint(Metrics):
    """What one threshold finds, and at what cost."""

    threshold: float
    objects: int
    detected: int
    missed: int
    false_alarms: int
    recall: float | None
    precision: float | None
    false_alarms_per_image: float | None
    false_alarm_rate: float | None  # per window
    seen_left_out: int = field(default=0, kw_only=True)  # images that training saw


@dataclass(frozen=True, eq=False)
class Tally:
    """Row i counts the scores of at least `thresholds[i]`. The first row lies above them all."""

    thresholds: np.ndarray  # falling
    hits: np.ndarray
    alarms: np.ndarray
    objects: int
    images: int = 0  # where false alarms are detections
    windows: int = 0  # where they are single windows

    @classmethod
    def of(
        cls,
        hits: ArrayLike,
        alarms: ArrayLike,
        objects: int,
        *,
        images: int = 0,
        windows: int = 0,
        alarm_counts: np.ndarray | None = None,
    ) -> Self:
        """From the scores of the objects that were found, and of the false alarms."""
        hits, alarms = np.asarray(hits, np.float64), np.asarray(alarms, np.float64)
        scores, rows = np.unique(np.concatenate([hits, alarms]), return_inverse=True)
        rising = np.append(scores, np.nextafter(scores.max(initial=0), np.inf))

        def from_the_top(rows: np.ndarray, counts: np.ndarray | None) -> np.ndarray:
            return np.bincount(rows, counts, len(rising))[::-1].cumsum().astype(np.int64)

        found = from_the_top(rows[: len(hits)], None)
        mistaken = from_the_top(rows[len(hits) :], alarm_counts)
        return cls(rising[::-1], found, mistaken, objects, images, windows)

    @classmethod
    def of_windows(
        cls, positives: np.ndarray, negatives: np.ndarray, counts: np.ndarray | None = None
    ) -> Self:
        """From the score of every window. `counts` says how many negatives have each score."""
        windows = len(negatives) if counts is None else int(counts.sum())
        return cls.of(positives, negatives, len(positives), windows=windows, alarm_counts=counts)

    @property
    def recall(self) -> np.ndarray:
        return self.hits / max(self.objects, 1)

    @property
    def precision(self) -> np.ndarray:
        """Where nothing is reported, nothing is wrong: 1."""
        return 1 - self.alarms / np.maximum(self.hits + self.alarms, 1)

    def rows_at(self, thresholds: ArrayLike) -> np.ndarray:
        reached = np.searchsorted(-self.thresholds, -np.asarray(thresholds), side="right")
        return np.maximum(reached - 1, 0)

    def counts_at(self, thresholds: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The hits and the false alarms."""
        rows = self.rows_at(thresholds)
        return self.hits[rows], self.alarms[rows]

    def rows_within(self, alarms: ArrayLike) -> np.ndarray:
        """The lowest thresholds that raise at most so many false alarms."""
        return np.searchsorted(self.alarms, np.asarray(alarms) * _SLACK, side="right") - 1

    def at(self, threshold: float) -> OperatingPoint:
        row = self.rows_at(threshold)
        hits, alarms = int(self.hits[row]), int(self.alarms[row])
        return OperatingPoint(
            threshold=float(threshold),
            objects=self.objects,
            detected=hits,
            missed=self.objects - hits,
            false_alarms=alarms,
            recall=ratio(hits, self.objects),
            precision=ratio(hits, hits + alarms),
            false_alarms_per_image=ratio(alarms, self.images),
            false_alarm_rate=ratio(alarms, self.windows),
        )

    def log_average_miss_rate(self) -> float:
        """The geometric mean of the miss rate, from 0.01 to 1 false alarms per image."""
        missed = 1 - self.recall[self.rows_within(_REFERENCE_RATES * self.images)]
        return float(np.exp(np.log(np.maximum(missed, _LEAST_MISS_RATE)).mean()))

    def thinned(self, points: int = MAX_POINTS) -> Self:
        """At most `points` rows. Half go to the first corners, where false alarms are rare."""
        if len(self.thresholds) <= points:
            return self
        gains, costs = np.diff(self.hits) > 0, np.diff(self.alarms) > 0
        corners = 1 + np.flatnonzero((gains[:-1] | gains[1:]) & (costs[:-1] | costs[1:]))
        by_alarms = self.rows_within(np.geomspace(1, max(self.alarms[-1], 1), points // 4))
        by_hits = np.searchsorted(self.hits, np.linspace(0, self.hits[-1], points // 4))
        rows = np.unique(np.concatenate([corners[: points // 2], by_alarms, by_hits]))
        return replace(
            self, thresholds=self.thresholds[rows], hits=self.hits[rows], alarms=self.alarms[rows]
        )
