"""The named regions and lines of one camera's view."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from detector.errors import SettingsError
from detector.geometry.regions import Bounds, Line, Points, Region

# One shape; a mapping from names to shapes; or texts of the form `[NAME=]POINTS`.
Shapes: TypeAlias = Points | Mapping[str, Points] | Sequence[str] | None

_MAX_POINTS = 10_000  # of all shapes together


@dataclass(frozen=True)
class Zones:
    """Regions and lines by name. A lone one that was given no name is called ""."""

    regions: dict[str, Region]
    lines: dict[str, Line]

    @classmethod
    def of(cls, region: Shapes = None, line: Shapes = None) -> Self:
        zones = cls(
            {name: Region.of(each) for name, each in _name_shapes("region", region).items()},
            {name: Line.of(each) for name, each in _name_shapes("line", line).items()},
        )
        if sum(len(shape.points) for _, shape in zones.shapes) > _MAX_POINTS:
            raise SettingsError(f"The regions and lines have over {_MAX_POINTS:,} points in all.")
        for name, each in zones.lines.items():
            if not zones.contains(each.spaced(1000)).any():
                raise SettingsError(
                    f"The line {name and name + ' '}lies outside the region, so nothing could be "
                    "seen to cross. Move it, or add a region around it."
                )
        return zones

    @property
    def shapes(self) -> list[tuple[str, Region | Line]]:
        return [*self.regions.items(), *self.lines.items()]

    @property
    def region_names(self) -> list[str]:
        return [name for name in self.regions if name]

    @property
    def line_names(self) -> list[str]:
        return [name for name in self.lines if name]

    @property
    def bounds(self) -> Bounds | None:
        """The rectangle around all regions, if there are any."""
        if not self.regions:
            return None
        return Region(np.vstack([each.points for each in self.regions.values()])).bounds

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Return whether each (x, y) lies in some region. Without regions, all do."""
        is_inside = np.full(len(points), not self.regions)
        for region in self.regions.values():
            is_inside |= region.contains(points)
        return is_inside

    def locate(self, points: np.ndarray) -> list[list[str]]:
        """Return, for each (x, y), the names of the regions that hold it."""
        names: list[list[str]] = [[] for _ in points]
        for name in self.region_names:
            for index in np.flatnonzero(self.regions[name].contains(points)):
                names[index].append(name)
        return names


def _name_shapes(kind: str, given: Shapes) -> dict[str, Points]:
    """Give each shape its name. Of several, one without a name is called `region2` or the like."""
    pairs: list[tuple[str, Points]]
    texts = [given] if isinstance(given, str) else given
    if given is None:
        pairs = []
    elif isinstance(given, Mapping):
        pairs = [(str(name), points) for name, points in given.items()]
    elif isinstance(texts, list | tuple) and all(map(_is_whole_shape, texts)):
        pairs = [str(text).rpartition("=")[::2] for text in texts]
    else:
        pairs = [("", given)]
    named: dict[str, Points] = {}
    for number, (name, points) in enumerate(pairs, 1):
        name = name.strip() or f"{kind}{number}" * (len(pairs) > 1)
        if name in named:
            raise SettingsError(f"Two {kind}s are called {name!r}. Give each a name of its own.")
        named[name] = points
    return named


def _is_whole_shape(item: object) -> bool:
    """Return whether an item of a list is a shape as text, and not one of a shape's numbers."""
    return isinstance(item, str) and not item.strip().lstrip("-").replace(".", "").isdecimal()
