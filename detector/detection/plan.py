"""Which windows an image has, grouped into bands that are small enough to hold in memory."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from detector.errors import ImageError
from detector.features.pyramid import ladder
from detector.features.window import Window

BAND_PIXELS = 4_000_000  # of a level, described at once
MAX_LEVEL_PIXELS = 1_000_000_000  # after upsampling
_OVERSIZE = 1.2  # an object may be this much wider or taller than the image


class Sweep(NamedTuple):
    """A window, and the object heights at which it is slid over the image."""

    window: Window
    min_size: float
    max_size: float | None
    per_octave: int

    def limited(self, min_size: float | None, max_size: float | None) -> "Sweep":
        """With the bounds that are given. Asking only for larger objects lifts the upper bound."""
        low = min_size or min(self.min_size, max_size or math.inf)
        high = max_size or (self.max_size if low <= self.min_size else None)
        return self._replace(min_size=low, max_size=high)

    def __str__(self) -> str:
        window = self.window
        largest = f"to {self.max_size:.0f} pixels" if self.max_size else "pixels and up"
        return (
            f"a window of {window.columns}×{window.rows} cells of {window.cell} pixels, "
            f"for heights of {self.min_size:.0f} {largest}"
        )


class Corners(NamedTuple):
    """The top left cells of one sweep's windows."""

    sweep: int
    rows: range  # those of this band, and one of each neighbouring band to compare them with
    columns: range
    own_rows: range


@dataclass(frozen=True)
class Band:
    """Rows of cells at one scale, and the windows of every sweep that start in them."""

    features: frozenset[str]
    cell: int
    pitch: float
    rows: range
    columns: range
    corners: tuple[Corners, ...]

    @property
    def pixels(self) -> int:
        return len(self.rows) * len(self.columns) * self.cell**2


@lru_cache(maxsize=64)  # the frames of a video share one plan
def plan(width: int, height: int, sweeps: tuple[Sweep, ...], band_pixels: int) -> tuple[Band, ...]:
    """The bands, largest first. Sweeps with the same cell size share them."""
    levels = defaultdict(list)
    for index, sweep in enumerate(sweeps):
        window = sweep.window
        for pitch in pitches(sweep, width, height):
            rows = _starts(height / pitch, window.rows, window.object_height, window.overhang)
            columns = _starts(width / pitch, window.columns, window.object_width, window.overhang)
            levels[window.cell, pitch].append(Corners(index, rows, columns, rows))
    bands = [
        band
        for (cell, pitch), corners in levels.items()
        for band in _split(cell, pitch, corners, sweeps, band_pixels)
    ]
    return tuple(sorted(bands, key=lambda band: -band.pixels))


def pitches(sweep: Sweep, width: int, height: int) -> list[float]:
    """Source pixels to a cell, for each level that is nearest to some size in the range."""
    window = sweep.window
    fits = min(width / window.object_width, height / window.object_height)
    smallest = sweep.min_size / window.object_height
    largest = min(fits * _OVERSIZE, (sweep.max_size or math.inf) / window.object_height)
    if fits < smallest * (1 - 1e-9) or largest < smallest:
        return []
    if width * height * window.cell**2 > MAX_LEVEL_PIXELS * smallest**2:
        raise ImageError(
            f"Finding objects of {sweep.min_size:.3g} pixels in a {width}×{height} image would "
            f"enlarge it past {MAX_LEVEL_PIXELS // 10**6:,} megapixels. Raise the smallest size."
        )
    first, last = (
        round(sweep.per_octave * math.log2(p / window.cell)) for p in (smallest, largest)
    )
    return [window.cell * ladder(step, sweep.per_octave) for step in range(first, last + 1)]


def _starts(image: float, window: int, thing: float, overhang: float) -> range:
    """Along one axis, in cells: where a window may start. There is always one place."""
    first = -(window - thing) / 2 - overhang * thing
    last, middle = image - window - first, round((image - window) / 2)
    return range(min(math.ceil(first), middle), max(math.floor(last), middle) + 1)


def _split(
    cell: int, pitch: float, corners: list[Corners], sweeps: tuple[Sweep, ...], band_pixels: int
) -> list[Band]:
    windows = {each.sweep: sweeps[each.sweep].window for each in corners}
    features = frozenset(name for window in windows.values() for name in window.features)
    columns = range(
        min(each.columns.start for each in corners),
        # The screen reads cells in pairs.
        max(each.columns[-1] + -(-windows[each.sweep].columns // 2) * 2 for each in corners),
    )
    top, bottom = min(each.rows.start for each in corners), max(each.rows.stop for each in corners)
    # Neighbouring bands repeat a window's height of cells, so none is made much thinner than that.
    tallest = max(window.rows for window in windows.values())
    stride = max(band_pixels // (len(columns) * cell**2), 2 * tallest)
    bands = []
    while top < bottom:
        end = bottom if bottom - top < 1.5 * stride else top + stride
        parts = [
            each._replace(rows=_clipped(each.rows, top - 1, end + 1), own_rows=own)
            for each in corners
            if (own := _clipped(each.rows, top, end))
        ]
        rows = range(
            min(each.rows.start for each in parts),
            max(each.rows[-1] + windows[each.sweep].rows for each in parts),
        )
        bands.append(Band(features, cell, pitch, rows, columns, tuple(parts)))
        top = end
    return bands


def _clipped(rows: range, start: int, stop: int) -> range:
    return range(max(rows.start, start), min(rows.stop, stop))
