"""Convert values of any depth to 8 bits. Files seldom state their range, so it is estimated.

Every pass works on one tile at a time, so a large image needs little memory beyond its own.
"""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

PixelRange = tuple[float, float]  # the values that become black and white

_SENSOR_BITS = (8, 10, 12, 14, 16, 24, 32, 64)
_STUCK_VALUES = (0, 1023, 4095, 16383, 65535)  # of dead and saturated pixels
_STUCK_SHARE = 0.01  # with more, they are part of the picture
_OVERSHOOT = 1.25  # resampling and sharpening push floats a little past their range
_NARROW = 1 / 8  # of a usual range: values that fill less of it are stretched
_NO_DATA = 3.4e38  # the ends of float32 stand for missing values
_TILE_PIXELS = 1 << 15


def to_eight_bits(array: np.ndarray, pixel_range: PixelRange | None = None) -> np.ndarray:
    """Map `pixel_range`, or an estimated one, to 0–255. Masked and non-finite values become 0."""
    low, high, truncate = (*pixel_range, False) if pixel_range else _estimate_range(array)
    scale = np.float32(min((256 if truncate else 255) / ((high - low) or 1), 1e38))
    pixels = np.empty(array.shape, np.uint8)
    for tile in _tiles(array):
        with np.errstate(over="ignore"):
            values = (_as_floats(array[tile]) - np.float32(low)) * scale
        pixels[tile] = (np.floor if truncate else np.rint)(values.clip(0, 255))
    return pixels


def _estimate_range(array: np.ndarray) -> tuple[float, float, bool]:
    """Return black, white, and whether the range is a number of bits, whose lowest are dropped."""
    is_float = array.dtype.kind in "bf"
    low, high = _find_extremes(array, () if is_float else _STUCK_VALUES)
    if low < -(_OVERSHOOT - 1) * high:  # signed data, such as -1 to 1, has no usual range
        return low, high, False
    is_plain_float = is_float and high <= 255 * _OVERSHOOT
    if is_plain_float:
        white = 1.0 if high <= _OVERSHOOT else 255.0
    else:
        white = next((2.0**bits for bits in _SENSOR_BITS if high < 2**bits), high)
    is_bytes = not is_float and white == 256
    if low < high and min(high, white) - low < _NARROW * white and not is_bytes:
        return low, high, False
    return 0, white, not is_plain_float


def _find_extremes(array: np.ndarray, stuck_values: tuple[int, ...]) -> PixelRange:
    """Return the lowest and highest value, without hot and dead pixels."""
    ends, counts = [], np.zeros(len(stuck_values))
    for rows, columns in _tiles(array):
        top, left = min(rows.start, 1), min(columns.start, 1)  # a margin for the filter
        padded = array[rows.start - top : rows.stop + 1, columns.start - left : columns.stop + 1]
        medians = cv2.medianBlur(_as_floats(padded), 3)  # a lone pixel goes, a small object stays
        medians = medians[top:, left:][: rows.stop - rows.start, : columns.stop - columns.start]
        is_usual = medians > -np.inf
        for index, value in enumerate(stuck_values):
            counts[index] += np.count_nonzero(is_stuck := medians == value)
            is_usual &= ~is_stuck
        ends += _ends(medians[is_usual])
    ends += [v for v, n in zip(stuck_values, counts, strict=True) if n / array.size >= _STUCK_SHARE]
    low, high = min(ends, default=0), max(ends, default=0)
    # Highlights and shadows within the range's own width of it belong to the picture.
    least, most = (2 * low - high, 2 * high - low) if low < high else (-_NO_DATA, _NO_DATA)
    least, most, ends = max(least, -_NO_DATA), min(most, _NO_DATA), []
    for tile in _tiles(array):
        values = _as_floats(array[tile])
        ends += _ends(values[(values >= least) & (values <= most)])
    return min(ends, default=0), max(ends, default=0)


def _ends(values: np.ndarray) -> list[float]:
    return [float(values.min()), float(values.max())] if values.size else []


def _tiles(array: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """Yield the rows and columns of tiles that cover an image."""
    width = min(array.shape[1], max(1024, _TILE_PIXELS // len(array)))
    height = max(1, _TILE_PIXELS // width)
    for top, left in product(range(0, len(array), height), range(0, array.shape[1], width)):
        yield slice(top, top + height), slice(left, left + width)


def _as_floats(tile: np.ndarray) -> np.ndarray:
    """Return a float32 copy, with −∞ for each missing value."""
    with np.errstate(over="ignore"):
        values = np.array(tile, np.float32, order="C")
    values[~(np.abs(values) < _NO_DATA) | np.ma.getmask(tile)] = -np.inf
    return values
