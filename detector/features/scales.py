"""The scales at which a window is slid over an image."""

import math
from functools import cached_property
from typing import Annotated, Self

import msgspec
import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from detector.errors import ImageError
from detector.features.poses import Poses
from detector.features.pyramid import ladder
from detector.features.window import Window

MAX_LEVEL_PIXELS = 1_000_000_000  # after upsampling
_OVERSIZE = 1.2  # an object may be this much wider or taller than the image

Size = Annotated[float, Meta(ge=0.01, le=1e9)]


class ScaleRange(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """A window, and the heights of its object in source pixels."""

    window: Window
    min_size: Size
    max_size: Size | None
    per_octave: Annotated[int, Meta(ge=1, le=12)]
    poses: Poses | None = None  # without them, the window slides upright

    @cached_property
    def sliding_window(self) -> Window:
        return self.poses.enclosing(self.window) if self.poses else self.window

    def limited(self, min_size: float | None, max_size: float | None) -> Self:
        """With the bounds that are given. Asking only for larger objects lifts the upper bound."""
        low = min_size or min(self.min_size, max_size or math.inf)
        high = max_size or (self.max_size if low <= self.min_size else None)
        return replace(self, min_size=low, max_size=high)

    def reaches(self, heights: np.ndarray, factor: float) -> np.ndarray:
        """Whether each height is in the range, or outside it by no more than this factor."""
        largest = self.max_size or math.inf
        return (heights * factor >= self.min_size) & (heights <= factor * largest)

    def strides(self, width: int, height: int) -> list[float]:
        """Source pixels to a cell, for each level that is nearest to some size in the range."""
        window = self.window
        if window.network:  # it does not slide: a network sees the image once, at its own size
            return []
        fits = min(width / window.object_width, height / window.object_height)
        if self.poses:  # either way round
            fits = max(fits, min(height / window.object_width, width / window.object_height))
        smallest = self.min_size / window.object_height
        largest = min(fits * _OVERSIZE, (self.max_size or math.inf) / window.object_height)
        if fits < smallest * (1 - 1e-9) or largest < smallest:
            return []
        if self.poses:
            smallest, largest = (each * self.poses.coarseness for each in (smallest, largest))
        if width * height * window.cell**2 > MAX_LEVEL_PIXELS * smallest**2:
            raise ImageError(
                f"Finding objects of {self.min_size:.3g} pixels in a {width}×{height} image would "
                f"enlarge it past {MAX_LEVEL_PIXELS // 10**6:,} megapixels. "
                "Raise the smallest size."
            )
        first, last = (
            round(self.per_octave * math.log2(p / window.cell)) for p in (smallest, largest)
        )
        return [window.cell * ladder(step, self.per_octave) for step in range(first, last + 1)]

    def __str__(self) -> str:
        window = self.window
        if network := window.network:
            stride, is_relative = network.input_size.stride, network.input_size.is_relative
            cells = (
                f"{1 / stride:.0f} cells across" if is_relative else f"cells of {stride:.1f} pixels"
            )
            return f"{network.backbone}, with {cells}"
        largest = f"to {self.max_size:.0f} pixels" if self.max_size else "pixels and up"
        return (
            f"a window of {window.columns}×{window.rows} cells of {window.cell} pixels, "
            f"for heights of {self.min_size:.0f} {largest}"
            + (f", at {len(self.poses.angles)} angles" if self.poses else "")
        )
