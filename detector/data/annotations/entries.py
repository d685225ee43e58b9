"""What a reader hands on: annotations as written, before any image has been looked at."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.data.annotations.values import number
from detector.errors import AnnotationError
from detector.geometry.turned import corners, turned


class Frame(Enum):
    """What a format's coordinates refer to."""

    PIXELS = auto()  # of the image at its stated size, or else upright
    STORED_PIXELS = auto()  # before EXIF rotation
    FRACTIONS = auto()  # of the upright image


class Mark(NamedTuple):
    """One box."""

    corners: Sequence[float]  # x1, y1, x2, y2; either corner may come first
    label: str | None  # None if it cannot be known, which makes the box an ignored region
    where: str  # file and line or record, for messages
    ignored: bool = False
    outline: np.ndarray | None = None  # (n, 2): a polygon, or a turned box's corners
    fault: str | None = None  # why it is left out
    is_rejected: bool = False  # it marks where no object is

    @classmethod
    def of_polygon(
        cls, values: Sequence[float], label: str | None, where: str, ignored: bool = False
    ) -> "Mark":
        """From x, y, x, y..."""
        points = np.reshape(values, (-1, 2))
        return cls((*points.min(axis=0), *points.max(axis=0)), label, where, ignored, points)

    def turned(self, angle: str | float | None, unit: float = 1.0, decimal: str = "") -> "Mark":
        """Clockwise about its centre, by an angle as written, in a `unit` of so many degrees."""
        if angle is None or not str(angle).strip():
            return self
        try:
            degrees = unit * number(str(angle).strip().removesuffix("°"), "", "", decimal)
        except AnnotationError:
            return self._replace(fault="Left out for an angle that is not a number")
        if not degrees:
            return self
        box = np.sort(np.reshape(self.corners, (2, 2)), axis=0).reshape(1, 4)
        return self.of_polygon(corners(turned(box, degrees)).ravel().tolist(), *self[1:4])


@dataclass
class Entry:
    """One image."""

    names: Sequence[str]  # what its file may be called, best first; the extension is optional
    folders: Sequence[Path]  # where it may lie, best first
    marks: list[Mark] = field(default_factory=list)
    stated_size: tuple[float, float] | None = None
    frame: Frame = Frame.PIXELS
    image_id: int | str | None = None
    fault: str | None = None  # why it has to be skipped
    is_partial: bool = False


@dataclass
class Listing:
    """One annotation source."""

    entries: list[Entry]
    category_ids: dict[str, int] = field(default_factory=dict)
    background: list[Path] = field(default_factory=list)  # negatives, unless an entry claims them
