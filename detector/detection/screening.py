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
from detector.runtime.compiled import compiled
from detector.runtime.products import aligned_zeros, correlate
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
        limits = template.rescore_threshold, template.peak_tolerance
        places, decisions = _passing(slide(template, level, corners), *own, *limits)
        places += (number, top, left)
        found[corners.which] = places, decisions
    return level, found


def slide(template: Template, level: Level, corners: Corners) -> np.ndarray:
    """The screen's decision for each row and column of windows."""
    window, grid = template.window, template.screen_grid
    height, width = len(corners.rows), len(corners.columns)
    top, left = corners.rows.start - level.top, corners.columns.start - level.left
    if grid is None:
        places = np.mgrid[top : top + height, left : left + width].reshape(2, -1).T.copy()
        parts = np.split(places, range(_CUT_AT_ONCE, len(places), _CUT_AT_ONCE))
        decided = [template.screen.decide(window.cut(level, part)) for part in parts]
        return np.concatenate(decided).reshape(height, width)
    bottom, right = top + height + grid.shape[0] - 1, left + width + grid.shape[1] - 1
    cells = level.maps[window.blocks[0].map][top:bottom, left:right]
    return correlate(cells, grid) * template.screen.scale + template.screen.bias


@compiled
def _passing(
    decisions: np.ndarray, start: int, stop: int, threshold: float, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The (0, row, column) and decision of each window that passes, within these rows."""
    count = 0
    for decision in decisions.flat:
        count += decision >= threshold
    places, passed, at = np.zeros((count, 3), np.int64), np.empty(count), 0
    for row in range(start, stop if count else start):
        for column in range(decisions.shape[1]):
            decision = decisions[row, column]
            if decision >= threshold and decision + tolerance >= _best_around(
                decisions, row, column
            ):
                places[at, 1], places[at, 2], passed[at] = row, column, decision
                at += 1
    return places[:at], passed[:at]


@compiled
def _best_around(decisions: np.ndarray, row: int, column: int) -> float:
    best = decisions[row, column]
    for y in range(max(row - 1, 0), min(row + 2, decisions.shape[0])):
        for x in range(max(column - 1, 0), min(column + 2, decisions.shape[1])):
            best = max(best, decisions[y, x])
    return best
