"""Slide the templates' linear screens over the levels of an image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from detector.detection.peaks import peaks
from detector.detection.plan import Band, Corners, batches
from detector.features.level import Level, make_level
from detector.features.pyramid import Pyramid
from detector.features.scales import ScaleRange
from detector.geometry.boxes import around, as_boxes, centres, sizes
from detector.geometry.regions import Bounds
from detector.geometry.rotated import rotate_boxes
from detector.model.proposer import Proposals
from detector.model.template import Template
from detector.runtime.products import aligned_zeros, correlate, dot_products
from detector.runtime.threads import map_on_threads

_REACH = 1.1  # outside the range of heights, as a pyramid's nearest level may be
_CUT_AT_ONCE = 2048  # windows, where the screen cannot slide


@dataclass(frozen=True, eq=False)
class Hits:
    """Windows that passed a screen. Their vectors are cut only when asked for."""

    scales: ScaleRange
    levels: Sequence[Level]
    places: np.ndarray  # (n, 4): level, in order; row and column in its maps; and pose
    decisions: np.ndarray

    def __len__(self) -> int:
        return len(self.decisions)

    def __getitem__(self, which: slice | np.ndarray) -> "Hits":
        return Hits(self.scales, self.levels, self.places[which], self.decisions[which])

    def boxes(self) -> np.ndarray:
        own = np.array([(each.top, each.left, each.stride) for each in self.levels])
        own = own[self.places[:, 0]]
        corners, strides = self.places[:, 1:3] + own[:, :2], own[:, 2]
        boxes = self.scales.sliding_window.object_boxes(corners, strides)
        if not self.scales.poses:
            return boxes
        poses, shape = self.scales.poses.table()[self.places[:, 3]], self.scales.window.object_size
        size = shape * poses[:, :2] * strides[:, None] / self.scales.poses.coarseness
        return rotate_boxes(around(centres(boxes), size), poses[:, 2])

    def vectors(self) -> np.ndarray:
        window, corners = self.scales.window, self.places[:, 1:3].astype(np.int64)
        vectors = aligned_zeros((len(self), window.length))
        starts = self.places[:, 0].searchsorted(np.arange(len(self.levels) + 1)).tolist()
        for level, (start, stop) in zip(self.levels, pairwise(starts), strict=True):
            if start < stop:
                window.cut(level, corners[start:stop], vectors[start:stop])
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
            _joined(template, levels, [band[index] for band in found if index in band])
            for index, template in enumerate(templates)
        ]


def _joined(template: Template, levels: Sequence[Level], parts: list[np.ndarray]) -> Hits:
    passed = np.concatenate([np.empty((0, 5), np.int32), *parts])
    decisions = passed[:, 4] * template.slid_scale + template.screen.bias
    return Hits(template.scales, levels, passed[:, :4], decisions)


def _proposals(pyramid: Pyramid, template: Template) -> Proposals:
    if not (template.proposer and template.window.network):
        return Proposals(as_boxes(), np.empty(0))
    limits = template.rescore_threshold, template.peak_tolerance
    found = template.proposer.propose(template.window.network, pyramid, *limits)
    return found[template.scales.reaches(sizes(found.windows)[:, 1], _REACH)]


def _screen_band(
    pyramid: Pyramid, templates: Sequence[Template], numbered: tuple[int, Band]
) -> tuple[Level, dict[int, np.ndarray]]:
    """The level, and for each template in it the rows that `peaks` gives."""
    number, band = numbered
    level = make_level(pyramid, band.extractors, band.cell, band.stride, band.rows, band.columns)
    found = {}
    for corners in band.corners:
        template, rows, own = templates[corners.which], corners.rows, corners.own_rows
        found[corners.which] = peaks(
            slide(template, level, corners),
            (own.start - rows.start, own.stop - rows.start),
            (template.slid_scale, template.screen.bias),
            (template.rescore_threshold, template.peak_tolerance),
            (number, rows.start - level.top, corners.columns.start - level.left),
        )
    return level, found


def slide(template: Template, level: Level, corners: Corners) -> np.ndarray:
    """(poses, rows, columns): the product of the screen's weights with each window."""
    window, height, width = template.window, len(corners.rows), len(corners.columns)
    top, left = corners.rows.start - level.top, corners.columns.start - level.left
    if not window.slides:
        places = np.mgrid[top : top + height, left : left + width].reshape(2, -1).T.copy()
        parts = np.split(places, range(_CUT_AT_ONCE, len(places), _CUT_AT_ONCE))
        sums = [
            dot_products(window.cut(level, part), template.screen.weights[None]) for part in parts
        ]
        return np.concatenate(sums).reshape(1, height, width)
    cells = level.maps[window.blocks[0].map]
    sums = [
        correlate(cells[top + y :, left + x :], grid, (height, width))
        for grid, y, x, _ in template.filters
    ]
    return sums[0][None] if len(sums) == 1 else np.stack(sums)
