"""The sizes of objects, in the user's unit."""

import math
import re
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from msgspec import structs

from detector.datasets.detections import Detections, outlines
from detector.errors import SettingsError
from detector.geometry.boxes import sizes
from detector.model.model import Model

_UNITS = ("nm", "um", "µm", "micron", "mm", "cm", "m", "km", "mil", "in", "inch", "ft", "px")
_NUMBER = r"((?:\d{1,20}\.?\d{0,20}|\.\d{1,20})(?:e[-+]?\d{1,2})?)"
_FORM = re.compile(rf"{_NUMBER} *({'|'.join(_UNITS)})s?(?: */ *{_NUMBER}? *(?:px|pixels?))?")
_THOUSANDS = re.compile(r"(?<!\d)[1-9]\d{0,2},\d{3}(?!\d)")  # any other comma is a decimal one
_EDGE = 0.05  # of an object's breadth: the box of a cut object may end so far short of the edge


class PixelSize:
    """The length that one pixel stands for, by which objects are measured.

    Args:
        text: a number and its unit, as `0.25um`, or a known length and its pixels, as `50mm/412px`.

    Attributes:
        value: the length of a pixel.
        unit: the unit of that, and of every measurement.
    """

    def __init__(self, text: str) -> None:
        tidy = str(text).strip().lower().replace("\N{GREEK SMALL LETTER MU}", "\N{MICRO SIGN}")
        match = None if _THOUSANDS.search(tidy) else _FORM.fullmatch(tidy.replace(",", "."))
        if not (match and float(match[1]) and float(match[3] or 1)):
            raise SettingsError(
                f"The pixel size is {text!r:.40}. Give a length and its unit, as 0.25um, or a "
                f"known length and its pixels, as 50mm/412px. Units: {', '.join(_UNITS)}."
            )
        self.value, self.unit = float(match[1]) / float(match[3] or 1), match[2]

    def measure(self, found: Detections, image_size: tuple[int, int]) -> Detections:
        """Return the same detections, with `measurements` and `is_cut`.

        Args:
            found: the detections of one image.
            image_size: its width and height.
        """
        sides = np.sort(sizes(outlines(found)), axis=1)[:, ::-1]
        gaps = np.minimum(found.boxes[:, :2], image_size - found.boxes[:, 2:]).min(axis=1)
        is_cut = gaps < np.maximum(1, _EDGE * sides[:, 1])
        return replace(found, measurements=sides * self.value, is_cut=is_cut)


@dataclass(frozen=True)
class Statistics:
    """The count, mean and standard deviation of some values. Adding two pools them."""

    count: int = 0
    total: float = 0.0
    total_of_squares: float = 0.0

    @classmethod
    def of(cls, values: np.ndarray) -> "Statistics":
        return cls(len(values), float(values.sum()), float(values @ values))

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.count + other.count,
            self.total + other.total,
            self.total_of_squares + other.total_of_squares,
        )

    @property
    def mean(self) -> float | None:
        return self.total / self.count if self.count else None

    @property
    def sd(self) -> float | None:
        """The standard deviation, with n − 1."""
        if self.count < 2:
            return None
        excess = self.total_of_squares - self.total**2 / self.count
        return math.sqrt(max(excess, 0) / (self.count - 1))


@lru_cache(maxsize=1)
def drop_size_prior(model: Model) -> Model:
    """Keep a model of an earlier release from drawing its boxes towards the usual size."""
    if not any(each.size_prior for each in model.templates):
        return model
    templates = tuple(
        structs.replace(t, size_prior=t.size_prior and structs.replace(t.size_prior, pull=0.0))
        for t in model.templates
    )
    return structs.replace(model, templates=templates)


def summarise_sizes(measurements: np.ndarray) -> dict[str, Statistics]:
    """Summarise rows of length and breadth."""
    lengths, breadths = np.reshape(measurements, (-1, 2)).T
    return {"length": Statistics.of(lengths), "breadth": Statistics.of(breadths)}
