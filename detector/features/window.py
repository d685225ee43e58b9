"""The shape of a sliding window, and the vector that it cuts from a level."""

from functools import cache
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from detector.features import Feature
from detector.features.hog import CHANNELS, HOG_CHANNELS
from detector.features.level import Level
from detector.features.pixels import SAMPLES, cut_patches
from detector.runtime.compiled import compiled
from detector.runtime.products import aligned_zeros, padded

MAX_SIDE = 64  # cells; with it, no dot product of two windows overflows 32 bits
Cells = Annotated[int, Meta(ge=1, le=MAX_SIDE)]
Extent = Annotated[float, Meta(ge=0.5, le=2 * MAX_SIDE)]


class Window(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A grid of cells with the object at its centre.

    Its vector is the cells row by row, then the pixel patch, then zeros up to a multiple of 64.
    """

    features: Annotated[tuple[Feature, ...], Meta(min_length=1)]
    cell: Annotated[int, Meta(ge=2, le=16, multiple_of=2)]  # pixels of the level
    columns: Cells
    rows: Cells
    object_width: Extent  # in cells
    object_height: Extent
    overhang: Annotated[float, Meta(ge=0, le=0.5)] = 0.2  # of an object, past the image's edge

    @property
    def object_size(self) -> np.ndarray:
        return np.array([self.object_width, self.object_height])

    @property
    def reads_colour(self) -> bool:
        return "colour" in self.features

    @property
    def cell_bytes(self) -> int:
        """How much of the vector is HOG and colour."""
        return 0 if self.features == ("pixels",) else self.rows * self.columns * CHANNELS

    @property
    def length(self) -> int:
        pixels = self.rows * self.columns * SAMPLES**2 if "pixels" in self.features else 0
        return padded(self.cell_bytes + pixels)

    @property
    def mask(self) -> np.ndarray:
        """255 at each byte of the vector that this window's features use, else 0."""
        return _mask(self)

    def cut(self, level: Level, corners: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """The vector of the window at each (row, column) of `corners`, which index the maps."""
        if out is None:
            out = aligned_zeros((len(corners), self.length))
        if self.cell_bytes:
            lines = level.cells.reshape(len(level.cells), -1)
            _cut_cells(lines, corners, self.rows, self.mask[: self.columns * CHANNELS], out)
        if "pixels" in self.features:
            assert level.pixels is not None
            height, width = self.rows * SAMPLES, self.columns * SAMPLES
            cut_patches(level.pixels, corners * SAMPLES, height, width, out, self.cell_bytes)
        return out

    def object_boxes(self, corners: np.ndarray, pitches: np.ndarray) -> np.ndarray:
        """Where the object is, for windows at these (row, column) from the image's corner."""
        x, y = (self.columns - self.object_width) / 2, (self.rows - self.object_height) / 2
        inset = (x, y, self.columns - x, self.rows - y)
        return (corners[:, [1, 0, 1, 0]] + inset) * pitches[:, None]


@cache
def _mask(window: Window) -> np.ndarray:
    mask = np.full(window.length, 255, np.uint8)
    cells = mask[: window.cell_bytes].reshape(-1, CHANNELS)
    cells[:, :HOG_CHANNELS] *= "hog" in window.features
    cells[:, HOG_CHANNELS:] *= window.reads_colour
    return mask


@compiled
def _cut_cells(
    lines: np.ndarray, corners: np.ndarray, rows: int, mask: np.ndarray, out: np.ndarray
) -> None:
    # A level is shared, so it may hold features that this window does without: hence the mask.
    width = len(mask)
    for k in range(len(corners)):
        top, left = corners[k, 0], np.uintp(corners[k, 1] * CHANNELS)
        for row in range(rows):
            start = np.uintp(row * width)
            for x in range(np.uintp(width)):
                out[k, start + x] = lines[top + row, left + x] & mask[x]
