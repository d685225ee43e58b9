"""What the user has marked. Every value is frozen, so a training can keep what it began with."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

Coordinate = Annotated[float, Meta(ge=-1e6, le=1e6)]
Side = Annotated[float, Meta(ge=0.01, le=1e6)]
Angle = Annotated[float, Meta(ge=-180, le=180)]
Pixels = Annotated[int, Meta(ge=1, le=1_000_000)]
Kind = Literal["object", "rejected", "ignored"]  # the last is neither object nor background
State = Literal["started", "unchecked", "done"]


class Box(Struct, frozen=True):
    """A box as it is before it is rotated by `angle`, clockwise about its centre."""

    x: Coordinate
    y: Coordinate
    width: Side
    height: Side
    angle: Angle = 0.0
    label: str | None = None  # a rejection without one is of every label
    kind: Kind = "object"

    @classmethod
    def of(cls, row: Sequence[float], label: str | None, kind: Kind = "object") -> "Box":
        """Make one from a row of `geometry.boxes`."""
        x1, y1, x2, y2, angle = (*map(float, row), 0.0)[:5]
        values = (x1, y1, max(x2 - x1, 0.01), max(y2 - y1, 0.01), (angle + 180) % 360 - 180)
        x, y, width, height, angle = (round(value, 2) for value in values)
        return cls(x, y, width, height, angle, label, kind)


def rows(boxes: Iterable[Box]) -> np.ndarray:
    """Return them as the rotated boxes of `geometry.boxes`."""
    return np.reshape([(b.x, b.y, b.x + b.width, b.y + b.height, b.angle) for b in boxes], (-1, 5))


def digest(value: object) -> str:
    """Hash anything that JSON can hold."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]


def assign_ids(boxes: Iterable[Box]) -> dict[str, Box]:
    """Give ids to boxes that come without any. The same box always gets the same id."""
    return {digest(box): box for box in boxes}


class Photo(Struct, frozen=True):
    """What a photograph is known by, whatever its name. Format 1 recorded only the size."""

    size: tuple[Pixels, Pixels]
    file_bytes: int = 0
    sha256: str = ""


class ImageMarks(Struct, frozen=True):
    photo: Photo
    boxes: Mapping[str, Box] = {}  # by id
    checked: frozenset[str] | None = None  # once it is done: the labels that there were then
    imported: str = ""  # the digest of the boxes as they were copied from annotations, if they were

    @property
    def is_empty(self) -> bool:
        return not self.boxes and self.checked is None

    def of_kind(self, kind: Kind) -> list[Box]:
        return [box for box in self.boxes.values() if box.kind == kind]

    def count_objects(self) -> Counter[str]:
        return Counter(box.label for box in self.of_kind("object") if box.label)


@dataclass(frozen=True)
class Marks:
    """A folder's marks.

    Args:
        label_ids: the present name for each id of a label. A merged label has several ids.
        images: the marks of the photographs in the folder, by their names within it.
        unmatched: the marks whose photograph is gone or has changed, with its last name.
        id: of the marks file, which the models that are trained from it carry.
    """

    label_ids: Mapping[str, str] = field(default_factory=dict)
    images: Mapping[str, ImageMarks] = field(default_factory=dict)
    unmatched: tuple[tuple[str, ImageMarks], ...] = ()
    id: str = ""

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.label_ids.values()))

    @cached_property
    def id_of(self) -> dict[str, str]:
        """The first id of each label."""
        return {label: id for id, label in reversed(list(self.label_ids.items()))}

    @cached_property
    def counts(self) -> Counter[str]:
        """The number of objects of each label that has any."""
        boxes = (box for image in self.images.values() for box in image.of_kind("object"))
        return Counter(box.label for box in boxes if box.label)

    @cached_property
    def most_in_an_image(self) -> Counter[str]:
        most: Counter[str] = Counter()
        for image in self.images.values():
            most |= image.count_objects()
        return most

    def list_ids(self, label: str) -> list[str]:
        return [id for id, name in self.label_ids.items() if name == label]

    def list_done(self) -> list[str]:
        return [name for name in self.images if self.state(name) == "done"]

    def unchecked(self, name: str) -> list[str]:
        """Return the labels of which the image may have unmarked objects."""
        checked = self.images[name].checked if name in self.images else None
        return [
            label for label in self.labels if self.counts[label] and label not in (checked or ())
        ]

    def state(self, name: str) -> State | None:
        image = self.images.get(name)
        if image is None or image.checked is None:
            return "started" if image and image.boxes else None
        return "unchecked" if self.unchecked(name) else "done"
