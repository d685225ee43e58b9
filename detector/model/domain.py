"""What a model's training images were like, by which it can tell a new camera from the old one."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from detector.config import Share
from detector.features.statistics import COLOUR_BINS, chromaticity
from detector.model.record import Number, Record

_SIZE_TOLERANCE = 0.1  # of the log of a side
_LEAST_LIGHT_TOLERANCE = 0.06  # of the log of a channel
_USUAL = 98  # percent of the training images


class Domain(Record, frozen=True, kw_only=True):
    """Statistics of a sample of the images. `features.statistics` defines them."""

    sizes: np.ndarray  # of each: width and height
    lights: np.ndarray  # of each
    grey_share: Share
    detail_stride: Annotated[int, Meta(ge=1, le=2**20)]
    least_detail: tuple[Number, Number, Number]
    swap_odds: np.ndarray  # for each chromaticity: the log odds that red and blue are swapped
    most_swap_odds: Number  # of a whole image

    @cached_property
    def usual_size(self) -> np.ndarray:
        return np.median(self.sizes, axis=0)

    @cached_property
    def usual_light(self) -> np.ndarray:
        return np.median(self.lights, axis=0)

    def knows_area(self, size: tuple[int, int]) -> bool:
        return _is_among(np.log(size).mean(), np.log(self.sizes).mean(axis=1))

    def knows_shape(self, size: tuple[int, int]) -> bool:
        """Return whether the image has a known shape, or has one when it lies on its side."""
        return _is_among(np.ptp(np.log(size)), np.ptp(np.log(self.sizes), axis=1))

    def knows_light(self, light: np.ndarray) -> bool:
        return bool(np.abs(self.lights - light).max(axis=1).min() <= self._light_tolerance)

    def nearest_light(self, light: np.ndarray) -> np.ndarray:
        """Return the usual light of the fifth of the images that are most like it in colour."""
        casts = np.abs(chromaticity((self.lights - light).T)).max(axis=0)
        return np.median(self.lights[casts <= np.percentile(casts, 20)], axis=0)

    def joined(self, other: "Domain") -> Self:
        """Return a domain in which the images of either are familiar."""
        is_alike = self.detail_stride == other.detail_stride
        least = np.minimum(self.least_detail, other.least_detail) * is_alike
        return replace(
            self,
            sizes=np.vstack([self.sizes, other.sizes]),
            lights=np.vstack([self.lights, other.lights]),
            grey_share=max(self.grey_share, other.grey_share),
            least_detail=tuple(least.tolist()),
            swap_odds=np.minimum(self.swap_odds, other.swap_odds),
            most_swap_odds=max(self.most_swap_odds, other.most_swap_odds),
        )

    def check(self) -> None:
        self.expect("sizes", np.int64, None, 2, most=1e9)
        self.expect("lights", np.float32, len(self.sizes), 3, most=6)
        self.expect("swap_odds", np.float64, COLOUR_BINS, COLOUR_BINS, most=100)
        if self.sizes.min() < 1:
            raise ValueError("a training image has no pixels")

    @cached_property
    def _light_tolerance(self) -> float:
        """How far nearly every training image is from the next."""
        lights = self.lights[:: len(self.lights) // 500 + 1]
        distances = np.abs(lights[:, None] - lights).max(axis=2)
        to_next = np.sort(distances, axis=1)[:, :2].max(axis=1)
        return max(float(np.percentile(to_next, _USUAL)), _LEAST_LIGHT_TOLERANCE)


def _is_among(value: float, known: np.ndarray) -> bool:
    """Return whether a value is near the range of the known ones, without their outliers."""
    low, high = np.percentile(known, [100 - _USUAL, _USUAL], method="nearest")
    return bool(low - _SIZE_TOLERANCE <= value <= high + _SIZE_TOLERANCE)
