"""What the user has marked. Every value is frozen, so a training can keep what it began with."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from detector.errors import AnnotationError
from detector.io.annotations.values import label_text
from detector.training.dataset import MAX_LABELS

MAX_LABEL_LENGTH = 100

Coordinate = Annotated[float, Meta(ge=-1e6, le=1e6)]
Side = Annotated[float, Meta(ge=0.01, le=1e6)]
Angle = Annotated[float, Meta(ge=-180, le=180)]
Kind = Literal["object", "rejected", "ignored"]  # the last is neither object nor background
State = Literal["started", "unchecked", "done"]


class Box(Struct, frozen=True):
    """Before it is turned, clockwise about its centre. Equal boxes are the same box."""

    x: Coordinate
    y: Coordinate
    width: Side
    height: Side
    angle: Angle = 0.0
    label: str | None = None  # a rejection without one is of every label
    kind: Kind = "object"

    @classmethod
    def of(cls, row: Sequence[float], label: str | None, kind: Kind = "object") -> "Box":
        """From a row of `geometry.boxes`."""
        x1, y1, x2, y2, angle = (*map(float, row), 0.0)[:5]
        values = (x1, y1, max(x2 - x1, 0.01), max(y2 - y1, 0.01), (angle + 180) % 360 - 180)
        x, y, width, height, angle = (round(value, 2) for value in values)
        return cls(x, y, width, height, angle, label, kind)


def rows(boxes: Sequence[Box]) -> np.ndarray:
    """As turned boxes of `geometry.boxes`."""
    return np.reshape([(b.x, b.y, b.x + b.width, b.y + b.height, b.angle) for b in boxes], (-1, 5))


class ImageMarks(Struct, frozen=True):
    size: tuple[int, int]
    boxes: tuple[Box, ...] = ()
    checked: frozenset[str] | None = None  # once it is done: the labels that there were then

    def of_kind(self, kind: Kind) -> list[Box]:
        return [box for box in self.boxes if box.kind == kind]


class Edit(Struct, frozen=True, forbid_unknown_fields=True):
    """A change to one image. Edits from two tabs add up, and one that is sent twice counts once."""

    add: tuple[Box, ...] = ()
    remove: tuple[Box, ...] = ()
    done: bool | None = None


@dataclass(frozen=True)
class Marks:
    labels: tuple[str, ...] = ()
    images: Mapping[str, ImageMarks] = field(default_factory=dict)  # by name within the folder

    @cached_property
    def counts(self) -> Counter[str]:
        """The objects of each label that has any."""
        boxes = (box for image in self.images.values() for box in image.of_kind("object"))
        return Counter(box.label for box in boxes if box.label)

    @cached_property
    def most_in_an_image(self) -> Counter[str | None]:
        most: Counter[str | None] = Counter()
        for image in self.images.values():
            most |= Counter(box.label for box in image.of_kind("object"))
        return most

    def unchecked(self, name: str) -> list[str]:
        """The labels of which the image may have unmarked objects."""
        checked = self.images[name].checked if name in self.images else None
        return [
            label for label in self.labels if self.counts[label] and label not in (checked or ())
        ]

    def state(self, name: str) -> State | None:
        image = self.images.get(name)
        if image is None or image.checked is None:
            return "started" if image and image.boxes else None
        return "unchecked" if self.unchecked(name) else "done"

    def edited(self, name: str, size: tuple[int, int], edit: Edit) -> "Marks":
        image, removed = self.images.get(name, ImageMarks(size)), set(edit.remove)
        added = [_checked(box, size) for box in edit.add]
        labels = self.with_labels([box.label for box in added if box.label]).labels
        boxes = dict.fromkeys([*(box for box in image.boxes if box not in removed), *added])
        checked = {None: image.checked, True: frozenset(labels), False: None}[edit.done]
        return Marks(labels, {**self.images, name: ImageMarks(size, tuple(boxes), checked)})

    def with_labels(self, names: Sequence[str]) -> "Marks":
        labels = tuple(dict.fromkeys([*self.labels, *map(_label, names)]))
        if len(labels) > MAX_LABELS:
            raise AnnotationError(
                f"There would be {len(labels)} labels; the limit is {MAX_LABELS}."
            )
        return Marks(labels, self.images)

    def without_label(self, label: str) -> "Marks":
        if self.counts[label]:
            raise AnnotationError(f"{label} has boxes. Remove them, or give them another label.")
        images = {
            name: ImageMarks(
                image.size,
                tuple(box for box in image.boxes if box.label != label),
                image.checked and image.checked - {label},
            )
            for name, image in self.images.items()
        }
        return Marks(tuple(each for each in self.labels if each != label), images)

    def renamed(self, old: str, new: str) -> "Marks":
        new = _label(new)
        if new != old and new in self.labels:
            raise AnnotationError(f"There is a label {new} already.")

        def rename(label: str) -> str:
            return new if label == old else label

        images = {
            name: ImageMarks(
                image.size,
                tuple(replace(box, label=box.label and rename(box.label)) for box in image.boxes),
                image.checked and frozenset(map(rename, image.checked)),
            )
            for name, image in self.images.items()
        }
        return Marks(tuple(map(rename, self.labels)), images)


def _label(typed: str | None) -> str:
    label = label_text(typed)
    if not 0 < len(label) <= MAX_LABEL_LENGTH:
        raise AnnotationError(f"A label needs a name, of at most {MAX_LABEL_LENGTH} characters.")
    return label


def _checked(box: Box, size: tuple[int, int]) -> Box:
    width, height = size
    if not (-box.width < box.x < width and -box.height < box.y < height):
        raise AnnotationError("That box lies outside the image.")
    if box.kind == "rejected":  # the file has room only for an upright one
        return replace(box, label=box.label and _label(box.label), angle=0.0)
    return replace(box, label=_label(box.label))
