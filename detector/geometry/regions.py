"""Regions and lines that the user lays over an image, in its upright pixels."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from detector.errors import ImageError, SettingsError

Points: TypeAlias = ArrayLike  # x and y in turn: as text, numbers, or pairs of numbers
Bounds: TypeAlias = tuple[float, float, float, float]

MAX_POINTS = 1000
_MAX_COORDINATE = 1e9


@dataclass(frozen=True, eq=False)
class Region:
    """A polygon. Like a box it is half-open, so regions that share an edge share no point."""

    points: np.ndarray

    @classmethod
    def of(cls, given: Points) -> Self:
        """Make a region from two opposite corners of a rectangle, or the corners of a polygon."""
        form = "X1,Y1,X2,Y2 for a rectangle, or three or more X,Y for a polygon"
        points = _as_points("region", given, form)
        if len(points) == 2:
            (x1, y1), (x2, y2) = points
            points = np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)])
        if np.linalg.matrix_rank(points - points[0]) < 2:
            raise SettingsError(f"The region has no area. Give {form}.")
        return cls(points)

    @property
    def bounds(self) -> Bounds:
        left, top = self.points.min(axis=0).tolist()
        right, bottom = self.points.max(axis=0).tolist()
        return left, top, right, bottom

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Return whether each (x, y) is inside: a ray to its right meets an odd number of edges."""
        x, y = points.T
        is_inside = np.zeros(len(points), bool)
        for edge in zip(self.points.tolist(), np.roll(self.points, 1, 0).tolist(), strict=True):
            (x1, y1), (x2, y2) = sorted(edge, key=lambda point: point[1])
            is_inside ^= (y1 <= y) & (y < y2) & ((x - x1) * (y2 - y1) < (x2 - x1) * (y - y1))
        return is_inside


@dataclass(frozen=True, eq=False)
class Line:
    """A segment. Its positive side is the right one or, if it is nearly level, the lower."""

    points: np.ndarray

    @classmethod
    def of(cls, given: Points) -> Self:
        form = "its two ends, as X1,Y1,X2,Y2"
        points = _as_points("line", given, form)
        if len(points) > 2 or (points[0] == points[1]).all():
            raise SettingsError(f"A line has two different points. Give {form}.")
        return cls(points)

    @cached_property
    def normal(self) -> np.ndarray:
        """The unit vector towards its positive side."""
        dx, dy = self.points[1] - self.points[0]
        normal = np.array([dy, -dx]) / np.hypot(dx, dy)
        return normal * np.sign(normal[np.abs(normal).argmax()])

    @property
    def directions(self) -> tuple[str, str]:
        """The names of a crossing to its positive side, and of one to its negative side."""
        return ("down", "up") if np.abs(self.normal).argmax() else ("right", "left")

    def spaced(self, count: int) -> np.ndarray:
        """Return `count` evenly spaced points, from end to end."""
        return np.linspace(self.points[0], self.points[1], count)

    def across(self, points: np.ndarray) -> np.ndarray:
        """Return the points' signed distances from the line."""
        return (points - self.points[0]) @ self.normal

    def along(self, points: np.ndarray) -> np.ndarray:
        """Return the points' positions along the line: 0 at its first end, 1 at its second."""
        step = self.points[1] - self.points[0]
        return (points - self.points[0]) @ step / (step @ step)

    def is_crossed(self, start: np.ndarray, end: np.ndarray) -> bool:
        """Return whether the straight way from `start` to `end` goes over it, between its ends."""
        before, after = self.across(start), self.across(end)
        if (before > 0) == (after > 0):
            return False
        return bool(0 <= self.along(start + before / (before - after) * (end - start)) <= 1)


def check_meets_image(shape: Region | Line, pixels: np.ndarray, name: str = "") -> None:
    """Refuse a shape that lies outside the image, where it would silently count nothing."""
    height, width = pixels.shape[:2]
    if (shape.points.max(axis=0) <= 0).any() or (shape.points.min(axis=0) >= (width, height)).any():
        called = f"{type(shape).__name__.lower()} {name}".rstrip()
        raise ImageError(f"The {called} lies outside the image, which is {width}×{height}.")


def _as_points(name: str, given: Points, form: str) -> np.ndarray:
    values = re.findall(r"[^\s,;()\[\]]+", given) if isinstance(given, str) else given
    try:
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        numbers = np.empty(0)
    is_paired = numbers.size % 2 == 0 and numbers.shape[1:] in ((), (2,), (1, 2))
    if numbers.size < 4 or not is_paired or not (np.abs(numbers) <= _MAX_COORDINATE).all():
        raise SettingsError(f"The {name} is {given!r:.60}. Give {form}.")
    if numbers.size > 2 * MAX_POINTS:
        raise SettingsError(f"The {name} is past the limit of {MAX_POINTS:,} points.")
    if np.abs(numbers).max() <= 1:
        raise SettingsError(f"The {name} lies within one pixel. Give pixels, not fractions.")
    return numbers.reshape(-1, 2)
