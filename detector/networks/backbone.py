"""A pretrained network as a model holds it, and the running of it on an image of any size."""

import hashlib
import math
import os
from itertools import product
from typing import TYPE_CHECKING, Annotated, Self

import cv2
import msgspec
import numpy as np
from msgspec import Meta

from detector.errors import ModelError
from detector.runtime.compiled import compiled_sums
from detector.runtime.deadline import keep_pace

if TYPE_CHECKING:
    from detector.networks.sessions import Sessions

_OVERLAP = 1 / 8  # of a tile, at least; cells near a tile's inner edge lack context
_MEAN, _SPREAD = np.array([(123.7, 116.3, 103.5), (58.4, 57.1, 57.4)], np.float32)  # ImageNet's
_NORMALISED = (np.arange(256, dtype=np.float32) - _MEAN[:, None]) / _SPREAD[:, None]
_ROOT_MEAN_SQUARE = 20  # of a cell's bytes

Checksum = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
_Pixels = Annotated[int, Meta(ge=1, le=8192)]


class Backbone(msgspec.Struct, frozen=True, eq=False, forbid_unknown_fields=True, tag="graph"):
    """An ONNX graph from a normalised image to one or more maps, the finest first."""

    name: str
    checksum: Checksum  # of the graph
    graph: np.ndarray  # uint8
    stride: _Pixels  # to a cell of the finest map
    multiple: _Pixels  # of which an image's sides must be
    tile: tuple[_Pixels, _Pixels]  # the height and width that it takes at most
    is_fixed: bool = False  # whether it takes only that size

    @classmethod
    def of(
        cls,
        name: str,
        graph: bytes,
        stride: int,
        multiple: int,
        tile: tuple[int, int],
        is_fixed: bool = False,
    ) -> Self:
        checksum = hashlib.sha256(graph).hexdigest()
        return cls(name, checksum, np.frombuffer(graph, np.uint8), stride, multiple, tile, is_fixed)

    def open(self) -> Self:
        return self

    def run(self, pixels: np.ndarray) -> list[np.ndarray]:
        """Return int8 maps of (rows, columns, channels) for RGB pixels. A large image is tiled."""
        unit = self.multiple
        down, across = (
            _plan_tiles(side // unit, most // unit, not self.is_fixed)
            for side, most in zip(pixels.shape, self.tile, strict=False)
        )
        tiles = []
        for (rows, own_rows), (columns, own_columns) in keep_pace(list(product(down, across))):
            tile = pixels[rows.start * unit : rows.stop * unit, columns.start * unit :]
            maps = self._run_tile(tile[:, : len(columns) * unit], len(rows), len(columns))
            tiles.append([_crop(each, own_rows, own_columns, len(rows)) for each in maps])
        if len(tiles) == 1:
            return tiles[0]
        starts = range(0, len(tiles), len(across))
        return [
            np.vstack([np.hstack(parts[start : start + len(across)]) for start in starts])
            for parts in zip(*tiles, strict=True)
        ]

    def check(self) -> None:
        is_whole = not any(each % self.multiple for each in self.tile)
        if self.graph.dtype != np.uint8 or self.multiple % self.stride or not is_whole:
            raise ValueError("its network's sizes disagree")

    def _run_tile(self, pixels: np.ndarray, rows: int, columns: int) -> list[np.ndarray]:
        below, after = np.multiply((rows, columns), self.multiple) - pixels.shape[:2]
        planes = cv2.split(cv2.copyMakeBorder(pixels, 0, below, 0, after, cv2.BORDER_REPLICATE))
        image = np.empty((1, 3, *planes[0].shape), np.float32)
        for plane, table, out in zip(planes, _NORMALISED, image[0], strict=True):
            cv2.LUT(plane, table, out)
        sessions = self._sessions()
        try:
            return [quantise_cells(cells) for [cells] in sessions.run(image)]
        except MemoryError:
            raise
        except Exception as error:  # ONNX Runtime's own types derive from nothing narrower
            raise ModelError(f"The backbone {self.name} fails on this image: {error}") from error

    def _sessions(self) -> "Sessions":
        from detector.networks.sessions import open_graph  # slow to import, and HOG needs none

        return open_graph(self.checksum, self.graph)


class NamedBackbone(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="name"):
    """All that a model of format 2 holds of its backbone."""

    name: str
    checksum: Checksum

    def open(self) -> Backbone:
        """Find its weights, which DETECTOR_BACKBONE may say have moved."""
        from detector.networks.building import find_backbone

        return find_backbone(self.name, self.checksum, os.environ.get("DETECTOR_BACKBONE"))

    def check(self) -> None:
        pass


def _plan_tiles(length: int, most: int, may_shrink: bool) -> list[tuple[range, slice]]:
    """Return, along one axis, the units of each tile and the part of it that is kept."""
    overlap = int(most * _OVERLAP)
    count = max(math.ceil((length - overlap) / (most - overlap)), 1)
    side = min(math.ceil((length - overlap) / count) + overlap, length) if may_shrink else most
    starts = np.linspace(0, max(length - side, 0), count).round().astype(int)
    cuts = [0, *((starts[1:] + starts[:-1] + side) // 2), length]
    return [
        (range(start, start + side), slice(cuts[k] - start, cuts[k + 1] - start))
        for k, start in enumerate(starts)
    ]


def _crop(cells: np.ndarray, rows: slice, columns: slice, height: int) -> np.ndarray:
    """Return these units of a map that is `height` units tall."""
    n = len(cells) // height
    return cells[n * rows.start : n * rows.stop, n * columns.start : n * columns.stop]


def quantise_cells(cells: np.ndarray) -> np.ndarray:
    """Turn (channels, rows, columns) into int8 (rows, columns, channels), each cell of one size."""
    channels, rows, columns = cells.shape
    out = np.empty((rows, columns, channels), np.int8)
    _quantise(
        cv2.transpose(cells.reshape(channels, -1).astype("f", copy=False)),
        out.reshape(-1, channels),
    )
    return out


@compiled_sums
def _quantise(cells: np.ndarray, out: np.ndarray) -> None:
    most = np.float32(127)
    for k in range(len(cells)):
        cell, target, total = cells[k], out[k], np.float32(0)
        for n in range(len(cell)):
            total += cell[n] * cell[n]
        if not 0 < total < np.inf:
            target[:] = 0
            continue
        gain = np.float32(_ROOT_MEAN_SQUARE / math.sqrt(total / len(cell)))
        for n in range(len(cell)):
            target[n] = np.int8(min(max(np.rint(cell[n] * gain), -most), most))
