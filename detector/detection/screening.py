"""Slide the templates' linear screens over the levels of an image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from detector.detection.plan import Band, Corners, batches
from detector.features.level import Level, make_level
from detector.features.pyramid import Pyramid
from detector.features.scales import ScaleRange
from detector.geometry.boxes import around, as_boxes, centres, sizes
from detector.geometry.regions import Bounds
from detector.geometry.turned import turned
from detector.model.proposer import Proposals
from detector.model.template import Template
from detector.runtime.compiled import compiled, helper
from detector.runtime.products import aligned_zeros, correlate, dot_products
from detector.runtime.threads import map_on_threads

_REACH = 1.1  # outside the range of heights, as a pyramid's nearest level may be
_CUT_AT_ONCE = 2048  # windows, where the screen cannot slide
_Passed = tuple[np.ndarray, np.ndarray]  # the places and decisions of some hits


@dataclass(frozen=True, eq=False)
class Hits:
    """Windows that passed a screen. Their vectors are cut only when asked for."""

    scales: ScaleRange
    levels: Sequence[Level]
    places: np.ndarray  # (n, 4): level, row and column from the image's corner, and pose
    decisions: np.ndarray

    def __len__(self) -> int:
        return len(self.decisions)

    def __getitem__(self, which: slice | np.ndarray) -> "Hits":
        return Hits(self.scales, self.levels, self.places[which], self.decisions[which])

    def boxes(self) -> np.ndarray:
        strides = np.array([level.stride for level in self.levels])[self.places[:, 0]]
        boxes = self.scales.sliding_window.object_boxes(self.places[:, 1:3], strides)
        if not self.scales.poses:
            return boxes
        poses, shape = self.scales.poses.table()[self.places[:, 3]], self.scales.window.object_size
        size = shape * poses[:, :2] * strides[:, None] / self.scales.poses.coarseness
        return turned(around(centres(boxes), size), poses[:, 2])

    def vectors(self) -> np.ndarray:
        vectors = aligned_zeros((len(self), self.scales.window.length))
        runs = np.flatnonzero(np.diff(self.places[:, 0], prepend=-1, append=-1))
        for start, stop in pairwise(runs.tolist()):
            level = self.levels[self.places[start, 0]]
            corners = self.places[start:stop, 1:3] - (level.top, level.left)
            self.scales.window.cut(level, corners, vectors[start:stop])
        return vectors


def screen(
    pyramid: Pyramid, templates: Sequence[Template], within: Bounds | None = None
) -> Iterator[Sequence[Hits | Proposals]]:
    """Each template's hits, in batches. An ordinary image is one batch; a huge one is many."""
    if any(template.proposer for template in templates):
        yield [_proposals(pyramid, template) for template in templates]
    for bands in batches(pyramid.size, tuple(template.scales for template in templates), within):
        results = map_on_threads(partial(_screen_band, pyramid, templates), list(enumerate(bands)))
        levels, found = zip(*results, strict=True)
        yield [
            _joined(template.scales, levels, [part for band in found for part in band[index]])
            for index, template in enumerate(templates)
        ]


def _joined(scales: ScaleRange, levels: Sequence[Level], parts: list[_Passed]) -> Hits:
    places, decisions = zip((np.empty((0, 4), np.int64), np.empty(0)), *parts, strict=True)
    return Hits(scales, levels, np.concatenate(places), np.concatenate(decisions))


def _proposals(pyramid: Pyramid, template: Template) -> Proposals:
    if not (template.proposer and template.window.network):
        return Proposals(as_boxes(), np.empty(0))
    limits = template.rescore_threshold, template.peak_tolerance
    found = template.proposer.propose(template.window.network, pyramid, *limits)
    return found[template.scales.reaches(sizes(found.windows)[:, 1], _REACH)]


def _screen_band(
    pyramid: Pyramid, templates: Sequence[Template], numbered: tuple[int, Band]
) -> tuple[Level, list[list[_Passed]]]:
    number, band = numbered
    level = make_level(pyramid, band.extractors, band.cell, band.stride, band.rows, band.columns)
    found: list[list[_Passed]] = [[] for _ in templates]
    for corners in band.corners:
        template, top, left = templates[corners.which], corners.rows.start, corners.columns.start
        rows = corners.own_rows.start - top, corners.own_rows.stop - top
        sums, plane = slide(template, level, corners), template.screen
        scale = plane.scale * (template.filters[0].gain if template.filters else 1)
        limits = scale, plane.bias, template.rescore_threshold, template.peak_tolerance
        best = sums[0] if len(sums) == 1 else np.maximum.reduce(sums)
        places = np.empty((best.size, 4), np.int64)  # only what is written takes memory
        for pose, each in enumerate(sums):
            own = places[: _passing(each, best, *rows, *limits, places)]
            decisions = each[own[:, 1], own[:, 2]] * scale + plane.bias
            found[corners.which].append((np.add(own, (number, top, left, pose)), decisions))
    return level, found


def slide(template: Template, level: Level, corners: Corners) -> list[np.ndarray]:
    """For each pose, the product of the screen's weights with each row and column of windows."""
    window, height, width = template.window, len(corners.rows), len(corners.columns)
    top, left = corners.rows.start - level.top, corners.columns.start - level.left
    if not window.slides:
        places = np.mgrid[top : top + height, left : left + width].reshape(2, -1).T.copy()
        parts = np.split(places, range(_CUT_AT_ONCE, len(places), _CUT_AT_ONCE))
        sums = [
            dot_products(window.cut(level, part), template.screen.weights[None]) for part in parts
        ]
        return [np.concatenate(sums).reshape(height, width)]
    cells = level.maps[window.blocks[0].map][top:, left:]
    return [correlate(cells[y:, x:], grid, (height, width)) for grid, y, x, _ in template.filters]


@compiled
def _passing(
    sums: np.ndarray,
    best: np.ndarray,
    start: int,
    stop: int,
    scale: float,
    bias: float,
    threshold: float,
    tolerance: float,
    places: np.ndarray,
) -> int:
    """Count the windows that pass within these rows, and write each one's (0, row, column, 0).

    A window's neighbours are those of the `best` pose.
    """
    count = 0
    for row in range(start, stop):
        above = 0
        for column in range(sums.shape[1]):  # vectorised, and enough for most rows
            above += sums[row, column] * scale + bias >= threshold
        for column in range(sums.shape[1] if above else 0):
            own = sums[row, column] * scale + bias
            if own < threshold:
                continue
            if own + tolerance >= _best_around(best, row, column) * scale + bias:
                places[count, 0], places[count, 1] = 0, row
                places[count, 2], places[count, 3] = column, 0
                count += 1
    return count


@helper
def _best_around(sums: np.ndarray, row: int, column: int) -> int:
    best = sums[row, column]
    for y in range(max(row - 1, 0), min(row + 2, sums.shape[0])):
        for x in range(max(column - 1, 0), min(column + 2, sums.shape[1])):
            best = max(best, sums[y, x])
    return best
