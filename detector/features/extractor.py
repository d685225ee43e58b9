"""What the rest of the package knows about a kind of feature."""

from collections.abc import Callable, Collection
from importlib import import_module
from typing import NamedTuple, Protocol

import numpy as np

from detector.features import DEEP, FEATURES
from detector.features.pyramid import Pyramid, Samples

# (image, samples along a cell's side, extra samples all round) -> the pixels of a grid of cells
Sampler = Callable[[Samples, int, int], np.ndarray]


class Map(NamedTuple):
    """An array of (rows, columns, depth) bytes. Extractors may share one, side by side."""

    name: str
    depth: int
    # Changes rows of cut windows in place. A screen cannot slide over such a map, and is slower.
    normalise: Callable[[np.ndarray], None] | None = None


CELLS = Map("cells", 32)  # half a cache line


class Extractor(Protocol):
    """Describes each cell of a grid by a few bytes from 0 to 127."""

    map: Map
    channels: slice  # its own, in each cell of the map
    reads_colour: bool
    reach: float  # how many cells past a window it sees
    cell_sizes: tuple[int, ...]  # those that suit it, in pixels

    def extract(self, pyramid: Pyramid, sample: Sampler, cell: int, out: np.ndarray) -> None:
        """Fill its channels of the map `out`, whose cells are `cell` pixels wide."""

    def turn(self, weights: np.ndarray, degrees: float) -> np.ndarray:
        """Weights on its channels, for a cell's content turned clockwise. Only if it can slide."""

    def draw(self, values: np.ndarray, picture: np.ndarray, are_weights: bool) -> np.ndarray:
        """The RGB `picture` with its channels drawn on: bytes, or weights from −1 to 1."""


def extractors(features: Collection[str]) -> list[Extractor]:
    names = (name for name in FEATURES if name in features and name != DEEP)
    return [import_module(f"{__package__}.{name}").EXTRACTOR for name in names]
