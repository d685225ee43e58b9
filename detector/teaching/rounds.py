"""One round of training on the marks."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np
from msgspec.structs import replace

from detector.config import ANY_ANGLE, Settings
from detector.detection.detector import Detector
from detector.features import GREY_FEATURES
from detector.networks import FAST
from detector.runtime.progress import Progress
from detector.teaching.coco import write_marks
from detector.teaching.marks import Marks
from detector.training.train import train

_FIRST_IMAGES = 3  # for each label, in its first round
_ROTATED_SHARE = 0.2  # of a label's boxes, past which objects are looked for at any angle


@dataclass(frozen=True)
class Round:
    marks: Marks
    settings: Settings
    labels: Sequence[str]
    start_from: Detector | None = None

    @classmethod
    def of(cls, marks: Marks, settings: Settings, may_rotate: bool) -> "Round":
        """Plan the full round, on every image that has marks and with the user's settings."""
        if may_rotate and _has_rotated_label(marks):
            settings = replace(settings, rotation=ANY_ANGLE)
        marks = select_images(marks, filter(marks.state, marks.images))
        return cls(marks, settings, [label for label in marks.labels if marks.counts[label]])

    def quick(self, is_deep: bool = False) -> "Round":
        return Round(self.marks, make_quick(self.settings, is_deep), self.labels)

    def first(self, model: Detector | None) -> "Round | None":
        """Plan only the labels that `model` lacks, on a few images, unless that saves little."""
        kept = model if model and set(model.labels) <= set(self.labels) else None
        labels = [label for label in self.labels if not (kept and label in kept.labels)]
        names = {name: None for label in labels for name in self._showing(label)[:_FIRST_IMAGES]}
        if not labels or (not kept and len(self.marks.images) <= 2 * len(names)):
            return None
        return Round(select_images(self.marks, names), make_quick(self.settings), labels, kept)

    def run(self, folder: Path, progress: Progress | None, cancel: Event) -> Detector:
        with write_snapshot(self.marks) as snapshot:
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
        return [name for name, image in self.marks.images.items() if image.count_objects()[label]]


def make_quick(settings: Settings, is_deep: bool = False) -> Settings:
    """Pin HOG or the fast backbone, without rotation, where the user chose nothing.

    Letting training choose would delay the proposals.
    """
    quick = replace(settings, effort="quick", rotation=settings.rotation or 0.0)
    if settings.features or settings.backbone:
        return quick
    return replace(quick, backbone=FAST) if is_deep else replace(quick, features=GREY_FEATURES)


def select_images(marks: Marks, names: Iterable[str]) -> Marks:
    return Marks(marks.label_ids, {name: marks.images[name] for name in names})


@contextmanager
def write_snapshot(marks: Marks) -> Iterator[Path]:
    """Give a temporary marks file, so that a round reads exactly what `detector train` would."""
    with TemporaryDirectory() as scratch:
        write_marks(marks, path := Path(scratch, "marks.json"))
        yield path


def _has_rotated_label(marks: Marks) -> bool:
    objects = (box for image in marks.images.values() for box in image.of_kind("object"))
    rotated = Counter(box.label for box in objects if 1 < box.angle % 90 < 89)
    return any(rotated[label] > _ROTATED_SHARE * count for label, count in marks.counts.items())


def warm_up() -> None:
    """Load, or compile, what the first round needs while the user is still drawing."""
    image = np.random.default_rng(0).integers(0, 128, (96, 96, 3), np.uint8)
    image[32:64, 32:64] += 127
    settings = make_quick(Settings(partial=True))
    train(images=[image], boxes=[[(32, 32, 64, 64)]], config=settings).detect(image, 0)
