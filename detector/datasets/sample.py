"""Images with what is known about their objects."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from detector.geometry.boxes import as_boxes
from detector.geometry.rotated import as_rotated, stretch_boxes
from detector.io.images.depth import PixelRange
from detector.io.images.files import read_image
from detector.visualisation.drawing import draw_boxes, label_colour

_GREY = (190, 190, 190)


@dataclass(frozen=True, eq=False)
class Sample:
    """One image. Pixels stay on disk until they are needed; boxes refer to the upright image."""

    image: Path | np.ndarray
    name: str  # how messages and reports refer to it
    size: tuple[int, int]  # upright width and height
    boxes: np.ndarray = field(default_factory=as_boxes)
    labels: tuple[str, ...] = ()  # one for each box
    ignored: np.ndarray = field(default_factory=as_boxes)  # neither object nor background
    ignored_labels: tuple[str | None, ...] = ()  # one for each region; None is every label
    image_id: int | str | None = None  # from a COCO file
    rotated: np.ndarray | None = None  # a rotated box inside each of `boxes`, if any is known
    is_partial: bool = False  # whether it may have objects that are not annotated
    rejected: np.ndarray = field(default_factory=as_boxes)  # places that surely hold no object
    pixel_range: PixelRange | None = None  # the setting of that name
    stated_size: tuple[float, float] | None = None  # the one that its annotations refer to

    def pixels(self, colour: bool) -> np.ndarray:
        return read_image(self.image, colour, self.pixel_range)

    @property
    def outlines(self) -> np.ndarray:
        """A rotated box for each object, at an angle of 0 where none is known."""
        return as_rotated(self.boxes) if self.rotated is None else self.rotated

    def boxes_of(self, label: str, are_rotated: bool = False) -> np.ndarray:
        boxes = self.outlines if are_rotated else self.boxes
        return boxes[[each == label for each in self.labels]]

    def resized(self, pixels: np.ndarray) -> Self:
        """Return a copy with these pixels, which show the same scene at any size."""
        size = pixels.shape[1], pixels.shape[0]
        boxes = {name: getattr(self, name) for name in ("boxes", "ignored", "rotated", "rejected")}
        factors = np.divide(size, self.size)
        moved: Any = {k: stretch_boxes(v, factors) for k, v in boxes.items() if v is not None}
        return replace(self, image=pixels, size=size, **moved)

    def ignoring(self, labels: Sequence[str]) -> Self:
        """Return a copy in which the whole image is an ignored region for each of `labels`."""
        width, height = self.size  # and whatever hangs over its edges
        whole = as_boxes([(-width, -height, 2 * width, 2 * height)] * len(labels))
        ignored = np.vstack([self.ignored, whole])
        return replace(self, ignored=ignored, ignored_labels=(*self.ignored_labels, *labels))

    def ignored_for(self, label: str) -> np.ndarray:
        return self.ignored[[each in (None, label) for each in self.ignored_labels]]


@dataclass(frozen=True, eq=False)
class Dataset:
    """The samples of one annotation source or folder."""

    samples: tuple[Sample, ...]
    labels: tuple[str, ...] = ()  # those that have a box, in the source's own order
    category_ids: dict[str, int] = field(default_factory=dict)  # from a COCO or YOLO source
    skipped: tuple[str, ...] = ()  # images that were missing or unreadable


def draw_sample(sample: Sample, labels: Sequence[str]) -> np.ndarray:
    """Draw the sample's objects on its image, and its ignored regions in grey."""
    items = [(box, "ignored", _GREY) for box in sample.ignored]
    for label, box, outline in zip(sample.labels, sample.boxes, sample.outlines, strict=True):
        shown = outline if outline[4].round(3) else box
        items.append((shown, label, label_colour(label, labels)))
    return draw_boxes(sample.pixels(colour=True), items)
