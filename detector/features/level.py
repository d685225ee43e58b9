"""The feature maps of one scale of an image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detector.features.extractor import Extractor, Map, Sampler
from detector.features.pyramid import Octaves, PatchSource, Pyramid
from detector.runtime.products import aligned_zeros


@dataclass(frozen=True, eq=False, slots=True)
class Level:
    """The whole of a scale, or a band of it."""

    maps: dict[Map, np.ndarray]
    stride: float = 1.0  # source pixels to a cell's side, exactly, in x and in y
    top: int = 0  # the first row and column, counted in cells from the image's corner
    left: int = 0


def make_level(
    pyramid: Pyramid,
    extractors: Sequence[Extractor],
    cell: int,
    stride: float,
    rows: range,
    columns: range,
) -> Level:
    """The given rows and columns of cells, which may reach past the image."""

    def sample(image: PatchSource, density: int, spare: int) -> np.ndarray:
        assert isinstance(image, Octaves)  # nothing slides over a network's map
        top, left = rows.start * density - spare, columns.start * density - spare
        height, width = len(rows) * density + 2 * spare, len(columns) * density + 2 * spare
        return image.grid(stride / density, top, left, height, width)

    maps = extract(pyramid, sample, extractors, cell, (len(rows), len(columns)))
    return Level(maps, stride, rows.start, columns.start)


def extract(
    pyramid: Pyramid,
    sample: Sampler,
    extractors: Sequence[Extractor],
    cell: int,
    shape: tuple[int, int],
) -> dict[Map, np.ndarray]:
    """Scanning and training differ only in how they sample the image."""
    maps: dict[Map, np.ndarray] = {}
    for extractor in extractors:
        if extractor.map not in maps:
            maps[extractor.map] = aligned_zeros((*shape, extractor.map.depth))
        extractor.extract(pyramid, sample, cell, maps[extractor.map])
    return maps
