"""An image at any scale.

A *stride* is the distance between samples, in source pixels. The scanned strides are binary
fractions, so that resizing rounds alike wherever it starts: any band of a level has exactly the
pixels that the whole level has there.
"""

import math
import threading
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Protocol, TypeVar

import cv2
import numpy as np

from detector.geometry.regions import Bounds

Made = TypeVar("Made")

_DENOMINATOR = 32
# A square root evens out light and shade. The offset keeps it from magnifying noise near black.
_ROOTS = np.sqrt(np.arange(256) + 16)
_TONES = np.interp(_ROOTS, _ROOTS[[0, -1]], (0, 255)).round().astype(np.uint8)


def ladder(step: int, per_octave: int) -> float:
    """The stride of a level, about 2 ** (step / per_octave). Below step 0 it upsamples."""
    octave, rung = divmod(step, per_octave)
    return round(_DENOMINATOR * 2 ** (rung / per_octave)) / _DENOMINATOR * 2.0**octave


def _needed(start: int, count: int, ratio: float) -> tuple[slice, int]:
    """Along one axis: the source of these samples, and where they start once it is resized."""
    source, resized = ratio.as_integer_ratio()
    periods = max(0, start - math.ceil(1 / ratio)) // resized
    stop = math.ceil((start + count) * ratio) + 1
    return slice(periods * source, stop), start - periods * resized


def resized_rgb(pixels: np.ndarray, size: np.ndarray) -> np.ndarray:
    how = cv2.INTER_AREA if size[0] < pixels.shape[1] else cv2.INTER_CUBIC
    pixels = cv2.resize(pixels, size.tolist(), interpolation=how)
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


class Places(NamedTuple):
    centres: np.ndarray
    axes: np.ndarray  # the columns of each matrix are a patch's steps in x and y
    shape: tuple[int, int]
    blurs: np.ndarray | float = 1.0
    edge: int = cv2.BORDER_REPLICATE


class PatchSource(Protocol):
    """Pixels, or a map made from them, from which patches can be taken."""

    def patches(self, places: Places) -> np.ndarray:
        """(patches, rows, columns), and any channels."""


class Octaves:
    """A grey or RGB image and its halvings, made as they are needed."""

    def __init__(self, image: np.ndarray) -> None:
        self._halvings = {0: image}

    def _halved(self, times: int) -> np.ndarray:
        if times not in self._halvings:
            larger = self._halved(times - 1)
            below, after = larger.shape[0] % 2, larger.shape[1] % 2
            if below or after:
                larger = cv2.copyMakeBorder(larger, 0, below, 0, after, cv2.BORDER_REPLICATE)
            half = cv2.resize(larger, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            self._halvings[times] = half
        return self._halvings[times]

    def nearest(self, stride: float) -> tuple[np.ndarray, float]:
        """The smallest halving that is still fine enough, and its own stride."""
        times = max(0, math.floor(math.log2(stride)))
        return self._halved(times), 2.0**times

    def grid(self, stride: float, top: int, left: int, height: int, width: int) -> np.ndarray:
        """A region of the image resized to `stride`. Past the edge, the edge is repeated."""
        image, own_stride = self.nearest(stride)
        ratio = stride / own_stride
        (rows, top), (columns, left) = _needed(top, height, ratio), _needed(left, width, ratio)
        image = image[rows, columns]
        if ratio != 1:
            image = cv2.resize(image, None, fx=1 / ratio, fy=1 / ratio)
        inside = image[max(top, 0) : top + height, max(left, 0) : left + width]
        above, before = max(-top, 0), max(-left, 0)
        below, after = height - above - inside.shape[0], width - before - inside.shape[1]
        return cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_REPLICATE)

    def patches(self, places: Places) -> np.ndarray:
        centres, axes, shape, blurs, edge = places
        areas = np.abs(axes[:, 0, 0] * axes[:, 1, 1] - axes[:, 0, 1] * axes[:, 1, 0])
        halvings = np.floor(np.log2(blurs * np.sqrt(areas))).clip(0).astype(int)
        strides, middle = 2.0 ** halvings[:, None], (np.array(shape[::-1]) - 1) / 2
        starts = centres - strides / 2 - (axes * middle).sum(axis=2)
        matrices = np.dstack([axes, starts]) / strides[..., None]
        out = np.empty((len(centres), *shape, *self._halvings[0].shape[2:]), np.uint8)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        for patch, times, matrix in zip(out, halvings.tolist(), matrices, strict=True):
            cv2.warpAffine(self._halved(times), matrix, shape[::-1], patch, flags, edge)
        return out


class Pyramid:
    """One image, ready to be sampled in grey and in colour. Threads may share it."""

    def __init__(
        self, image: np.ndarray, is_reused: bool = False, within: Bounds | None = None
    ) -> None:
        """Wrap a grey or RGB image.

        Args:
            image: its pixels.
            is_reused: whether a network's maps of it are worth keeping on disk.
            within: objects whose centres lie outside these bounds may be left out.
        """
        self.within = within
        self.pixels, self.size, self.is_reused = image, (image.shape[1], image.shape[0]), is_reused
        self._made: dict[Hashable, Any] = {}
        self._making = threading.RLock()
        self.colour = Octaves(image)
        grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        self.grey = Octaves(cv2.LUT(grey, _TONES))

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """For what is dear to make from the image, and what several templates share."""
        with self._making:
            if key not in self._made:
                self._made[key] = make()
        return self._made[key]
