"""The light, colours and sharpness of a whole image, cheap enough to measure in every frame."""

from typing import NamedTuple

import cv2
import numpy as np

from detector.features.pyramid import Pyramid

COLOUR_BINS = 25  # along each axis of chromaticity

_SAMPLED = 64  # pixels along each side
_LOGS = np.log(np.arange(256, dtype=np.float32) + 1)
_BRIGHT = 0.75  # the quantile that stands for the light
_CASTS = (0.6, 0.3)  # how far a pixel's chromaticity may be from the light's, in each round
_FEWEST_LIT = 0.1  # of the pixels
_COLOUR_STEP = 0.1
_DARK = 1.4  # pixels so far below the light have more noise than colour
_WIDE = 4  # cells, between the pixels that give `contrast` and `texture`


class Detail(NamedTuple):
    """Second differences of the grey image, along the axis on which they are smaller."""

    edges: float  # the largest, between neighbours
    contrast: float  # the largest, over a longer distance
    texture: float  # the median of those


def sample_colours(pixels: np.ndarray) -> np.ndarray:
    """Return the logs of a grid of pixels, as (3, n). A change of light only shifts each row."""
    grid = cv2.resize(pixels, (_SAMPLED, _SAMPLED), interpolation=cv2.INTER_NEAREST)
    return np.broadcast_to(cv2.LUT(grid, _LOGS).reshape(_SAMPLED**2, -1).T.copy(), (3, _SAMPLED**2))


def chromaticity(colours: np.ndarray) -> np.ndarray:
    """Return red and blue against green, from logs with the channels along the first axis."""
    return colours[::2] - colours[1]


def measure_light(colours: np.ndarray, usual: np.ndarray | None = None) -> np.ndarray:
    """Return the log of a bright level in each channel.

    Given the `usual` light, pixels of a quite different colour are left out, since those are
    objects. That holds even if they fill most of the image.
    """
    light, hues = _bright_level(colours) if usual is None else usual, chromaticity(colours)
    for cast in () if usual is None else _CASTS:
        is_lit = np.abs(hues - chromaticity(light)[:, None]).max(axis=0) < cast
        if is_lit.mean() < _FEWEST_LIT:
            return _bright_level(colours)
        light = _bright_level(colours[:, is_lit])
    return light


def count_colours(colours: np.ndarray, light: np.ndarray) -> np.ndarray:
    """Return the share of the pixels at each chromaticity, relative to the light's.

    Swapping red and blue transposes the result.
    """
    relative = colours - light[:, None]
    hues = chromaticity(relative)[:, relative.max(axis=0) > -_DARK]
    red, blue = (hues / _COLOUR_STEP + COLOUR_BINS / 2).clip(0, COLOUR_BINS - 1).astype(int)
    counts = np.bincount(red * COLOUR_BINS + blue, minlength=COLOUR_BINS**2)
    return counts.reshape(COLOUR_BINS, COLOUR_BINS) / colours.shape[1]


def measure_detail(pyramid: Pyramid, stride: int) -> Detail:
    """Measure the image at a `stride` that is a power of two."""
    grey, _ = pyramid.grey.nearest(stride)
    coarse, _ = pyramid.grey.nearest(2 * stride)
    fine, wide = _second_differences(grey, 1), _second_differences(coarse, _WIDE // 2)
    edges, contrast = (min(cv2.norm(each, cv2.NORM_INF) for each in pair) for pair in (fine, wide))
    texture = min(np.median(np.abs(each.ravel()[:: each.size // 2000 | 1])) for each in wide)
    return Detail(edges, contrast, float(texture))


def _bright_level(colours: np.ndarray) -> np.ndarray:
    rank = int(_BRIGHT * colours.shape[1])
    return np.partition(colours, rank, axis=1)[:, rank]


def _second_differences(grey: np.ndarray, distance: int) -> list[np.ndarray]:
    kernel = np.zeros((1, 2 * distance + 1), np.float32)
    kernel[0, ::distance] = 1, -2, 1
    return [cv2.filter2D(grey, cv2.CV_16S, each) for each in (kernel, kernel.T)]
