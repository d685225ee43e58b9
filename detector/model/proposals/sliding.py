"""Proposals from a linear SVM that slides upright over the levels of a feature pyramid."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta

from detector.errors import ImageError
from detector.features.bands import Band, Corners, Scan, count_windows, group_bands
from detector.features.level import Level, make_level
from detector.features.orientations import Filter
from detector.features.pyramid import Pyramid, ladder
from detector.features.warping import fit_boxes, warp_windows
from detector.features.window import Window
from detector.model.linear_stage import UNFITTED, LinearStage
from detector.model.proposals.generator import ProposalGenerator, Proposals
from detector.model.proposals.peaks import find_peaks
from detector.runtime.products import aligned_zeros, correlate, dot_products, paired
from detector.runtime.threads import map_on_threads

MAX_LEVEL_PIXELS = 1_000_000_000  # after upsampling
_OVERSIZE = 1.2  # an object may be this much wider or taller than the image
_CUT_AT_ONCE = 2048  # windows, where the weights cannot be correlated with one map


class Sliding(ProposalGenerator, frozen=True, kw_only=True, tag="sliding"):
    """Proposes the windows whose linear decision is high, and near a local maximum."""

    levels_per_octave: Annotated[int, Meta(ge=1, le=12)]
    linear: LinearStage = UNFITTED

    @staticmethod
    def propose(generators: Sequence["Sliding"], pyramid: Pyramid) -> Iterator[Sequence[Proposals]]:
        scans = tuple(each.scan(pyramid.size) for each in generators)
        for bands in group_bands(pyramid.size, scans, pyramid.within):
            scanned = map_on_threads(
                partial(_scan_band, pyramid, generators), list(enumerate(bands))
            )
            levels, peaks = zip(*scanned, strict=True)
            yield [
                each._proposals(pyramid, levels, [band[index] for band in peaks if index in band])
                for index, each in enumerate(generators)
            ]

    def describe(self, pyramid: Pyramid, boxes: np.ndarray, is_crop: bool = False) -> Proposals:
        boxes = self.fit_windows(boxes)
        vectors = warp_windows(pyramid, self.window, boxes, is_crop=is_crop)
        return Proposals.of(self.linear.decide(vectors), vectors, boxes)

    def count_windows(self, size: tuple[int, int]) -> int:
        return count_windows(size, self.scan(size))

    @property
    def size_tolerance(self) -> float:
        return 2 ** (0.5 / self.levels_per_octave)

    @property
    def linear_weights(self) -> np.ndarray:
        return self.linear.weights

    def fit_windows(self, boxes: np.ndarray) -> np.ndarray:
        return fit_boxes(self.window, boxes)

    def scan(self, size: tuple[int, int]) -> Scan:
        """Return the window that slides over an image of this size, and the levels' strides."""
        return Scan(self.window, self._strides(size, min(size / self.window.object_size)))

    def slide(self, level: Level, corners: Corners) -> np.ndarray:
        """Return the weights' product with each window, as (filters, rows, columns)."""
        window, height, width = self.window, len(corners.rows), len(corners.columns)
        top, left = corners.rows.start - level.top, corners.columns.start - level.left
        if not window.slides:
            places = np.mgrid[top : top + height, left : left + width].reshape(2, -1).T.copy()
            parts = np.split(places, range(_CUT_AT_ONCE, len(places), _CUT_AT_ONCE))
            weights = self.linear.weights[None]
            sums = [dot_products(window.cut(level, part), weights) for part in parts]
            return np.concatenate(sums).reshape(1, height, width)
        cells = level.maps[window.blocks[0].map]
        sums = [
            correlate(cells[top + y :, left + x :], grid, (height, width))
            for grid, y, x in self._filters
        ]
        return sums[0][None] if len(sums) == 1 else np.stack(sums)

    def check(self) -> None:
        super().check()
        self.linear.check(self.window.length)
        if self.window.network:
            raise ValueError("a sliding window has a network")

    def __str__(self) -> str:
        window = self.window
        largest = f"to {self.max_size:.0f} pixels" if self.max_size else "pixels and up"
        return (
            f"a window of {window.columns}×{window.rows} cells of {window.cell} pixels, "
            f"for heights of {self.min_size:.0f} {largest}"
        )

    @cached_property
    def _filters(self) -> list[Filter]:
        [grid] = self.window.grids(self.linear.weights).values()
        return [Filter(paired(grid), 0, 0)]

    @property
    def _scale(self) -> float:
        """The decision that one unit of `slide` is worth."""
        return self.linear.scale

    def _strides(self, size: tuple[int, int], fits: float, zoom: float = 1.0) -> tuple[float, ...]:
        """Return the source pixels to a cell, for each level that suits some height in the range.

        Args:
            size: of the image.
            fits: the stride at which the object fills the image.
            zoom: the cell that slides, over the window's own.
        """
        window, (width, height) = self.window, size
        smallest = self.min_size / window.object_height
        largest = min(fits * _OVERSIZE, (self.max_size or math.inf) / window.object_height)
        if fits < smallest * (1 - 1e-9) or largest < smallest:
            return ()
        if width * height * window.cell**2 > MAX_LEVEL_PIXELS * (smallest * zoom) ** 2:
            raise ImageError(
                f"Finding objects of {self.min_size:.3g} pixels in a {width}×{height} image would "
                f"enlarge it past {MAX_LEVEL_PIXELS // 10**6:,} megapixels. "
                "Raise the smallest size."
            )
        steps = self.levels_per_octave
        first, last = (
            round(steps * math.log2(each * zoom / window.cell)) for each in (smallest, largest)
        )
        return tuple(window.cell * ladder(step, steps) for step in range(first, last + 1))

    def _proposals(
        self, pyramid: Pyramid, levels: Sequence[Level], peaks: list[np.ndarray]
    ) -> Proposals:
        rows = np.concatenate([np.empty((0, 5), np.int32), *peaks])
        decisions = rows[:, 4] * self._scale + self.linear.bias
        return Proposals(decisions, rows[:, :4], partial(self._extract, pyramid, levels))

    def _extract(
        self, pyramid: Pyramid, levels: Sequence[Level], places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Cut windows from their levels. `places` are rows of `find_peaks`, in order of level."""
        corners = places[:, 1:3].astype(np.int64)
        vectors = aligned_zeros((len(places), self.window.length))
        starts = places[:, 0].searchsorted(np.arange(len(levels) + 1)).tolist()
        for level, (start, stop) in zip(levels, pairwise(starts), strict=True):
            if start < stop:
                self.window.cut(level, corners[start:stop], vectors[start:stop])
        return vectors, locate_windows(self.window, levels, places)[0]


def locate_windows(
    window: Window, levels: Sequence[Level], places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the object's box, and its level's stride, for each row of `find_peaks`."""
    origins = np.array([(each.top, each.left, each.stride) for each in levels])[places[:, 0]]
    corners, strides = places[:, 1:3] + origins[:, :2], origins[:, 2]
    return window.object_boxes(corners, strides), strides


def _scan_band(
    pyramid: Pyramid, generators: Sequence[Sliding], numbered: tuple[int, Band]
) -> tuple[Level, dict[int, np.ndarray]]:
    """Return a band's features, and the peaks of each generator that scans it."""
    number, band = numbered
    level = make_level(pyramid, band.extractors, band.cell, band.stride, band.rows, band.columns)
    peaks = {}
    for corners in band.corners:
        generator, rows, own = generators[corners.which], corners.rows, corners.own_rows
        peaks[corners.which] = find_peaks(
            generator.slide(level, corners),
            (own.start - rows.start, own.stop - rows.start),
            (generator._scale, generator.linear.bias),
            (generator.low_threshold, generator.peak_tolerance),
            (number, rows.start - level.top, corners.columns.start - level.left),
        )
    return level, peaks
