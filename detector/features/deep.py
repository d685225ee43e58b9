"""A frozen network's maps, joined and reduced to a few bytes for each cell of the finest."""

import math
from functools import cached_property
from typing import Annotated

import cv2
import msgspec
import numpy as np
from msgspec import Meta

from detector.errors import ImageError, ModelError
from detector.features.extractor import Extractor, Map, Sampler, enlarged
from detector.features.pooling import DEPTH, ZERO, PooledMap
from detector.features.pyramid import Pyramid, resized_rgb
from detector.networks.backbone import Backbone, NamedBackbone
from detector.networks.cache import cached_run
from detector.runtime.libraries import single_threaded_blas

MAX_CELLS = 1_000_000  # of an image's finest map
_AT_ONCE = 4096  # cells that are held as floats, before they are reduced


class InputSize(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How large the network sees an image."""

    stride: Annotated[float, Meta(ge=1e-5, le=1e6)]  # source pixels to a cell of the finest map
    is_relative: bool = False  # then `stride` is a share of the root of the image's area
    multiple: Annotated[int, Meta(ge=1, le=64)] = 1  # of which the rows and the columns must be

    def shape(self, size: tuple[int, int]) -> tuple[int, int]:
        """Return the columns and rows of cells."""
        stride = self.stride * (math.sqrt(math.prod(size)) if self.is_relative else 1)
        unit = self.multiple
        columns, rows = (max(round(side / stride / unit), 2) * unit for side in size)
        if columns * rows > MAX_CELLS:
            raise ImageError(
                f"An image of {size[0]}×{size[1]} has over {MAX_CELLS:,} of the network's cells. "
                "Cut it up, or bring it to the resolution of the training images."
            )
        return columns, rows

    def resize(self, pyramid: Pyramid, backbone: Backbone) -> np.ndarray:
        """Return the image as the backbone is to see it."""
        return resized_rgb(pyramid.pixels, np.multiply(self.shape(pyramid.size), backbone.stride))

    def __str__(self) -> str:
        if self.is_relative:
            return f"{1 / self.stride:.0f} cells across"
        return f"cells of {self.stride:.1f} pixels"


class Network(
    msgspec.Struct, Extractor, frozen=True, eq=False, forbid_unknown_fields=True, dict=True
):
    """The extractor of `deep`: a backbone, and the projection of its maps' channels."""

    backbone: Backbone | NamedBackbone
    input_size: InputSize
    mean: np.ndarray  # float32, of the channels of all the maps
    axes: np.ndarray  # float32 (channels, DEPTH)
    context: Annotated[float, Meta(ge=0, le=1e6)] = 1e6  # cells that it sees around a region

    map, reads_colour = Map("deep", DEPTH), True

    def cells(self, pyramid: Pyramid) -> PooledMap:
        # Templates that were loaded from one file share the arrays, but not this record.
        return pyramid.once((id(self.axes), self.input_size), lambda: self._make_cells(pyramid))

    def extract(self, pyramid: Pyramid, sample: Sampler, cell: int, out: np.ndarray) -> None:
        out[:] = sample(self.cells(pyramid), 1, 0)

    def draw(self, values: np.ndarray, picture: np.ndarray, are_weights: bool) -> np.ndarray:
        """The three strongest components, as red, green and blue."""
        rgb = 128 + (250 * values if are_weights else 3 * (values - ZERO))[..., :3]
        return enlarged(rgb, picture)

    def check(self) -> None:
        self.backbone.check()
        is_single = self.mean.dtype == self.axes.dtype == np.float32
        if self.axes.shape != (*self.mean.shape, DEPTH) or not is_single:
            raise ValueError("the network's projection has the wrong shape")

    def _make_cells(self, pyramid: Pyramid) -> PooledMap:
        backbone = self.backbone.open()
        pixels, shape = (
            self.input_size.resize(pyramid, backbone),
            self.input_size.shape(pyramid.size),
        )
        (left, top), (right, bottom) = corners = self._visible_cells(pyramid, shape)
        (x1, y1), (x2, y2) = corners * backbone.stride
        pixels = pixels[y1:y2, x1:x2]
        cells = self._reduce(
            cached_run(backbone, pixels) if pyramid.is_reused else backbone.run(pixels)
        )
        if cells.shape[:2] != (bottom - top, right - left):
            raise ModelError(f"The model is damaged: it does not fit its backbone {backbone.name}.")
        if cells.shape[1::-1] != shape:
            cells = np.pad(cells, ((top, shape[1] - bottom), (left, shape[0] - right), (0, 0)))
        return PooledMap(cells, pyramid.size)

    def _visible_cells(self, pyramid: Pyramid, shape: tuple[int, int]) -> np.ndarray:
        """Return two corners of the cells that matter: all, unless only a region is scanned."""
        corners = np.reshape(pyramid.within or (0, 0, *pyramid.size), (2, 2)) * shape / pyramid.size
        unit = self.input_size.multiple
        first = (corners[0] - self.context) // unit * unit
        last = -((-corners[1] - self.context) // unit) * unit
        return np.array([first.clip(0, np.subtract(shape, unit)), last.clip(unit, shape)], int)

    def _reduce(self, maps: list[np.ndarray]) -> np.ndarray:
        """Project each map at its own stride, and add them up at the finest."""
        ends = np.cumsum([each.shape[2] for each in maps])
        if ends[-1] != len(self.mean):
            raise ModelError(
                f"The model is damaged: it does not fit its backbone {self.backbone.name}."
            )
        total = None
        pairs = zip(maps, np.split(self.axes, ends[:-1]), strict=True)
        for cells, axes in sorted(pairs, key=lambda pair: len(pair[0])):
            rows = cells.reshape(-1, len(axes))
            reduced = np.empty((len(rows), DEPTH), np.float32)
            with single_threaded_blas:
                for start in range(0, len(rows), _AT_ONCE):
                    part = slice(start, start + _AT_ONCE)
                    np.matmul(rows[part].astype(np.float32), axes, out=reduced[part])
            reduced = reduced.reshape(*cells.shape[:2], DEPTH)
            reduced += -self._centre if total is None else cv2.resize(total, cells.shape[1::-1])
            total = reduced
        return reduced

    @cached_property
    def _centre(self) -> np.ndarray:
        return np.einsum("c,cd->d", self.mean, self.axes)
