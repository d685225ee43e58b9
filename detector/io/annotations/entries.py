"""What a reader returns: annotations as written, before any image has been opened."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.errors import AnnotationError
from detector.geometry.rotated import corners, rotate_boxes
from detector.io.annotations.values import number

# What a note says, and what it counts.
Note = tuple[str, str]
NOT_BOXES = ("Points and lines are not boxes", "shape")
NO_LABEL_FILE = ("No label file, so taken as background", "image")
GROUPED = ("Shapes that share a label and a group are taken as one object", "object")


class Coordinates(Enum):
    """What a format's coordinates refer to."""

    PIXELS = auto()  # of the image at its stated size, or else upright
    UPRIGHT_PIXELS = auto()  # after EXIF rotation, even if the stated size is from before it
    STORED_PIXELS = auto()  # before EXIF rotation
    FRACTIONS = auto()  # of the upright image


class Shape(NamedTuple):
    """One box."""

    corners: Sequence[float]  # x1, y1, x2, y2; either corner may come first
    label: str | None  # None if it cannot be known, which makes the box an ignored region
    where: str  # file and line or record, for messages
    ignored: bool = False
    outline: np.ndarray | None = None  # (n, 2): a polygon, or a rotated box's corners
    fault: str | None = None  # why it is left out
    is_rejected: bool = False  # it marks where no object is
    score: float | None = None  # of a detection

    @classmethod
    def from_polygon(
        cls, values: Sequence[float], label: str | None, where: str, ignored: bool = False
    ) -> "Shape":
        """Make one from x, y, x, y..."""
        points = np.reshape(values, (-1, 2))
        return cls((*points.min(axis=0), *points.max(axis=0)), label, where, ignored, points)

    @classmethod
    def from_corner(cls, box: Sequence[float], label: str | None, where: str) -> "Shape":
        """Make one from x and y of the top left corner, width and height."""
        x, y, width, height = box
        return cls((x, y, x + width, y + height), label, where)

    @classmethod
    def from_centre(cls, box: Sequence[float], label: str | None, where: str) -> "Shape":
        x, y, width, height = box
        return cls((x - width / 2, y - height / 2, x + width / 2, y + height / 2), label, where)

    @classmethod
    def from_ellipse(
        cls, values: Sequence[float], degrees: float, label: str, where: str
    ) -> "Shape":
        """Make one from a centre and two radii. Rotated, it needs less room than its rectangle."""
        x, y, a, b = values
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        width, height = 2 * math.hypot(a * cos, b * sin), 2 * math.hypot(a * sin, b * cos)
        outline = cls.from_centre((x, y, 2 * a, 2 * b), label, where).rotate(degrees).outline
        return cls.from_centre((x, y, width, height), label, where)._replace(outline=outline)

    @classmethod
    def from_pieces(cls, parts: Sequence["Shape"]) -> "Shape":
        """Join the pieces of one object, drawn apart because something hides its middle."""
        points = [
            np.take(p.corners, [0, 1, 2, 1, 2, 3, 0, 3]) if p.outline is None else p.outline.ravel()
            for p in parts
        ]
        whole = cls.from_polygon(np.concatenate(points).tolist(), *parts[0][1:4])
        return whole._replace(outline=None) if all(p.outline is None for p in parts) else whole

    def tighten(self, box: Sequence[float]) -> "Shape":
        """Take `box` as the upright box, if it lies inside the present one and is much the same."""
        own, given = np.reshape(self.corners, (2, 2)), np.reshape(box, (2, 2))
        margins = (given - own) * [[1], [-1]]
        is_same = (margins > -1).all() and (margins < np.diff(own, axis=0) / 2).all()
        return self._replace(corners=box) if is_same and self.outline is not None else self

    def rotate(self, angle: str | float | None, unit: float = 1.0, decimal: str = "") -> "Shape":
        """Rotate it clockwise about its centre, by an angle as written, in a `unit` of degrees."""
        if angle is None or not str(angle).strip():
            return self
        try:
            degrees = unit * number(str(angle).strip().removesuffix("°"), "", "", decimal)
        except AnnotationError:
            return self._replace(fault="Left out for an angle that is not a number")
        if not degrees:
            return self
        box = np.sort(np.reshape(self.corners, (2, 2)), axis=0).reshape(1, 4)
        return self.from_polygon(corners(rotate_boxes(box, degrees)).ravel().tolist(), *self[1:4])


@dataclass
class Entry:
    """One image."""

    names: Sequence[str]  # what its file may be called, best first; the extension is optional
    folders: Sequence[Path]  # where it may lie, best first
    shapes: list[Shape] = field(default_factory=list)
    stated_size: tuple[float, float] | None = None
    coordinates: Coordinates = Coordinates.PIXELS
    image_id: int | str | None = None
    fault: str | None = None  # why it has to be skipped
    is_partial: bool = False
    split: str = ""  # where one file holds several
    file: Path | None = None  # its own annotation file, if each image has one
    sha256: str = ""  # of the image's file when it was annotated, if that is known


@dataclass
class Listing:
    """One annotation source."""

    entries: list[Entry]
    category_ids: dict[str, int] = field(default_factory=dict)
    background: list[Path] = field(default_factory=list)  # negatives, unless an entry claims them
    notes: list[tuple[Note, str]] = field(default_factory=list)  # each with its place
    name: str = ""  # of its format
    split: str = ""  # what its folder of images is named after, if the source has several

    def merge_groups(self, shapes: Iterable[tuple[object, Shape]]) -> list[Shape]:
        """Merge the shapes that have the same label and group, unless that group is None."""
        groups: dict[object, list[Shape]] = {}
        for index, (group, shape) in enumerate(shapes):
            groups.setdefault(index if group is None else (group, shape.label), []).append(shape)
        self.notes += [(GROUPED, parts[0].where) for parts in groups.values() if len(parts) > 1]
        return [
            Shape.from_pieces(parts) if len(parts) > 1 else parts[0] for parts in groups.values()
        ]


def join_listings(listings: Iterable[Listing]) -> Listing:
    whole = Listing([])
    for each in listings:
        whole.entries += each.entries
        whole.background += each.background
        whole.notes += each.notes
        whole.category_ids = whole.category_ids or each.category_ids
        whole.name = whole.name or each.name
    return whole
