"""Evaluation on whole images with true boxes."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from statistics import fmean
from typing import Any

import numpy as np

from detector.datasets.detections import Detections
from detector.datasets.sample import Dataset, Sample
from detector.detection.search import Search
from detector.detection.views import View, describe_views
from detector.errors import SettingsError
from detector.evaluation.average_precision import IOU_THRESHOLDS, average_precision
from detector.evaluation.confusion import ConfusedObject, confusion_matrix, find_confused
from detector.evaluation.count_error import ImageCounts
from detector.evaluation.matching import FALSE_ALARM, IGNORED
from detector.evaluation.metrics import Comparable, Metrics
from detector.evaluation.outcomes import CORRECT, Outcomes, match_detections
from detector.evaluation.seen import NONE_SEEN, Seen
from detector.evaluation.tally import Tally
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.wording import first_few

log = logging.getLogger(__name__)

AP_DEFINITION = "COCO: 101-point interpolation; AP is the mean over IoU 0.50 to 0.95"
_ORIENTED = ("oriented_ap50", "oriented_ap75", "oriented_ap")
_AT_75 = int(np.argmin(abs(IOU_THRESHOLDS - 0.75)))


@dataclass(frozen=True)
class LabelMetrics(Metrics):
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
    _: KW_ONLY
    oriented_ap50: float | None  # these four need angles in the model and in the annotations
    oriented_ap75: float | None
    oriented_ap: float | None
    median_angle_error: float | None
    count_error: float | None
    count_bias: float | None
    exact_counts: float | None


@dataclass(frozen=True)
class BoxEvaluation(Comparable, LabelMetrics):
    """Average precisions and the miss rate are means over the labels; the rest pool them."""

    threshold: float
    iou: float
    images: int
    ap_definition: str = field(repr=False)
    labels: dict[str, LabelMetrics] = field(repr=False)
    confusions: dict[str, dict[str, int]] = field(repr=False)  # true label, then reported label
    labels_left_out: list[str]
    skipped: list[str] = field(repr=False)
    seen_in_training: int
    seen_left_out: int
    thresholds: dict[str, float] = field(repr=False)  # `threshold` is the lowest of these
    confusion_matrix: list[list[int]] = field(repr=False)  # in the order of `labels`
    warnings: dict[str, str] = field(repr=False)  # for each image that is far from training


@dataclass(frozen=True, eq=False)
class Evaluator:
    """How detections are matched to annotations."""

    thresholds: dict[str, float]  # of the labels that are scored
    iou: float = 0.5
    oriented: bool = False  # whether rotated boxes decide what is right

    def __post_init__(self) -> None:
        if not 0 < self.iou <= 1:
            raise SettingsError(f"iou is {self.iou}; give an overlap above 0 and at most 1.")

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.thresholds)

    def is_reported(self, matched: Outcomes) -> np.ndarray:
        return matched.scores >= np.array(list(self.thresholds.values()))[matched.labels]

    def truth(self, sample: Sample) -> np.ndarray:
        return sample.outlines if self.oriented else sample.boxes

    def match_detections(self, found: Detections, sample: Sample) -> Outcomes:
        """Match those of the labels that are scored."""
        found = found[np.isin(found.labels, self.labels)]
        return match_detections(found, sample, self.labels, self.iou, self.oriented)


@dataclass(frozen=True, eq=False)
class MatchedImages:
    evaluator: Evaluator
    truth: Dataset
    matched: Sequence[Outcomes]  # one for each sample
    seen: Seen = NONE_SEEN
    search: Search | None = None  # None for predictions that were made elsewhere
    warnings: dict[str, str] = field(default_factory=dict)

    @cached_property
    def tally(self) -> Tally:
        return self._tally(self.evaluator.labels, self._all)

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        return {label: self._tally([label], self._of(label)) for label in self.evaluator.labels}

    def image_counts(self, labels: Sequence[str]) -> ImageCounts:
        indices = {label: self.evaluator.labels.index(label) for label in labels}
        return ImageCounts.of(self.matched, self.truth.samples, indices)

    def confused_objects(self) -> list[ConfusedObject]:
        pairs, labels = zip(self.matched, self.truth.samples, strict=True), self.evaluator.labels
        return [each for pair in pairs for each in find_confused(*pair, labels)]

    def metrics(self) -> BoxEvaluation:
        labels = {label: self._label_metrics(label) for label in self.evaluator.labels}
        names = ("ap50", "ap75", "ap", "ap_at_iou", "log_average_miss_rate", *_ORIENTED)
        reported = self._all[self.evaluator.is_reported(self._all)]
        pooled = _counts(self._tally(self.evaluator.labels, reported), 0)
        pooled.update({name: _mean(each[name] for each in labels.values()) for name in names})
        counts = [(each.detected, each.missed, each.false_alarms) for each in labels.values()]
        thresholds = list(self.evaluator.thresholds.values())
        return BoxEvaluation(
            **pooled,
            **self.image_counts(self.evaluator.labels).metrics(self.evaluator.thresholds),
            median_angle_error=self._angle_error(self._all),
            threshold=min(thresholds),
            iou=self.evaluator.iou,
            images=len(self.matched),
            ap_definition=AP_DEFINITION,
            labels=labels,
            confusions=self._confusion_counts(),
            labels_left_out=[label for label in self.truth.labels if label not in labels],
            skipped=list(self.truth.skipped),
            seen_in_training=self.seen.count,
            seen_left_out=len(self.seen.left_out),
            thresholds=self.evaluator.thresholds,
            confusion_matrix=confusion_matrix(self.confused_objects(), thresholds, counts).tolist(),
            warnings=self.warnings,
        )

    def _label_metrics(self, label: str) -> LabelMetrics:
        tally, own = self.tallies[label], self._of(label)
        scores, ranked = own.scores[own.ranked], own[own.ranked]

        def ap(outcomes: np.ndarray) -> float | None:
            counts = outcomes != IGNORED
            value = average_precision(scores[counts], outcomes[counts] == CORRECT, tally.objects)
            return value if tally.objects else None

        by_overlap = [ap(outcomes) for outcomes in ranked.coco_outcomes.T]
        oriented: list[float | None] = [None] * len(by_overlap)
        if ranked.oriented_outcomes is not None:
            oriented = [ap(outcomes) for outcomes in ranked.oriented_outcomes.T]
        return LabelMetrics(
            ap50=by_overlap[0],
            ap75=by_overlap[_AT_75],
            ap=_mean(by_overlap),
            ap_at_iou=ap(ranked.outcomes),
            log_average_miss_rate=tally.log_average_miss_rate() if tally.objects else None,
            **_counts(tally, self.evaluator.thresholds[label]),
            oriented_ap50=oriented[0],
            oriented_ap75=oriented[_AT_75],
            oriented_ap=_mean(oriented),
            median_angle_error=self._angle_error(own),
            **self.image_counts([label]).metrics(self.evaluator.thresholds),
        )

    def _angle_error(self, matched: Outcomes) -> float | None:
        errors = matched[(matched.claims >= 0) & self.evaluator.is_reported(matched)].angle_errors
        return None if errors is None or not len(errors) else float(np.median(errors))

    def _confusion_counts(self) -> dict[str, dict[str, int]]:
        counts = Counter[tuple[str, str]]()
        for matched, sample in zip(self.matched, self.truth.samples, strict=True):
            wrong = matched[(matched.confused >= 0) & self.evaluator.is_reported(matched)]
            for row, label in zip(wrong.confused, wrong.labels, strict=True):
                counts[sample.labels[row], self.evaluator.labels[label]] += 1
        table: dict[str, dict[str, int]] = {}
        for (true, reported), count in counts.most_common():
            table.setdefault(true, {})[reported] = count
        return table

    def _tally(self, labels: Sequence[str], matched: Outcomes) -> Tally:
        hits, alarms = (matched.scores[matched.outcomes == each] for each in (CORRECT, FALSE_ALARM))
        objects = sum(self._objects[label] for label in labels)
        return Tally.of(hits, alarms, objects, images=len(self.matched))

    def _of(self, label: str) -> Outcomes:
        return self._all[self._all.labels == self.evaluator.labels.index(label)]

    @cached_property
    def _objects(self) -> Counter[str]:
        return Counter(label for sample in self.truth.samples for label in sample.labels)

    @cached_property
    def _all(self) -> Outcomes:
        return Outcomes.joined(self.matched)


def search_images(
    search: Search, evaluator: Evaluator, truth: Dataset, seen: Seen
) -> MatchedImages:
    """Detect in each image, and match. Say which views were used, and what cannot be trusted."""
    results = map_on_cluster(partial(_detect_and_match, search, evaluator), truth.samples)
    done = list(zip(track(results, "Detecting", len(truth.samples)), truth.samples, strict=True))
    for line in describe_views(Counter(view for (_, view, _), _ in done)):
        log.info("%s", line)
    warnings = {sample.name: warning for (*_, warning), sample in done if warning}
    if warnings:
        log.warning("%s", first_few([f"{k}: {text}" for k, text in warnings.items()], "\n  "))
    matched = [outcomes for (outcomes, *_), _ in done]
    return MatchedImages(evaluator, truth, matched, seen, search, warnings)


def _detect_and_match(
    search: Search, evaluator: Evaluator, sample: Sample
) -> tuple[Outcomes, View, str | None]:
    found, warning, view, _ = search.run(sample.image)
    return evaluator.match_detections(found, sample), view, warning


def _counts(tally: Tally, threshold: float) -> dict[str, Any]:
    point = tally.at(threshold).to_dict()
    del point["threshold"], point["false_alarm_rate"], point["seen_left_out"]
    return point


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None
