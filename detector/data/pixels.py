"""Arrays of any depth and layout, as the 8-bit grey or RGB that features are made from."""

import cv2
import numpy as np

from detector.errors import ImageError

MAX_PIXELS = 175_000_000

_SENSOR_BITS = (8, 10, 12, 14, 16, 24, 32, 64)
_OVERSHOOT = 1.25  # resampling and sharpening push floats a little past their range


def check_size(width: int, height: int, name: str) -> None:
    if width < 1 or height < 1:
        raise ImageError(f"Cannot use {name}: it has no pixels.")
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"Cannot use {name}: {width}×{height} is past the limit of "
            f"{MAX_PIXELS // 10**6} megapixels. Shrink it, or cut it into parts."
        )


def check_array(array: np.ndarray, name: str) -> None:
    has_layout = array.ndim == 2 or (array.ndim == 3 and 1 <= array.shape[2] <= 4)
    if not has_layout or array.dtype.kind not in "buif":
        raise ImageError(
            f"Cannot use {name}: it holds {array.dtype} in the shape {array.shape}. "
            "Give numbers as (height, width), or as (height, width, 3) in RGB order."
        )
    check_size(array.shape[1], array.shape[0], name)


def as_pixels(array: np.ndarray, colour: bool) -> np.ndarray:
    """Contiguous bytes, (h, w) or (h, w, 3), without alpha. A clean array is not copied."""
    if array.ndim == 3:
        channels = array.shape[2]
        if channels != 3:
            array = array[..., :3] if channels == 4 else array[..., 0]
    if array.dtype != np.uint8:
        array = _eight_bits(array)
    if array.ndim == 3 and not colour:
        return cv2.cvtColor(np.ascontiguousarray(array), cv2.COLOR_RGB2GRAY)
    # Compiled loops would be compiled again for a read-only array.
    return np.require(array, requirements=["C", "W", "E"])


def _eight_bits(array: np.ndarray) -> np.ndarray:
    """Files seldom state their true range, so take the narrowest usual one that fits."""
    is_float = array.dtype.kind in "bf"
    if is_float:
        array = np.nan_to_num(array.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = float(array.min()), float(array.max())
    if low < -(_OVERSHOOT - 1) * high:  # signed data, such as -1 to 1, has no usual range
        return _rounded((array - np.float32(low)) * np.float32(255 / ((high - low) or 1)))
    if is_float and high <= 255 * _OVERSHOOT:
        return _rounded(array * np.float32(255) if high <= _OVERSHOOT else array)
    span = next((2**bits for bits in _SENSOR_BITS if high < 2**bits), high)
    return _rounded(np.floor(array * np.float32(256 / span)))


def _rounded(values: np.ndarray) -> np.ndarray:
    return np.rint(values.clip(0, 255, out=values), out=values).astype(np.uint8)


def is_grey(pixels: np.ndarray) -> bool:
    """Whether an image has no hue to speak of, judged from a sparse grid of its pixels."""
    if pixels.ndim == 2:
        return True
    step = max(1, min(pixels.shape[:2]) // 32)
    return bool(np.ptp(pixels[::step, ::step], axis=2).max() <= 2)
