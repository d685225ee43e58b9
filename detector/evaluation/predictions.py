"""Detections that were made elsewhere, to be scored as a model's are."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from detector.arguments import as_number
from detector.datasets.annotated import File
from detector.datasets.detections import Detections
from detector.datasets.predictions import load_predictions, rename_labels
from detector.datasets.sample import Dataset
from detector.detection.detector import Threshold
from detector.errors import SettingsError
from detector.evaluation.labels import pair_labels
from detector.wording import first_few

log = logging.getLogger(__name__)

# A file states no threshold. This is Ultralytics' default, and lies below all of training's.
DEFAULT_THRESHOLD = 0.25

PredictionSource = File | Sequence[Detections]


@dataclass(frozen=True, eq=False)
class Predictions:
    source: PredictionSource
    threshold: Threshold = DEFAULT_THRESHOLD

    def with_threshold(self, threshold: Threshold) -> "Predictions":
        return Predictions(self.source, threshold)

    def load(
        self, truth: Dataset, wanted: Sequence[str]
    ) -> tuple[dict[str, Detections], dict[str, float]]:
        """Return the detections by image name, and the threshold of each label that is scored.

        A label that was never detected is scored too, or its misses would not count.
        """
        found = self._read(truth)
        own = sorted({label for each in found.values() for label in each.labels.tolist()})
        names = pair_labels(own, truth, wanted)
        thresholds = dict.fromkeys([*truth.labels, *names.values(), *wanted], DEFAULT_THRESHOLD)
        if not thresholds:
            raise SettingsError("There are neither annotated objects nor predictions to score.")
        given = self.threshold
        changes = given if isinstance(given, Mapping) else dict.fromkeys(thresholds, given)
        for label, value in changes.items():
            if label not in thresholds:
                raise SettingsError(f"There is no label {label!r}, only {first_few(thresholds)}.")
            if not 0 <= as_number("threshold", value) <= 1:
                raise SettingsError(f"threshold is {value}; scores lie between 0 and 1.")
            thresholds[label] = float(value)
        if not wanted and (strange := [n for n in names.values() if n not in truth.labels]):
            log.warning("No object is annotated as %s, so those are all wrong.", first_few(strange))
        found = {image: rename_labels(each, names) for image, each in found.items()}
        return found, {label: thresholds[label] for label in wanted or thresholds}

    def _read(self, truth: Dataset) -> dict[str, Detections]:
        source, count = self.source, len(truth.samples)
        if isinstance(source, str | PathLike):
            return load_predictions(Path(source), truth)
        is_list = isinstance(source, Sequence) and all(isinstance(e, Detections) for e in source)
        if not is_list or len(source) != count:
            raise SettingsError(
                f"Give predictions as a file, or as a list of {count} `Detections`: one for each "
                "annotated image."
            )
        if not all(((each.scores >= 0) & (each.scores <= 1)).all() for each in source):
            raise SettingsError("The predictions' scores must lie from 0 to 1. Scale them.")
        ranked = (each[np.argsort(-each.scores, kind="stable")] for each in source)
        return {sample.name: each for sample, each in zip(truth.samples, ranked, strict=True)}
