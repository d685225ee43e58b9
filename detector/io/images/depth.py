"""From values of any depth to 8 bits. Files seldom state their true range, so it is judged."""

import cv2
import numpy as np

PixelRange = tuple[float, float]  # the values that become black and white

_SENSOR_BITS = (8, 10, 12, 14, 16, 24, 32, 64)
_OVERSHOOT = 1.25  # resampling and sharpening push floats a little past their range
_NARROW = 1 / 8  # of a usual range: values that fill less of it are stretched
_RARE = 0.01


def eight_bits(array: np.ndarray, pixel_range: PixelRange | None = None) -> np.ndarray:
    """Over `pixel_range`, or else the narrowest usual range that fits, or the band in use."""
    is_float = array.dtype.kind in "bf"
    with np.errstate(over="ignore"):
        values = array.astype(np.float32, order="C")
        is_known = np.isfinite(values)
        if not is_known.all():  # they become black
            values[~is_known] = -np.inf
        if pixel_range:
            return _stretched(values, *pixel_range)
        low, high = _extremes(values, is_float)
        if low < -(_OVERSHOOT - 1) * high:  # signed data, such as -1 to 1, has no usual range
            return _stretched(values, low, high)
        is_plain_float = is_float and high <= 255 * _OVERSHOOT
        if is_plain_float:
            white = 1.0 if high <= _OVERSHOOT else 255.0
        else:
            white = next((2.0**bits for bits in _SENSOR_BITS if high < 2**bits), high)
        is_bytes = not is_float and white == 256
        if low < high and min(high, white) - low < _NARROW * white and not is_bytes:
            return _stretched(values, low, high)
        if is_plain_float:
            return _stretched(values, 0, white)
        return _rounded(np.floor(values * np.float32(256 / white)))


def _extremes(values: np.ndarray, is_float: bool) -> tuple[float, float]:
    """The lowest and highest value, without hot and dead pixels."""
    known = values > -np.inf
    if not known.any():
        return 0.0, 0.0
    usual = cv2.medianBlur(values, 3)  # a lone pixel goes, and the smallest object stays
    counts = usual > -np.inf
    if not is_float:  # nor does a small patch count that is dead or saturated
        for limit in (0, *(2**bits - 1 for bits in _SENSOR_BITS[1:5])):
            if (is_stuck := usual == limit).mean() < _RARE:
                counts &= ~is_stuck
    low, high = _lowest_and_highest(usual, counts)
    if low < high:  # highlights and shadows that belong to the picture
        known &= (values >= 2 * low - high) & (values <= 2 * high - low)
    return _lowest_and_highest(values, known)


def _lowest_and_highest(values: np.ndarray, among: np.ndarray) -> tuple[float, float]:
    chosen = values[among]
    return (float(chosen.min()), float(chosen.max())) if chosen.size else (0.0, 0.0)


def _stretched(values: np.ndarray, low: float, high: float) -> np.ndarray:
    scale = min(255 / ((high - low) or 1), 1e38)
    return _rounded((values - np.float32(low)) * np.float32(scale))


def _rounded(values: np.ndarray) -> np.ndarray:
    return np.rint(values.clip(0, 255, out=values), out=values).astype(np.uint8)
