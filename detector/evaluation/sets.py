"""Reading the crops or annotations that the user names, and scoring on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from detector.arguments import as_number
from detector.config import make_settings
from detector.datasets.annotated import Boxes, File, ImagesOfBoxes, read_annotated
from detector.datasets.crops import Crops, Images, read_crops
from detector.datasets.sample import Dataset, Sample
from detector.datasets.skipping import readable
from detector.detection.detector import Detector
from detector.detection.views import GivenScale
from detector.errors import SettingsError
from detector.evaluation.folders import ScoredFolders, score_folders
from detector.evaluation.labels import pair_labels
from detector.evaluation.margins import with_trained_margin
from detector.evaluation.predictions import Predictions
from detector.evaluation.seen import Seen, find_seen
from detector.evaluation.whole_images import Evaluator, MatchedImages, search_images
from detector.io.destinations import check_destinations
from detector.io.images.depth import PixelRange
from detector.model.model import Model
from detector.wording import first_few

Margin = float | Sequence[float] | str
Subject = Detector | Predictions

_FOR_FOLDERS = ("positives", "negatives", "margin")
_FOR_SCANS = ("min_size", "max_size", "scale", "exhaustive")
_FOR_BOXES = ("images", "split", "labels", "iou", *_FOR_SCANS)


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    """The data to score a detector on. The fields are the arguments of `evaluate`."""

    positives: Images | None = None
    negatives: Images | None = None
    margin: Margin | None = None
    boxes: Boxes | None = None
    images: ImagesOfBoxes | None = None
    split: str | None = None
    labels: str | Sequence[str] | None = None
    iou: float = 0.5
    min_size: float | None = None
    max_size: float | None = None
    exhaustive: bool = False
    strict: bool = False
    scale: GivenScale = "auto"

    @property
    def is_empty(self) -> bool:
        return not self._given((*_FOR_FOLDERS, "boxes", *_FOR_BOXES))

    @property
    def name(self) -> str:
        """Its files or folders, as the report shows them."""
        given = [self.positives, self.negatives] if self.boxes is None else [self.boxes]
        listed = (one for each in given for one in (each if isinstance(each, list) else [each]))
        names = (str(each) if isinstance(each, str | PathLike) else "in memory" for each in listed)
        return first_few(dict.fromkeys(names))

    @property
    def options(self) -> str:
        """The options that change the metrics, as the command takes them."""
        names = self._given(("split", "margin", "iou", *_FOR_SCANS))
        flags = (f"--{name.replace('_', '-')} {getattr(self, name)}" for name in names)
        return " ".join(flags).replace("--exhaustive True", "--exhaustive")

    def score(
        self, subject: Subject, outputs: Sequence[File] = (), compared: Sequence[Subject] = ()
    ) -> ScoredFolders | MatchedImages:
        """Score it on the images that neither it nor any of `compared` was trained on.

        Raises if one of `outputs` would replace an image.
        """
        models = [each.model for each in (subject, *compared) if isinstance(each, Detector)]
        trained_on = {n for model in models for n in model.fingerprints.tolist()}
        if not models:
            self._refuse(_FOR_SCANS, "predictions")
        if self.boxes is not None:
            self._refuse(_FOR_FOLDERS, "annotations")
            check_destinations(outputs, _files(self._annotations.samples))
            if isinstance(subject, Predictions):
                return self._score_predictions(subject, trained_on)
            return self._score_boxes(subject.model, trained_on)
        if any(isinstance(each, Predictions) for each in (subject, *compared)):
            raise SettingsError("Predictions are scored on annotations. Give `--boxes`.")
        return self._score_folders(models[0], outputs, trained_on)

    def _score_folders(
        self, model: Model, outputs: Sequence[File], trained_on: set[int]
    ) -> ScoredFolders:
        if self.positives is None or self.negatives is None:
            raise SettingsError(
                "Give annotations (`--boxes`), or both positives and negatives (`--pos`, `--neg`)."
            )
        self._refuse(_FOR_BOXES, "folders of crops")
        margin = make_settings(margin=self.margin).margin
        reading: dict[str, Any] = {"strict": self.strict, "pixel_range": model.settings.pixel_range}
        crops = read_crops(self.positives, self.negatives, margin, **reading)
        if self.margin is None:
            crops = with_trained_margin(crops, model)
        background = crops.negatives + crops.scenes
        check_destinations(outputs, _files(crops.positives + background))
        seen = find_seen(trained_on, crops.positives, background)
        kept = map(seen.drop_from, (crops.positives, crops.negatives, crops.scenes))
        objects, windows, scenes = kept
        return score_folders(model, Crops(objects, windows, scenes, crops.skipped), seen)

    def _score_boxes(self, model: Model, trained_on: set[int]) -> MatchedImages:
        model = model.renamed(pair_labels(model.labels, self._annotations, self._wanted))
        model.check_labels(self._wanted)
        thresholds = {label: model.thresholds[label] for label in self._wanted or model.labels}
        evaluator = self._make_evaluator(thresholds, model.knows_angles)
        # A threshold only filters the list of detections, so one search at 0 serves them all.
        options = self.min_size, self.max_size, self.scale, self.exhaustive
        search = Detector(model).make_search(0, *options)
        truth, seen = self._choose_images(trained_on, model.settings.pixel_range)
        return search_images(search, evaluator, truth, seen)

    def _score_predictions(self, predictions: Predictions, trained_on: set[int]) -> MatchedImages:
        found, thresholds = predictions.load(self._annotations, self._wanted)
        has_angles = any(each.turned_boxes is not None for each in found.values())
        evaluator = self._make_evaluator(thresholds, has_angles)
        truth, seen = self._choose_images(trained_on)
        matched = [evaluator.match_detections(found[each.name], each) for each in truth.samples]
        return MatchedImages(evaluator, truth, matched, seen)

    def _make_evaluator(self, thresholds: dict[str, float], has_angles: bool) -> Evaluator:
        is_rotated = any(each.rotated is not None for each in self._annotations.samples)
        return Evaluator(thresholds, as_number("iou", self.iou), has_angles and is_rotated)

    def _choose_images(
        self, trained_on: set[int], pixel_range: PixelRange | None = None
    ) -> tuple[Dataset, Seen]:
        """Return the annotated images that can be read, less those that training saw."""
        truth = readable(self._annotations, self.strict, pixel_range)
        seen = find_seen(trained_on, truth.samples)
        return replace(truth, samples=seen.drop_from(sorted(truth.samples, key=_coco_order))), seen

    @cached_property
    def _annotations(self) -> Dataset:
        assert self.boxes is not None
        return read_annotated(self.boxes, self.images, self.split, "evaluate", self.strict)

    @property
    def _wanted(self) -> list[str]:
        labels = [self.labels] if isinstance(self.labels, str) else self.labels
        return list(dict.fromkeys(labels or ()))

    def _given(self, names: Sequence[str]) -> list[str]:
        """Return those of the fields `names` that do not have their default value."""
        values = ((name, getattr(self, name), getattr(EvaluationSet, name)) for name in names)
        return [n for n, v, usual in values if v is not None and (usual is None or v != usual)]

    def _refuse(self, names: Sequence[str], kind: str) -> None:
        if given := self._given(names):
            raise SettingsError(f"`{given[0]}` does not go with {kind}. Leave it out.")


def _coco_order(sample: Sample) -> float:
    """COCO ranks equal scores by image id."""
    return sample.image_id if isinstance(sample.image_id, int) else math.inf


def _files(samples: Sequence[Sample]) -> list[Path]:
    return [sample.image for sample in samples if isinstance(sample.image, Path)]
