"""Which windows an image has, grouped into bands that are small enough to hold in memory."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from detector.features.extractor import Extractor, extractors
from detector.features.window import Window
from detector.geometry.regions import Bounds
from detector.runtime.products import SPARE_COLUMNS
from detector.runtime.threads import thread_count

BAND_PIXELS = 4_000_000  # of a level, described at once
BATCH_BANDS = 8  # full-sized bands whose features are held at once
_REGION_MARGIN = 0.25  # of a window: its box may yet move into the region, or suppress one there


class Scan(NamedTuple):
    """A window, and the levels over which it slides."""

    window: Window
    strides: tuple[float, ...]  # source pixels to a cell


class Corners(NamedTuple):
    """The top left cells of one scan's windows."""

    which: int  # the index of the scan
    rows: range  # those of this band, and one of each neighbouring band to compare them with
    columns: range
    own_rows: range


@dataclass(frozen=True)
class Band:
    """Rows of cells at one scale, and the windows of every scan that start in them."""

    extractors: list[Extractor]
    cell: int
    stride: float
    rows: range
    columns: range
    corners: tuple[Corners, ...]

    @property
    def pixels(self) -> int:
        return len(self.rows) * len(self.columns) * self.cell**2


def group_bands(
    size: tuple[int, int], scans: tuple[Scan, ...], within: Bounds | None = None
) -> Iterator[Sequence[Band]]:
    """Yield as many bands at a time as memory allows, none too large for threads to share."""
    bands = plan_bands(*size, scans, BAND_PIXELS, within)
    fair_share = sum(band.pixels for band in bands) // thread_count()
    if bands and bands[0].pixels > fair_share:
        bands = plan_bands(*size, scans, min(fair_share, BAND_PIXELS), within)
    start = pixels = 0
    for index, band in enumerate(bands, 1):
        pixels += band.pixels
        if pixels > BATCH_BANDS * BAND_PIXELS or index == len(bands):
            yield bands[start:index]
            start, pixels = index, 0


@lru_cache(maxsize=1024)
def count_windows(size: tuple[int, int], scan: Scan) -> int:
    """Return how many windows a scan has in an image of this size."""
    corners = (each for band in plan_bands(*size, (scan,), BAND_PIXELS) for each in band.corners)
    return sum(len(each.own_rows) * len(each.columns) for each in corners)


@lru_cache(maxsize=64)  # the frames of a video share one plan
def plan_bands(
    width: int,
    height: int,
    scans: tuple[Scan, ...],
    band_pixels: int,
    within: Bounds | None = None,
) -> tuple[Band, ...]:
    """Return the bands, largest first. Windows with the same cell size share them."""
    levels = defaultdict(list)
    for index, (window, strides) in enumerate(scans):
        for stride in strides:
            rows = _starts(height / stride, window.rows, window.object_height, window.overhang)
            columns = _starts(width / stride, window.columns, window.object_width, window.overhang)
            if within:
                left, top, right, bottom = (side / stride for side in within)
                rows = _centred(rows, window.rows, top, bottom)
                columns = _centred(columns, window.columns, left, right)
            if rows and columns:
                levels[window.cell, stride].append(Corners(index, rows, columns, rows))
    bands = [
        band
        for (cell, stride), corners in levels.items()
        for band in _split(cell, stride, corners, scans, band_pixels)
    ]
    return tuple(sorted(bands, key=lambda band: -band.pixels))


def _starts(image: float, window: int, thing: float, overhang: float) -> range:
    """Return the cells at which a window may start, along one axis. There is always one."""
    first = -(window - thing) / 2 - overhang * thing
    last, middle = image - window - first, round((image - window) / 2)
    return range(min(math.ceil(first), middle), max(math.floor(last), middle) + 1)


def _centred(starts: range, window: int, low: float, high: float) -> range:
    """Keep the starts of the windows whose centres lie between `low` and `high`, or nearly."""
    margin, half = _REGION_MARGIN * window, window / 2
    return _clipped(starts, math.ceil(low - half - margin), math.floor(high - half + margin) + 1)


def _split(
    cell: int,
    stride: float,
    corners: list[Corners],
    scans: tuple[Scan, ...],
    band_pixels: int,
) -> list[Band]:
    """Divide one level into bands of about `band_pixels`."""
    windows = {each.which: scans[each.which].window for each in corners}
    wanted = extractors({name for window in windows.values() for name in window.features})
    columns = range(
        min(each.columns.start for each in corners),
        max(each.columns[-1] + windows[each.which].columns for each in corners) + SPARE_COLUMNS,
    )
    top, bottom = min(each.rows.start for each in corners), max(each.rows.stop for each in corners)
    # Neighbouring bands repeat a window's height of cells, so none is made much thinner than that.
    tallest = max(window.rows for window in windows.values())
    step = max(band_pixels // (len(columns) * cell**2), 2 * tallest)
    bands = []
    while top < bottom:
        end = bottom if bottom - top < 1.5 * step else top + step
        parts = [
            each._replace(rows=_clipped(each.rows, top - 1, end + 1), own_rows=own)
            for each in corners
            if (own := _clipped(each.rows, top, end))
        ]
        rows = range(
            min(each.rows.start for each in parts),
            max(each.rows[-1] + windows[each.which].rows for each in parts),
        )
        bands.append(Band(wanted, cell, stride, rows, columns, tuple(parts)))
        top = end
    return bands


def _clipped(rows: range, start: int, stop: int) -> range:
    return range(max(rows.start, start), min(rows.stop, stop))
