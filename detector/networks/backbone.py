"""Finding a network by its name, and running it on an image of any size."""

import math
import os
from functools import cache
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Protocol

import numpy as np

from detector.errors import ModelError
from detector.networks.lock import opening
from detector.runtime.deadline import keep_pace

DEFAULT = "facebook/dinov2-small"
_NEEDED = ("onnxruntime", "onnx", "safetensors", "huggingface_hub", "platformdirs")
_LARGEST_TILE = 672  # pixels: attention takes time in the square of a tile's area
_OVERLAP = 1 / 8  # of a tile, at least; cells near a tile's inner edge lack context
_MEAN, _SPREAD = np.array([(123.7, 116.3, 103.5), (58.4, 57.1, 57.4)], np.float32)  # ImageNet's

_backbones: dict[tuple[str, str | None], "Backbone"] = {}  # by name and checksum


class Graph(Protocol):
    stride: int  # pixels to a cell
    tile: tuple[int, int] | None  # rows and columns of cells, if it takes only one size
    checksums: tuple[str, ...]  # of all that shapes its maps, and then any that older models hold

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """From normalised (height, width, 3) floats to (rows, columns, channels)."""


class Backbone:
    def __init__(self, graph: Graph) -> None:
        self._graph, self.stride, self.checksum = graph, graph.stride, graph.checksums[0]

    def matches(self, checksum: str | None) -> bool:
        return checksum is None or checksum in self._graph.checksums

    def run(self, pixels: np.ndarray) -> np.ndarray:
        """A map of int8 for RGB pixels whose sides are whole cells. A large image goes in tiles."""
        shape, stride = [side // self.stride for side in pixels.shape[:2]], self.stride
        most = self._graph.tile or [_LARGEST_TILE // stride] * 2
        down, across = (
            _plan_tiles(*each, not self._graph.tile) for each in zip(shape, most, strict=True)
        )
        parts = []
        for (rows, own_rows), (columns, own_columns) in keep_pace(list(product(down, across))):
            ys, xs = (np.arange(r.start * stride, r.stop * stride) for r in (rows, columns))
            tile = pixels.take(ys, 0, mode="clip").take(xs, 1, mode="clip")
            cells = self._graph((tile - _MEAN) / _SPREAD)
            parts.append(_quantise(cells[own_rows, own_columns]))
        starts = range(0, len(parts), len(across))
        return np.vstack([np.hstack(parts[start : start + len(across)]) for start in starts])


def _plan_tiles(length: int, most: int, may_shrink: bool) -> list[tuple[range, slice]]:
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


def _quantise(cells: np.ndarray) -> np.ndarray:
    """Scale each cell to a root mean square of 20, and round it to bytes."""
    lengths = np.sqrt(np.mean(cells**2, axis=2, keepdims=True)).clip(1e-12)
    return np.rint(np.nan_to_num(20 * cells / lengths)).clip(-127, 127).astype(np.int8)


def is_installed() -> bool:
    return all(map(find_spec, _NEEDED))


def open_backbone(name: str, checksum: str | None = None) -> Backbone:
    """Open an ONNX file, a folder of DINOv2, or its name on Hugging Face, and keep it open.

    A model gives its `checksum`. Then DETECTOR_BACKBONE may say where the same weights now are.
    """
    if checksum:
        name = os.environ.get("DETECTOR_BACKBONE") or name
    with opening:
        backbone = _backbones.get((name, checksum)) or _load(name, _last_change(Path(name)))
        if not backbone.matches(checksum):
            raise ModelError(
                f"The backbone {name} has other weights or settings than the model was trained "
                "with. Set DETECTOR_BACKBONE to the file or folder of those, or train again."
            )
        if checksum:  # a model that is in use keeps its network, whatever becomes of the files
            _backbones[name, checksum] = backbone
    return backbone


def _last_change(path: Path) -> int:
    """When the file, or a file in the folder, was last written."""
    files = (path, *path.glob("*"))
    return max((file.stat().st_mtime_ns for file in files if file.is_file()), default=0)


@cache
def _load(name: str, last_change: int) -> Backbone:
    if not is_installed():
        raise ModelError('Deep features need an extra: run `pip install ".[deep]"` in the project.')
    from detector.networks.dinov2 import Dinov2, find_files
    from detector.networks.onnx_file import OnnxFile

    if name.lower().endswith(".onnx"):
        return Backbone(OnnxFile(Path(name)))
    config, weights = find_files(name)
    return Backbone(Dinov2(config, weights))
