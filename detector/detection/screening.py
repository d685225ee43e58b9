"""Slide linear screens over an image. Detection and mining both start here."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from detector.detection import plan
from detector.detection.plan import Band, Corners, Sweep
from detector.features.hog import CHANNELS
from detector.features.level import Level, make_level
from detector.features.pyramid import Pyramid
from detector.features.window import Window
from detector.model.parts import Screen
from detector.runtime.compiled import compiled
from detector.runtime.products import aligned_zeros, correlate
from detector.runtime.threads import map_on_threads, thread_count

_BATCH_BANDS = 8  # full-sized bands whose features are held at once
_PATCH_WINDOWS = 2048  # cut at once, where the screen cannot slide


@dataclass(frozen=True, eq=False)
class Search:
    """Look for the windows of `sweep` to which `screen` gives at least `cut`.

    A window is passed over if one of its eight neighbours beats it by more than `slack`.
    """

    sweep: Sweep
    screen: Screen
    cut: float
    slack: float = math.inf

    @cached_property
    def _grid(self) -> np.ndarray:
        """The weights as cells, with a column of zeros to make an odd width even."""
        rows, columns = self.sweep.window.rows, self.sweep.window.columns
        grid = aligned_zeros((rows, columns + columns % 2, CHANNELS), np.int8)
        grid[:, :columns] = self.screen.weights[: rows * columns * CHANNELS].reshape(
            rows, columns, -1
        )
        return grid

    def decisions(self, level: Level, corners: Corners) -> np.ndarray:
        """The screen's decision for each row and column of windows."""
        window, height, width = self.sweep.window, len(corners.rows), len(corners.columns)
        top, left = corners.rows.start - level.top, corners.columns.start - level.left
        if "pixels" in window.features:  # normalised window by window, so each must be cut out
            places = np.mgrid[top : top + height, left : left + width].reshape(2, -1).T.copy()
            parts = np.split(places, range(_PATCH_WINDOWS, len(places), _PATCH_WINDOWS))
            decided = [self.screen.decide(window.cut(level, part)) for part in parts]
            return np.concatenate(decided).reshape(height, width)
        rows, columns, _ = self._grid.shape
        cells = level.cells[top : top + height + rows - 1, left : left + width + columns - 1]
        return correlate(cells, self._grid) * self.screen.scale + self.screen.bias


@dataclass(frozen=True, eq=False)
class Hits:
    """Windows that passed a screen. Their vectors are cut only when asked for."""

    window: Window
    levels: Sequence[Level]
    places: np.ndarray  # (n, 3): level, then row and column from the image's corner
    decisions: np.ndarray
    scanned: int  # how many windows there were in all

    def __len__(self) -> int:
        return len(self.decisions)

    def __getitem__(self, which: slice | np.ndarray) -> "Hits":
        return Hits(
            self.window, self.levels, self.places[which], self.decisions[which], self.scanned
        )

    @classmethod
    def union(cls, parts: Sequence["Hits"]) -> "Hits":
        """The windows that any of several screens passed in one batch, each once."""
        places = np.concatenate([part.places for part in parts])
        places, first = np.unique(places, axis=0, return_index=True)
        decisions = np.concatenate([part.decisions for part in parts])[first]
        return replace(parts[0], places=places, decisions=decisions)

    def best(self, count: int) -> "Hits":
        """The `count` highest, in falling order."""
        hits = self
        if len(self) > count:
            hits = self[self.decisions >= np.partition(self.decisions, -count)[-count]]
        return hits[np.argsort(-hits.decisions, kind="stable")[:count]]

    def boxes(self) -> np.ndarray:
        pitches = np.array([level.pitch for level in self.levels])
        return self.window.object_boxes(self.places[:, 1:], pitches[self.places[:, 0]])

    def vectors(self, window: Window | None = None) -> np.ndarray:
        """Cut by the screen's own window, or by one of the same shape."""
        window = window or self.window
        vectors = aligned_zeros((len(self), window.length))
        runs = np.flatnonzero(np.diff(self.places[:, 0], prepend=-1, append=-1))
        for start, stop in pairwise(runs.tolist()):
            level = self.levels[self.places[start, 0]]
            corners = self.places[start:stop, 1:] - (level.top, level.left)
            window.cut(level, corners, vectors[start:stop])
        return vectors


def screen(pyramid: Pyramid, searches: Sequence[Search]) -> Iterator[list[Hits]]:
    """The hits of each search, in batches. An ordinary image is one batch; a huge one is many."""
    sweeps = tuple(search.sweep for search in searches)
    bands = plan.plan(pyramid.width, pyramid.height, sweeps, plan.BAND_PIXELS)
    fair_share = sum(band.pixels for band in bands) // thread_count()
    if bands and bands[0].pixels > fair_share:
        bands = plan.plan(pyramid.width, pyramid.height, sweeps, min(fair_share, plan.BAND_PIXELS))
    for batch in _batches(bands):
        results = map_on_threads(partial(_screen_band, pyramid, searches), list(enumerate(batch)))
        levels = [level for level, _ in results]
        yield [
            _joined(sweep.window, levels, [found[index] for _, found in results if index in found])
            for index, sweep in enumerate(sweeps)
        ]


def _batches(bands: Sequence[Band]) -> Iterator[Sequence[Band]]:
    start = pixels = 0
    for index, band in enumerate(bands, 1):
        pixels += band.pixels
        if pixels > _BATCH_BANDS * plan.BAND_PIXELS or index == len(bands):
            yield bands[start:index]
            start, pixels = index, 0


Passed = tuple[np.ndarray, np.ndarray, int]  # places, decisions, windows scanned


def _screen_band(
    pyramid: Pyramid, searches: Sequence[Search], numbered: tuple[int, Band]
) -> tuple[Level, dict[int, Passed]]:
    number, band = numbered
    level = make_level(pyramid, band.features, band.cell, band.pitch, band.rows, band.columns)
    found = {}
    for corners in band.corners:
        search, top, left = searches[corners.sweep], corners.rows.start, corners.columns.start
        own = corners.own_rows.start - top, corners.own_rows.stop - top
        decisions = search.decisions(level, corners)
        places, passed = _passing(decisions, *own, search.cut, search.slack)
        places += (number, top, left)
        found[corners.sweep] = places, passed, len(corners.own_rows) * len(corners.columns)
    return level, found


@compiled
def _passing(
    decisions: np.ndarray, start: int, stop: int, cut: float, slack: float
) -> tuple[np.ndarray, np.ndarray]:
    """The (0, row, column) and decision of each window that passes, within these rows."""
    count = 0
    for decision in decisions.flat:
        count += decision >= cut
    places, passed, at = np.zeros((count, 3), np.int64), np.empty(count), 0
    for row in range(start, stop if count else start):
        for column in range(decisions.shape[1]):
            decision = decisions[row, column]
            if decision >= cut and decision + slack >= _best_around(decisions, row, column):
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


def _joined(window: Window, levels: list[Level], parts: list[Passed]) -> Hits:
    places, decisions, counts = zip(
        (np.empty((0, 3), np.int64), np.empty(0), 0), *parts, strict=True
    )
    return Hits(window, levels, np.concatenate(places), np.concatenate(decisions), sum(counts))
