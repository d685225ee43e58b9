"""Feature maps of a grid of cells."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from detector.features.colour import lab_bytes
from detector.features.hog import CHANNELS, HOG_CHANNELS, border, hog
from detector.features.pixels import SAMPLES
from detector.features.pyramid import Octaves, Pyramid
from detector.runtime.products import aligned_zeros

# (image, samples along a cell's side, extra samples all round) -> the grid's pixels
Sampler = Callable[[Octaves, int, int], np.ndarray]


@dataclass(frozen=True, eq=False, slots=True)
class Level:
    """The features of one scale of an image, or of a band of it."""

    cells: np.ndarray  # (rows, columns, 32): HOG and colour
    pixels: np.ndarray | None  # grey, SAMPLES to a cell's side, not yet normalised
    pitch: float = 1.0  # source pixels to a cell's side, exactly, in x and in y
    top: int = 0  # the first row and column, counted in cells from the image's corner
    left: int = 0


def make_level(
    pyramid: Pyramid,
    features: Collection[str],
    cell: int,
    pitch: float,
    rows: range,
    columns: range,
) -> Level:
    """The given rows and columns of cells, which may reach past the image."""

    def sample(image: Octaves, density: int, spare: int) -> np.ndarray:
        top, left = rows.start * density - spare, columns.start * density - spare
        height, width = len(rows) * density + 2 * spare, len(columns) * density + 2 * spare
        return image.grid(pitch / density, top, left, height, width)

    cells, pixels = describe(pyramid, sample, features, cell, (len(rows), len(columns)))
    return Level(cells, pixels, pitch, rows.start, columns.start)


def describe(
    pyramid: Pyramid, sample: Sampler, features: Collection[str], cell: int, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray | None]:
    """The maps of a level. Scanning and training differ only in how they sample the image."""
    if "hog" in features:
        cells = hog(sample(pyramid.grey, cell, border(cell)), cell)
    else:
        cells = aligned_zeros((*shape, CHANNELS))
    if "colour" in features:
        cells[..., HOG_CHANNELS : HOG_CHANNELS + 3] = lab_bytes(sample(pyramid.colour, 1, 0))
    return cells, sample(pyramid.grey, SAMPLES, 0) if "pixels" in features else None
