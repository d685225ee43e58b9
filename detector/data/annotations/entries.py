"""What a reader hands on: annotations as written, before any image has been looked at."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple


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


@dataclass
class Listing:
    """One annotation source."""

    entries: list[Entry]
    category_ids: dict[str, int] = field(default_factory=dict)
    background: list[Path] = field(default_factory=list)  # negatives, unless an entry claims them


def enclosing(points: Sequence[float]) -> tuple[float, float, float, float]:
    """The box around x, y, x, y..."""
    xs, ys = points[0::2], points[1::2]
    return min(xs), min(ys), max(xs), max(ys)
