"""What a model's training images were like, by which it can tell a new camera from the old one."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view

from detector.config import Share
from detector.features.statistics import (
    COLOUR_BINS,
    COLOUR_STEP,
    bin_colours,
    chromaticity,
    count_colours,
    measure_light,
    smooth_colours,
)
from detector.model.record import Number, Record

_SIZE_TOLERANCE = 0.1  # of the log of a side
_LEAST_LIGHT_TOLERANCE = 0.06  # of the log of a channel
_USUAL = 98  # percent of the training images
_RARE_COLOUR, _KNOWN_COLOUR = 1e-4, 3e-3  # shares of the pixels
_MOST_CAST = 7  # bins
_VISIBLE = 0.25  # of each known colour: an object may hide the rest
_CAST_PENALTY = 0.02  # for each bin, so that the smaller of two casts that fit is taken


class Domain(Record, frozen=True, kw_only=True):
    """Statistics of a sample of the images. `features.statistics` defines them."""

    sizes: np.ndarray  # of each: width and height
    lights: np.ndarray  # of each
    grey_share: Share
    detail_stride: Annotated[int, Meta(ge=1, le=2**20)]
    least_detail: tuple[Number, Number, Number]
    colours: np.ndarray  # their mean histogram, smoothed
    most_swap_odds: Number = 0.0

    @cached_property
    def usual_size(self) -> np.ndarray:
        return np.median(self.sizes, axis=0)

    def knows_area(self, size: tuple[int, int]) -> bool:
        return _is_among(np.log(size).mean(), np.log(self.sizes).mean(axis=1))

    def knows_shape(self, size: tuple[int, int]) -> bool:
        """Return whether the image has a known shape, or has one when it lies on its side."""
        return _is_among(np.ptp(np.log(size)), np.ptp(np.log(self.sizes), axis=1))

    def knows_light(self, light: np.ndarray) -> bool:
        return bool(np.abs(self.lights - light).max(axis=1).min() <= self._light_tolerance)

    def estimate_light(self, colours: np.ndarray) -> np.ndarray:
        """Return the light of an image's `sample_colours`, even if a strange object fills it.

        The cast is the shift under which the image has most of the known colours. The light is
        then measured on the pixels of those colours.
        """
        if self.knows_light(light := measure_light(colours)):
            return light
        usual = np.median(self.lights, axis=0)
        usual += light.mean() - usual.mean()
        own = np.pad(smooth_colours(count_colours(colours, usual)), _MOST_CAST) / _VISIBLE
        fits = np.minimum(sliding_window_view(own, self.colours.shape), self.colours).sum((2, 3))
        shifts = np.indices(fits.shape).reshape(2, -1).T - _MOST_CAST
        red, blue = shifts[np.argmax(fits.ravel() - _CAST_PENALTY * np.hypot(*shifts.T))]
        cast = usual + COLOUR_STEP * np.array([red, 0, blue])
        is_known = self.colours[bin_colours(colours, cast)] > _KNOWN_COLOUR
        return measure_light(colours[:, is_known]) if is_known.mean() > _VISIBLE / 2 else light

    def swap_odds(self, colours: np.ndarray) -> float:
        """Return how much likelier an image's colours are with red and blue swapped, as a log."""
        shares = self.colours + _RARE_COLOUR
        own = count_colours(colours, self.estimate_light(colours))
        return float(np.sum(own * np.log(shares.T / shares)))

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
            grey_share=min(self.grey_share, other.grey_share),  # every label must cope with grey
            least_detail=tuple(least.tolist()),
            colours=(self.colours + other.colours) / 2,
            most_swap_odds=max(self.most_swap_odds, other.most_swap_odds),
        )

    def check(self) -> None:
        self.expect("sizes", np.int64, None, 2, most=1e9)
        self.expect("lights", np.float32, len(self.sizes), 3, most=6)
        self.expect("colours", np.float64, COLOUR_BINS, COLOUR_BINS, most=1)
        if self.sizes.min() < 1 or min(self.colours.min(), *self.least_detail) < 0:
            raise ValueError("the training images' sizes, colours or detail are out of range")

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
