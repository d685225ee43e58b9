"""Evaluation on folders of positive crops and of negatives, window by window."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from detector.datasets.crops import Crops
from detector.datasets.sample import Sample
from detector.errors import ImageError
from detector.evaluation.metrics import Comparable, ratio
from detector.evaluation.roc import Roc, area_under_roc, detection_rate_at, equal_error_rate
from detector.evaluation.seen import NONE_SEEN, Seen
from detector.evaluation.tally import Tally
from detector.evaluation.window_scores import score_crops, score_scene
from detector.model.model import Model
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track

QUOTED_RATES = ("1e-4", "1e-3", "1e-2")  # false alarms per window
_CROPS_AT_ONCE = 128


@dataclass(frozen=True)
class FolderEvaluation(Comparable):
    threshold: float
    positives: int
    negative_windows: int
    detected: int
    missed: int
    false_alarms: int
    detection_rate: float
    false_alarm_rate: float
    precision: float | None
    auc: float
    equal_error_rate: float
    detection_rate_at: dict[str, float]
    skipped: list[str] = field(repr=False)
    seen_in_training: int
    roc: Roc = field(repr=False)
    seen_left_out: int


@dataclass(frozen=True, eq=False)
class ScoredFolders:
    model: Model
    crops: Crops
    positives: np.ndarray  # a score for each crop
    negatives: np.ndarray
    scenes: Sequence[tuple[np.ndarray, np.ndarray]]  # scores, and how many windows have each
    seen: Seen = NONE_SEEN

    @cached_property
    def tally(self) -> Tally:
        singles = (self.negatives, np.ones(len(self.negatives), np.int64))
        scores, counts = map(np.concatenate, zip(singles, *self.scenes, strict=True))
        if not counts.sum():
            raise ImageError(
                "The negatives hold no window: each is too small or too narrow for the objects "
                "that the model looks for. Give crops the size of the positives, or larger images."
            )
        return Tally.of_windows(self.positives, scores, counts)

    def metrics(self) -> FolderEvaluation:
        tally = self.tally
        point = tally.at(self.model.threshold)
        return FolderEvaluation(
            threshold=point.threshold,
            positives=tally.objects,
            negative_windows=tally.windows,
            detected=point.detected,
            missed=point.missed,
            false_alarms=point.false_alarms,
            detection_rate=point.detected / tally.objects,
            false_alarm_rate=point.false_alarms / tally.windows,
            precision=ratio(point.detected, point.detected + point.false_alarms),
            auc=area_under_roc(tally),
            equal_error_rate=equal_error_rate(tally),
            detection_rate_at={at: detection_rate_at(tally, float(at)) for at in QUOTED_RATES},
            skipped=list(self.crops.skipped),
            seen_in_training=self.seen.count,
            seen_left_out=len(self.seen.left_out),
            roc=Roc.of(tally),
        )


def score_folders(model: Model, crops: Crops, seen: Seen = NONE_SEEN) -> ScoredFolders:
    singles = crops.positives + crops.negatives
    starts = range(0, len(singles), _CROPS_AT_ONCE)
    chunks: list[list[Sample]] = [list(singles[at : at + _CROPS_AT_ONCE]) for at in starts]
    scoring = map_on_cluster(partial(score_crops, model, beside_scenes=bool(crops.scenes)), chunks)
    scores = np.concatenate(list(track(scoring, "Scoring crops", len(chunks))))
    positives, negatives = np.split(scores, [len(crops.positives)])
    scanning = map_on_cluster(partial(score_scene, model), crops.scenes)
    scenes = list(track(scanning, "Scanning negatives", len(crops.scenes)))
    return ScoredFolders(model, crops, positives, negatives, scenes, seen)
