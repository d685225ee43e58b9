"""Slide the templates' linear screens over the levels of an image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from detector.detection.plan import Band, Corners, batches
from detector.features.level import Level, make_level
from detector.features.pyramid import Pyramid
from detector.features.window import Window
from detector.model.template import Template
from detector.runtime.compiled import compiled, helper
from detector.runtime.products import aligned_zeros, correlate, dot_products
from detector.runtime.threads import map_on_threads

_CUT_AT_ONCE = 2048  # windows, where the screen cannot slide


@dataclass(frozen=True, eq=False)
class Hits:
    """Windows that passed a screen. Their vectors are cut only when asked for."""

    window: Window
    levels: Sequence[Level]
    places: np.ndarray  # (n, 3): level, then row and column from the image's corner
    decisions: np.ndarray

    def __len__(self) -> int:
        return len(self.decisions)

    def __getitem__(self, which: slice | np.ndarray) -> "Hits":
        return Hits(self.window, self.levels, self.places[which], self.decisions[which])

    def boxes(self) -> np.ndarray:
        strides = np.array([level.stride for level in self.levels])
        return self.window.object_boxes(self.places[:, 1:], strides[self.places[:, 0]])

    def vectors(self) -> np.ndarray:
        vectors = aligned_zeros((len(self), self.window.length))
        runs = np.flatnonzero(np.diff(self.places[:, 0], prepend=-1, append=-1))
        for start, stop in pairwise(runs.tolist()):
            level = self.levels[self.places[start, 0]]
            corners = self.places[start:stop, 1:] - (level.top, level.left)
            self.window.cut(level, corners, vectors[start:stop])
        return vectors


def screen(pyramid: Pyramid, templates: Sequence[Template]) -> Iterator[list[Hits]]:
    """Each template's hits, in batches. An ordinary image is one batch; a huge one is many."""
    for bands in batches(pyramid.size, tuple(template.scales for template in templates)):
        results = map_on_threads(partial(_screen_band, pyramid, templates), list(enumerate(bands)))
        levels, nothing = [level for level, _ in results], (np.empty((0, 3), np.int64), np.empty(0))
        yield [
            Hits(template.window, levels, *map(np.concatenate, zip(*parts, strict=True)))
            for index, template in enumerate(templates)
            for parts in [[nothing, *(found[index] for _, found in results if index in found)]]
        ]


def _screen_band(
    pyramid: Pyramid, templates: Sequence[Template], numbered: tuple[int, Band]
) -> tuple[Level, dict[int, tuple[np.ndarray, np.ndarray]]]:
    number, band = numbered
    level = make_level(pyramid, band.extractors, band.cell, band.stride, band.rows, band.columns)
    found = {}
    for corners in band.corners:
        template, top, left = templates[corners.which], corners.rows.start, corners.columns.start
        own = corners.own_rows.start - top, corners.own_rows.stop - top
        sums, plane = slide(template, level, corners), template.screen
        limits = plane.scale, plane.bias, template.rescore_threshold, template.peak_tolerance
        places = np.empty((sums.size, 3), np.int64)  # only what is written takes memory
        places = places[: _passing(sums, *own, *limits, places)]
        decisions = sums[places[:, 1], places[:, 2]] * plane.scale + plane.bias
        found[corners.which] = np.add(places, (number, top, left)), decisions
    return level, found


def slide(template: Template, level: Level, corners: Corners) -> np.ndarray:
    """The product of the screen's weights with each row and column of windows."""
    window, grid = template.window, template.screen_grid
    height, width = len(corners.rows), len(corners.columns)
    top, left = corners.rows.start - level.top, corners.columns.start - level.left
    if grid is None:
        places = np.mgrid[top : top + height, left : left + width].reshape(2, -1).T.copy()
        parts = np.split(places, range(_CUT_AT_ONCE, len(places), _CUT_AT_ONCE))
        sums = [
            dot_products(window.cut(level, part), template.screen.weights[None]) for part in parts
        ]
        return np.concatenate(sums).reshape(height, width)
    bottom, right = top + height + grid.shape[0] - 1, left + width + grid.shape[1] - 1
    cells = level.maps[window.blocks[0].map][top:bottom, left:right]
    return correlate(cells, grid)


@compiled
def _passing(
    sums: np.ndarray,
    start: int,
    stop: int,
    scale: float,
    bias: float,
    threshold: float,
    tolerance: float,
    places: np.ndarray,
) -> int:
    """Count the windows that pass within these rows, and write each one's (0, row, column)."""
    count = 0
    for row in range(start, stop):
        above = 0
        for column in range(sums.shape[1]):  # vectorised, and enough for most rows
            above += sums[row, column] * scale + bias >= threshold
        for column in range(sums.shape[1] if above else 0):
            own = sums[row, column] * scale + bias
            if (
                own >= threshold
                and own + tolerance >= _best_around(sums, row, column) * scale + bias
            ):
                places[count, 0], places[count, 1], places[count, 2] = 0, row, column
                count += 1
    return count


@helper
def _best_around(sums: np.ndarray, row: int, column: int) -> int:
    best = sums[row, column]
    for y in range(max(row - 1, 0), min(row + 2, sums.shape[0])):
        for x in range(max(column - 1, 0), min(column + 2, sums.shape[1])):
            best = max(best, sums[y, x])
    return best
