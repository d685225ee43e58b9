"""Reading the crops or annotations that the user names, and scoring a detector on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from detector.arguments import as_number
from detector.config import make_settings
from detector.datasets.annotated import Boxes, File, ImagesOfBoxes, read_annotated
from detector.datasets.crops import Crops, Images, read_crops
from detector.datasets.sample import Sample
from detector.datasets.skipping import readable
from detector.detection.detector import Detector
from detector.errors import SettingsError
from detector.evaluation.folders import ScoredFolders, score_folders
from detector.evaluation.labels import pair_labels
from detector.evaluation.margins import with_trained_margin
from detector.evaluation.seen import find_seen
from detector.evaluation.whole_images import Evaluator, MatchedImages, match_images
from detector.io.destinations import check_destinations
from detector.wording import first_few

Margin = float | Sequence[float] | str

_FOR_FOLDERS = ("positives", "negatives", "margin")
_FOR_BOXES = ("images", "split", "labels", "iou", "min_size", "max_size", "exhaustive")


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
        names = self._given(("split", "margin", "iou", "min_size", "max_size", "exhaustive"))
        flags = (f"--{name.replace('_', '-')} {getattr(self, name)}" for name in names)
        return " ".join(flags).replace("--exhaustive True", "--exhaustive")

    def score(
        self, detector: Detector, outputs: Sequence[File] = (), compared: Sequence[Detector] = ()
    ) -> ScoredFolders | MatchedImages:
        """Run the detector on the images that neither it nor any of `compared` was trained on.

        Raises if one of `outputs` would replace an image.
        """
        trained_on = {n for each in (detector, *compared) for n in each.model.fingerprints.tolist()}
        if self.boxes is not None:
            self._refuse(_FOR_FOLDERS, "annotations")
            return self._score_boxes(self.boxes, detector, outputs, trained_on)
        if self.positives is None or self.negatives is None:
            raise SettingsError(
                "Give annotations (`--boxes`), or both positives and negatives (`--pos`, `--neg`)."
            )
        self._refuse(_FOR_BOXES, "folders of crops")
        model, margin = detector.model, make_settings(margin=self.margin).margin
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

    def _score_boxes(
        self, boxes: Boxes, detector: Detector, outputs: Sequence[File], trained_on: set[int]
    ) -> MatchedImages:
        truth = read_annotated(boxes, self.images, self.split, "evaluate", self.strict)
        wanted = [self.labels] if isinstance(self.labels, str) else list(self.labels or ())
        model, labels = pair_labels(detector.model, truth, wanted)
        oriented = model.knows_angles and any(each.rotated is not None for each in truth.samples)
        iou, sizes = as_number("iou", self.iou), (self.min_size, self.max_size)
        evaluator = Evaluator(Detector(model), labels, iou, *sizes, self.exhaustive, oriented)
        check_destinations(outputs, _files(truth.samples))
        truth = readable(truth, self.strict, model.settings.pixel_range)
        seen = find_seen(trained_on, truth.samples)
        samples = seen.drop_from(sorted(truth.samples, key=_coco_order))
        matched = match_images(evaluator, samples)
        return MatchedImages(evaluator, replace(truth, samples=samples), matched, seen)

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
