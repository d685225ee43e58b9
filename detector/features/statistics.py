"""The light, colours and sharpness of a whole image, cheap enough to measure in every frame."""

from typing import NamedTuple

import cv2
import numpy as np

from detector.features.pyramid import Pyramid

COLOUR_BINS = 25  # along each axis of chromaticity
COLOUR_STEP = 0.1  # between them

_SAMPLED = 64  # pixels along each side
_LOGS = np.log(np.arange(256, dtype=np.float32) + 1)
_BRIGHT = 0.75  # the quantile that stands for the light
_DARK = 1.4  # pixels so far below the light have more noise than colour
_ROUNDING = 2  # grey levels: what whole numbers alone give to a second difference
_TILES = 16  # along each side


class Detail(NamedTuple):
    """Second differences of the grey image. A shake blurs one axis, so the smaller counts."""

    edges: float  # the largest, between neighbours
    contrast: float  # the largest, over a longer distance
    texture: float  # their mean in the plainest parts, which show background


def sample_colours(pixels: np.ndarray) -> np.ndarray:
    """Return the logs of a grid of pixels, as (3, n). A change of light only shifts each row."""
    grid = cv2.resize(pixels, (_SAMPLED, _SAMPLED), interpolation=cv2.INTER_NEAREST)
    return np.broadcast_to(cv2.LUT(grid, _LOGS).reshape(_SAMPLED**2, -1).T.copy(), (3, _SAMPLED**2))


def chromaticity(colours: np.ndarray) -> np.ndarray:
    """Return red and blue against green, from logs with the channels along the first axis."""
    return colours[::2] - colours[1]


def measure_light(colours: np.ndarray) -> np.ndarray:
    """Return the log of a bright level in each channel."""
    rank = int(_BRIGHT * colours.shape[1])
    return np.partition(colours, rank, axis=1)[:, rank]


def bin_colours(colours: np.ndarray, light: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's row and column in the histogram of `count_colours`."""
    hues = chromaticity(colours - light[:, None])
    rows, columns = (hues / COLOUR_STEP + COLOUR_BINS / 2).clip(0, COLOUR_BINS - 1).astype(int)
    return rows, columns


def count_colours(colours: np.ndarray, light: np.ndarray) -> np.ndarray:
    """Return the share of the pixels at each chromaticity, relative to the light's.

    Swapping red and blue transposes the result.
    """
    red, blue = bin_colours(colours[:, (colours - light[:, None]).max(axis=0) > -_DARK], light)
    counts = np.bincount(red * COLOUR_BINS + blue, minlength=COLOUR_BINS**2)
    return counts.reshape(COLOUR_BINS, COLOUR_BINS) / colours.shape[1]


def smooth_colours(histogram: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(histogram, (0, 0), 0.7)


def measure_detail(pyramid: Pyramid, stride: int) -> Detail:
    """Measure the image halved until its stride is about `stride`."""
    grey, _ = pyramid.grey.nearest(stride)
    coarse, _ = pyramid.grey.nearest(2 * stride)
    fine, wide = _second_differences(grey, 1), _second_differences(coarse, 2)
    edges, contrast = (min(cv2.norm(each, cv2.NORM_INF) for each in pair) for pair in (fine, wide))
    strengths = np.abs(wide[0]) + np.abs(wide[1])
    tiles = cv2.resize(strengths.astype(np.float32), (_TILES, _TILES), interpolation=cv2.INTER_AREA)
    texture = np.sort(tiles, axis=None)[tiles.size // 10]
    return Detail(max(edges - _ROUNDING, 0), contrast, float(texture))


def _second_differences(grey: np.ndarray, distance: int) -> list[np.ndarray]:
    kernel = np.zeros((1, 2 * distance + 1), np.float32)
    kernel[0, ::distance] = 1, -2, 1
    return [cv2.filter2D(grey, cv2.CV_16S, each) for each in (kernel, kernel.T)]
