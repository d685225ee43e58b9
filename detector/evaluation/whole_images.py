"""Evaluation on whole images with true boxes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from statistics import fmean
from typing import Any

import numpy as np

from detector.data.sample import Dataset, Sample
from detector.detection.detector import Detector
from detector.errors import SettingsError
from detector.evaluation.average_precision import IOU_THRESHOLDS, average_precision
from detector.evaluation.figures import Figures
from detector.evaluation.judging import CORRECT, Judged, judge
from detector.evaluation.matching import FALSE_ALARM, IGNORED
from detector.evaluation.tally import Tally
from detector.geometry.detections import Detections
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track

AP_DEFINITION = "COCO: 101-point interpolation; AP is the mean over IoU 0.50 to 0.95"
_AT_75 = int(np.argmin(abs(IOU_THRESHOLDS - 0.75)))


@dataclass(frozen=True)
class LabelFigures(Figures):
    ap50: float | None
    ap75: float | None
    ap: float | None
    ap_at_iou: float | None
    log_average_miss_rate: float | None
    objects: int
    detected: int
    missed: int
    false_alarms: int
    recall: float | None
    precision: float | None
    false_alarms_per_image: float | None


@dataclass(frozen=True)
class BoxEvaluation(LabelFigures):
    """The first five figures are means over the labels; the counts and rates pool them."""

    threshold: float
    iou: float
    images: int
    ap_definition: str = field(repr=False)
    labels: dict[str, LabelFigures] = field(repr=False)
    confusions: dict[str, dict[str, int]] = field(repr=False)  # true label, then reported label
    labels_left_out: list[str]
    skipped: list[str] = field(repr=False)
    seen_in_training: int


@dataclass(frozen=True, eq=False)
class Evaluator:
    """How a detector is run and judged."""

    detector: Detector
    labels: tuple[str, ...]
    iou: float = 0.5
    min_size: float | None = None
    max_size: float | None = None
    exhaustive: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.iou <= 1:
            raise SettingsError(f"iou is {self.iou}; give an overlap above 0 and at most 1.")

    def detect(self, sample: Sample) -> Detections:
        """Every candidate. A threshold only filters this list, so one run serves them all."""
        found = self.detector.detect(
            sample.image, 0, self.min_size, self.max_size, exhaustive=self.exhaustive
        )
        return found[np.isin(found.labels, self.labels)]

    def judge(self, found: Detections, sample: Sample) -> Judged:
        return judge(found, sample, self.labels, self.iou, self.detector.threshold)


@dataclass(frozen=True, eq=False)
class JudgedImages:
    evaluator: Evaluator
    truth: Dataset
    judged: Sequence[Judged]  # one for each sample
    seen_in_training: int = 0

    @cached_property
    def tally(self) -> Tally:
        return self._tally(self.evaluator.labels)

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        return {label: self._tally([label]) for label in self.evaluator.labels}

    def figures(self) -> BoxEvaluation:
        labels = {label: self._label_figures(label) for label in self.evaluator.labels}
        names = ("ap50", "ap75", "ap", "ap_at_iou", "log_average_miss_rate")
        pooled = self._counts(self.tally)
        pooled.update({name: _mean(each[name] for each in labels.values()) for name in names})
        return BoxEvaluation(
            **pooled,
            threshold=self.evaluator.detector.threshold,
            iou=self.evaluator.iou,
            images=len(self.judged),
            ap_definition=AP_DEFINITION,
            labels=labels,
            confusions=self._confusions(),
            labels_left_out=[label for label in self.truth.labels if label not in labels],
            skipped=list(self.truth.skipped),
            seen_in_training=self.seen_in_training,
        )

    def _label_figures(self, label: str) -> LabelFigures:
        tally, rows = self.tallies[label], self._rows_of([label]) & self._all.ranked
        scores = self._all.scores[rows]

        def ap(outcomes: np.ndarray) -> float | None:
            counts = outcomes != IGNORED
            value = average_precision(scores[counts], outcomes[counts] == CORRECT, tally.objects)
            return value if tally.objects else None

        by_overlap = [ap(outcomes) for outcomes in self._all.coco_outcomes[rows].T]
        return LabelFigures(
            ap50=by_overlap[0],
            ap75=by_overlap[_AT_75],
            ap=_mean(by_overlap),
            ap_at_iou=ap(self._all.outcomes[rows]),
            log_average_miss_rate=tally.log_average_miss_rate() if tally.objects else None,
            **self._counts(tally),
        )

    def _counts(self, tally: Tally) -> dict[str, Any]:
        point = tally.at(self.evaluator.detector.threshold).to_dict()
        del point["threshold"], point["false_alarm_rate"]
        return point

    def _confusions(self) -> dict[str, dict[str, int]]:
        table: dict[str, dict[str, int]] = {}
        for (true, reported), count in self._all.confusions.most_common():
            table.setdefault(true, {})[reported] = count
        return table

    def _tally(self, labels: Sequence[str]) -> Tally:
        rows = self._rows_of(labels)
        scores, outcomes = self._all.scores[rows], self._all.outcomes[rows]
        objects = sum(self._objects[label] for label in labels)
        hits, alarms = scores[outcomes == CORRECT], scores[outcomes == FALSE_ALARM]
        return Tally.of(hits, alarms, objects, images=len(self.judged))

    def _rows_of(self, labels: Sequence[str]) -> np.ndarray:
        return np.isin(self._all.labels, [self.evaluator.labels.index(label) for label in labels])

    @cached_property
    def _objects(self) -> Counter[str]:
        return Counter(label for sample in self.truth.samples for label in sample.labels)

    @cached_property
    def _all(self) -> Judged:
        return Judged.joined(self.judged)


def judge_images(evaluator: Evaluator, samples: Sequence[Sample]) -> list[Judged]:
    judged = map_on_cluster(partial(_detect_and_judge, evaluator), samples)
    return list(track(judged, "Detecting", len(samples)))


def _detect_and_judge(evaluator: Evaluator, sample: Sample) -> Judged:
    return evaluator.judge(evaluator.detect(sample), sample)


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None
