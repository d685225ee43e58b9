"""One round of training on the marks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np
from msgspec.structs import replace

from detector.config import ANY_ANGLE, Settings
from detector.detection.detector import Detector
from detector.runtime.progress import Progress
from detector.teaching.coco import write_marks
from detector.teaching.marks import Marks
from detector.training.train import train

_FIRST_IMAGES = 3  # for each label, in its first round
_TURNED_SHARE = 0.2  # of a label's boxes, past which objects are looked for at any angle


@dataclass(frozen=True)
class Round:
    marks: Marks
    settings: Settings
    labels: Sequence[str]
    start_from: Detector | None = None

    @classmethod
    def of(cls, marks: Marks, settings: Settings, may_turn: bool) -> "Round":
        """With every image and label."""
        if may_turn and not settings.is_deep and _has_turned_label(marks):
            settings = replace(settings, rotation=ANY_ANGLE)
        return cls(marks, settings, [label for label in marks.labels if marks.counts[label]])

    def quick(self) -> "Round":
        return Round(self.marks, replace(self.settings, effort="quick"), self.labels)

    def first(self, model: Detector | None) -> "Round | None":
        """Only the labels that `model` lacks, from a few images; None if that would save little."""
        kept = model if model and set(model.labels) <= set(self.labels) else None
        labels = [label for label in self.labels if not (kept and label in kept.labels)]
        names = {name: None for label in labels for name in self._showing(label)[:_FIRST_IMAGES]}
        if not labels or (not kept and len(self.marks.images) <= 2 * len(names)):
            return None
        marks = Marks(self.marks.labels, {name: self.marks.images[name] for name in names})
        return Round(marks, self.quick().settings, labels, kept)

    def run(self, folder: Path, progress: Progress, cancel: Event) -> Detector:
        # Only a file can tell `train` of rejections, and of which images are done.
        with TemporaryDirectory() as scratch:
            write_marks(self.marks, snapshot := Path(scratch, "marks.json"))
            return train(
                boxes=snapshot,
                images=folder,
                labels=self.labels,
                config=self.settings,
                start_from=self.start_from,
                progress=progress,
                cancel=cancel,
            )

    def _showing(self, label: str) -> list[str]:
        return [
            name
            for name, image in self.marks.images.items()
            if any(box.label == label for box in image.of_kind("object"))
        ]


def _has_turned_label(marks: Marks) -> bool:
    objects = (box for image in marks.images.values() for box in image.of_kind("object"))
    turned = Counter(box.label for box in objects if 1 < box.angle % 90 < 89)
    return any(turned[label] > _TURNED_SHARE * count for label, count in marks.counts.items())


def warm_up() -> None:
    """Load, or compile, what the first round needs while the user is still drawing."""
    image = np.random.default_rng(0).integers(0, 128, (96, 96, 3), np.uint8)
    image[32:64, 32:64] += 127
    model = train(images=[image], boxes=[[(32, 32, 64, 64)]], effort="quick", partial=True)
    model.detect(image, 0)
