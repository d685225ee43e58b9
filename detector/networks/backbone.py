"""Finding a network by its name, and running it on an image of any size."""

import hashlib
import math
import os
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import numpy as np

from detector.errors import ModelError
from detector.runtime.forks import hold_during_forks

DEFAULT = "facebook/dinov2-small"
_NEEDED = ("onnxruntime", "onnx", "safetensors", "huggingface_hub", "platformdirs")
_LARGEST_TILE = 672  # pixels: attention takes time in the square of a tile's area
_OVERLAP = 1 / 8  # of a tile, at least; cells near a tile's inner edge lack context
_MEAN, _SPREAD = np.array([(123.7, 116.3, 103.5), (58.4, 57.1, 57.4)], np.float32)  # ImageNet's

opening = (
    threading.RLock()
)  # of sessions too: with a lock each, a fork could take them out of order
hold_during_forks(opening)


class Graph(Protocol):
    stride: int  # pixels to a cell
    tile: tuple[int, int] | None  # rows and columns of cells, if it takes only one size

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """From normalised (height, width, 3) floats to (rows, columns, channels)."""


class Backbone:
    def __init__(self, graph: Graph, checksum: str) -> None:
        self._graph, self.stride, self.checksum = graph, graph.stride, checksum

    def run(self, pixels: np.ndarray) -> np.ndarray:
        """A map of int8 for RGB pixels whose sides are whole cells. A large image goes in tiles."""
        shape, stride = [side // self.stride for side in pixels.shape[:2]], self.stride
        most = self._graph.tile or [_LARGEST_TILE // stride] * 2
        down, across = (
            _tiles(*each, not self._graph.tile) for each in zip(shape, most, strict=True)
        )
        bands = []
        for rows, own_rows in down:
            parts = []
            for columns, own_columns in across:
                ys, xs = (np.arange(r.start * stride, r.stop * stride) for r in (rows, columns))
                tile = pixels.take(ys, 0, mode="clip").take(xs, 1, mode="clip")
                cells = self._graph((tile - _MEAN) / _SPREAD)
                parts.append(_as_bytes(cells[own_rows, own_columns]))
            bands.append(np.hstack(parts))
        return np.vstack(bands)


def _tiles(length: int, most: int, may_shrink: bool) -> list[tuple[range, slice]]:
    """Along one axis: the cells of each tile, and the part of it that is kept."""
    overlap = int(most * _OVERLAP)
    count = max(math.ceil((length - overlap) / (most - overlap)), 1)
    side = min(math.ceil((length - overlap) / count) + overlap, length) if may_shrink else most
    starts = np.linspace(0, max(length - side, 0), count).round().astype(int)
    cuts = [0, *((starts[1:] + starts[:-1] + side) // 2), length]
    return [
        (range(start, start + side), slice(cuts[k] - start, cuts[k + 1] - start))
        for k, start in enumerate(starts)
    ]


def _as_bytes(cells: np.ndarray) -> np.ndarray:
    """Each cell at the same length, with a root mean square of 20."""
    lengths = np.sqrt(np.mean(cells**2, axis=2, keepdims=True)).clip(1e-12)
    return np.rint(np.nan_to_num(20 * cells / lengths)).clip(-127, 127).astype(np.int8)


def is_installed() -> bool:
    return all(map(find_spec, _NEEDED))


def open_backbone(name: str, checksum: str | None = None) -> Backbone:
    """An ONNX file, a folder of DINOv2, or its name on Hugging Face. It is opened only once.

    A model gives its `checksum`. Then DETECTOR_BACKBONE may say where the same weights now are.
    """
    if checksum:
        name = os.environ.get("DETECTOR_BACKBONE") or name
    with opening:
        backbone = _opened(name)
    if checksum not in (None, backbone.checksum):
        raise ModelError(
            f"The backbone {name} has other weights than the model was trained with. Set "
            "DETECTOR_BACKBONE to the file or folder of those, or train again."
        )
    return backbone


@cache
def _opened(name: str) -> Backbone:
    if not is_installed():
        raise ModelError('Deep features need an extra: run `pip install ".[deep]"` in the project.')
    from detector.networks.dinov2 import Dinov2, find_files
    from detector.networks.onnx_file import OnnxFile

    graph: Graph
    if name.lower().endswith(".onnx"):
        graph = OnnxFile(weights := Path(name))
    else:
        config, weights = find_files(name)
        graph = Dinov2(config, weights)
    with weights.open("rb") as stream:
        return Backbone(graph, hashlib.file_digest(stream, "sha256").hexdigest())
