"""The shape of a sliding window, and the vector that it cuts from a level."""

from functools import cached_property
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from detector.features import DEEP, Features
from detector.features.deep import Network
from detector.features.extractor import CELLS, Extractor, Map, extractors
from detector.features.level import Level
from detector.runtime.compiled import compiled_brief
from detector.runtime.products import aligned_zeros, padded

MAX_SIDE = 64  # cells; with it, no dot product of two windows overflows 32 bits
Cells = Annotated[int, Meta(ge=1, le=MAX_SIDE)]
Extent = Annotated[float, Meta(ge=0.5, le=2 * MAX_SIDE)]


class Block(NamedTuple):
    """The part of a window's vector that comes from one map: its cells, row by row."""

    map: Map
    span: slice


class Window(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """A grid of cells with the object at its centre.

    Its vector is a block for each map, then zeros up to a multiple of 64.
    """

    features: Annotated[Features, Meta(min_length=1)]
    cell: Annotated[int, Meta(ge=2, le=16, multiple_of=2)]  # pixels of the level
    columns: Cells
    rows: Cells
    object_width: Extent  # in cells
    object_height: Extent
    overhang: Annotated[float, Meta(ge=0, le=0.5)] = 0.2  # of an object, past the image's edge
    network: Network | None = None  # with `deep`

    @property
    def object_size(self) -> np.ndarray:
        return np.array([self.object_width, self.object_height])

    @property
    def layout(self) -> tuple[Features, int, int, int]:
        """Windows with the same have vectors that can be compared."""
        return self.features, self.cell, self.rows, self.columns

    @cached_property
    def extractors(self) -> list[Extractor]:
        fixed = extractors(self.features)
        return [*fixed, self.network] if self.network else fixed

    @property
    def reads_colour(self) -> bool:
        return any(each.reads_colour for each in self.extractors)

    @cached_property
    def blocks(self) -> list[Block]:
        blocks, start = [], 0
        for each in dict.fromkeys(extractor.map for extractor in self.extractors):
            blocks.append(Block(each, slice(start, start + self.rows * self.columns * each.depth)))
            start = blocks[-1].span.stop
        return blocks

    @cached_property
    def length(self) -> int:
        return padded(self.blocks[-1].span.stop)

    @cached_property
    def mask(self) -> np.ndarray:
        """255 at each byte of the vector that this window's features use, else 0."""
        mask = np.zeros(self.length, np.uint8)
        grids = self.grids(mask)
        for extractor in self.extractors:
            grids[extractor.map][..., extractor.channels] = 255
        return mask

    def grids(self, vector: np.ndarray) -> dict[Map, np.ndarray]:
        """Return each block of a vector, as a view of (rows, columns, depth)."""
        return {
            each: vector[span].reshape(self.rows, self.columns, -1) for each, span in self.blocks
        }

    @cached_property
    def slides(self) -> bool:
        """Whether linear weights can be correlated with one map, or each window must be cut out."""
        first, *others = (block.map for block in self.blocks)
        return first.depth == CELLS.depth and not (first.normalise or others)

    def cut(self, level: Level, corners: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Return the vector of the window at each (row, column) in the level's maps."""
        if out is None:
            out = aligned_zeros((len(corners), self.length))
        for each, span in self.blocks:
            lines = level.maps[each].reshape(len(level.maps[each]), -1)
            mask = self.mask[span][: self.columns * each.depth]
            _cut_cells(lines, corners, self.rows, each.depth, mask, out, span.start)
            if each.normalise:
                each.normalise(out[:, span])
        return out

    def object_boxes(self, corners: np.ndarray, strides: np.ndarray) -> np.ndarray:
        """Return the object's box, for windows at these (row, column) from the image's corner."""
        x, y = (self.columns - self.object_width) / 2, (self.rows - self.object_height) / 2
        inset = (x, y, self.columns - x, self.rows - y)
        return (corners[:, [1, 0, 1, 0]] + inset) * strides[:, None]

    def check(self) -> None:
        if (DEEP in self.features) != bool(self.network):
            raise ValueError("a window's features disagree on whether it has a network")
        if self.network:
            self.network.check()


@compiled_brief
def _cut_cells(
    lines: np.ndarray,
    corners: np.ndarray,
    rows: int,
    depth: int,
    mask: np.ndarray,
    out: np.ndarray,
    first: int,
) -> None:
    # A level is shared, so it may hold features that this window does without: hence the mask.
    width = len(mask)
    for k in range(len(corners)):
        top, left = corners[k, 0], np.uintp(corners[k, 1] * depth)
        for row in range(rows):
            start = np.uintp(first + row * width)
            for x in range(np.uintp(width)):
                out[k, start + x] = lines[top + row, left + x] & mask[x]
