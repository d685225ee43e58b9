"""A frozen network's map, reduced to a few bytes for each cell, and pooled over any box."""

import math
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from detector.errors import ImageError, ModelError
from detector.features.extractor import Extractor, Map, Sampler, enlarged
from detector.features.pyramid import Places, Pyramid, resized_rgb
from detector.networks.backbone import open_backbone
from detector.runtime.compiled import compiled_sums
from detector.runtime.libraries import single_threaded_blas

DEPTH = 64
MAX_CELLS = 250_000  # of an image, as the network sees it
_ZERO = 64  # the byte of a cell that is like the mean, and of all that lies outside the image


class InputSize(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How large the network sees an image."""

    stride: Annotated[float, Meta(ge=1e-4, le=1e6)]  # source pixels to a cell
    is_relative: bool = False  # then `stride` is a share of the root of the image's area

    def shape(self, size: tuple[int, int]) -> tuple[int, int]:
        """Columns and rows of cells."""
        stride = self.stride * (math.sqrt(math.prod(size)) if self.is_relative else 1)
        columns, rows = (max(round(side / stride), 2) for side in size)
        if columns * rows > MAX_CELLS:
            raise ImageError(
                f"An image of {size[0]}×{size[1]} has over {MAX_CELLS:,} of the network's cells. "
                "Cut it up, or bring it to the resolution of the training images."
            )
        return columns, rows

    def run(self, pyramid: Pyramid, name: str, checksum: str | None) -> np.ndarray:
        backbone = open_backbone(name, checksum)
        size = np.multiply(self.shape(pyramid.size), backbone.stride)
        pixels = resized_rgb(pyramid.pixels, size)
        if not pyramid.is_reused:
            return backbone.run(pixels)
        from detector.networks.cache import cached_run

        return cached_run(backbone, pixels)

    def __str__(self) -> str:
        if self.is_relative:
            return f"{1 / self.stride:.0f} cells across"
        return f"cells of {self.stride:.1f} pixels"


class Network(
    msgspec.Struct, Extractor, frozen=True, eq=False, forbid_unknown_fields=True, dict=True
):
    """The extractor of `deep`. Its weights are not in the model: only their name and checksum."""

    backbone: str
    checksum: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
    input_size: InputSize
    mean: np.ndarray  # float32, of the backbone's channels
    axes: np.ndarray  # float32 (channels, DEPTH)

    map, reads_colour = Map("deep", DEPTH), True

    def cells(self, pyramid: Pyramid) -> "PooledMap":
        # Templates that were loaded from one file share the arrays, but not this record.
        return pyramid.once((id(self.axes), self.input_size), lambda: self._cells(pyramid))

    def _cells(self, pyramid: Pyramid) -> "PooledMap":
        cells = self.input_size.run(pyramid, self.backbone, self.checksum)
        if cells.shape[2] != len(self.mean):
            raise ModelError(f"The model is damaged: it does not fit its backbone {self.backbone}.")
        with single_threaded_blas:
            reduced = np.stack([(row - self.mean) @ self.axes for row in cells])
        return PooledMap(reduced, pyramid.size)

    def extract(self, pyramid: Pyramid, sample: Sampler, cell: int, out: np.ndarray) -> None:
        out[:] = sample(self.cells(pyramid), 1, 0)

    def draw(self, values: np.ndarray, picture: np.ndarray, are_weights: bool) -> np.ndarray:
        """The three strongest components, as red, green and blue."""
        rgb = 128 + (250 * values if are_weights else 3 * (values - _ZERO))[..., :3]
        return enlarged(rgb, picture)

    def check(self) -> None:
        is_single = self.mean.dtype == self.axes.dtype == np.float32
        if self.axes.shape != (*self.mean.shape, DEPTH) or not is_single:
            raise ValueError("the network's projection has the wrong shape")


class PooledMap:
    """Means over boxes of any size, from an integral image."""

    def __init__(self, cells: np.ndarray, size: tuple[int, int]) -> None:
        self.shape, self.strides = cells.shape[:2], np.divide(size, cells.shape[1::-1])
        self._sums = np.pad(cells, ((1, 0), (1, 0), (0, 0))).cumsum(axis=0).cumsum(axis=1)

    def patches(self, places: Places) -> np.ndarray:
        """As `PatchSource` has it, but only upright or mirrored. A tilt is too slight to matter."""
        centres, axes, shape, *_ = places
        steps = np.diagonal(axes, axis1=1, axis2=2)[:, None] / self.strides
        offsets = np.indices(shape).reshape(2, -1)[::-1].T - (np.array(shape[::-1]) - 1) / 2
        middles = centres[:, None] / self.strides + offsets * steps
        return self.means(middles, np.abs(steps)).reshape(len(centres), *shape, -1)

    def means(self, middles: np.ndarray, extents: np.ndarray) -> np.ndarray:
        """Bytes for boxes that are given in cells. One under a cell wide is interpolated."""
        reach = np.maximum(extents, 1) / 2
        boxes = np.concatenate([middles - reach, middles + reach], axis=-1)
        out = np.empty((*boxes.shape[:-1], DEPTH), np.uint8)
        _pool(self._sums, boxes.reshape(-1, 4), np.empty(DEPTH, np.float32), out.reshape(-1, DEPTH))
        return out


@compiled_sums
def _pool(sums: np.ndarray, boxes: np.ndarray, total: np.ndarray, out: np.ndarray) -> None:
    rows, columns = sums.shape[0] - 1, sums.shape[1] - 1
    for k in range(len(boxes)):
        share = 1 / ((boxes[k, 2] - boxes[k, 0]) * (boxes[k, 3] - boxes[k, 1]))
        total[:] = _ZERO + 0.5
        for corner in range(4):
            x = min(max(0.0, boxes[k, 2 * (corner % 2)]), columns)
            y = min(max(0.0, boxes[k, 1 + 2 * (corner // 2)]), rows)
            left, top = min(int(x), columns - 1), min(int(y), rows - 1)
            across, down = np.float32(x - left), np.float32(y - top)
            weight = np.float32(share if corner % 3 == 0 else -share)
            a, b = sums[top, left], sums[top, left + 1]
            c, d = sums[top + 1, left], sums[top + 1, left + 1]
            for n in range(len(total)):
                above, below = a[n] + across * (b[n] - a[n]), c[n] + across * (d[n] - c[n])
                total[n] += weight * (above + down * (below - above))
        for n in range(len(total)):
            out[k, n] = np.uint8(min(max(np.float32(0), total[n]), np.float32(127)))
