"""What the rest of the package knows about a kind of feature."""

from collections.abc import Callable, Collection
from importlib import import_module
from typing import NamedTuple

import cv2
import numpy as np

from detector.features import DEEP, FEATURES
from detector.features.pyramid import PatchSource, Pyramid

# (image, samples along a cell's side, extra samples all round: up to two cells) -> their pixels
Sampler = Callable[[PatchSource, int, int], np.ndarray]


class Map(NamedTuple):
    """An array of (rows, columns, depth) bytes. Extractors may share one, side by side."""

    name: str
    depth: int
    normalise: Callable[[np.ndarray], None] | None = None  # changes rows of cut windows in place


CELLS = Map("cells", 32)  # half a cache line


class Extractor:
    """Describes each cell of a grid by a few bytes from 0 to 127. It needs `map` and `extract`."""

    __slots__ = ()

    map: Map
    channels = slice(None)  # its own, in each cell of the map
    reads_colour = False  # whether it samples `pyramid.colour`, which a grey image leaves grey
    reach = 0.0  # how many cells past a window it sees
    cell_sizes: tuple[int, ...] = (2, 4)  # those that suit it on crops, in pixels

    def extract(self, pyramid: Pyramid, sample: Sampler, cell: int, out: np.ndarray) -> None:
        """Fill its channels of the map `out`, whose cells are `cell` pixels wide."""
        raise NotImplementedError

    def turn(self, weights: np.ndarray, degrees: float) -> np.ndarray:
        """Weights on its channels, for a cell's content turned clockwise."""
        return weights

    def grid_patterns(self) -> np.ndarray:
        """Unit rows over its channels that show the pixel grid, which no object turns."""
        return np.empty((0, len(range(self.map.depth)[self.channels])))

    def draw(self, values: np.ndarray, picture: np.ndarray, are_weights: bool) -> np.ndarray:
        """The RGB `picture` with its channels drawn on: bytes, or weights from −1 to 1."""
        grey = 128 + 126 * values if are_weights else 2 * values
        return enlarged(np.dstack([grey.mean(axis=2)] * 3), picture)


def enlarged(cells: np.ndarray, picture: np.ndarray) -> np.ndarray:
    return cv2.resize(cells, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)


def extractors(features: Collection[str]) -> list[Extractor]:
    names = (name for name in FEATURES if name in features and name != DEEP)
    return [import_module(f"{__package__}.{name}").EXTRACTOR for name in names]
