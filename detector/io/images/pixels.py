"""Convert arrays of any depth and layout to the 8-bit grey or RGB that features are made from."""

import cv2
import numpy as np
from PIL import Image, ImageMode

from detector.errors import ImageError
from detector.io.images.depth import PixelRange, to_eight_bits

MAX_PIXELS = 175_000_000
SHRINK = "Shrink it, or cut it into parts"

_STRIP_BYTES = 320_000  # so that its copies stay in the cache
_LIGHT_INK = 215  # a mean grey above this would be lost on white


def check_size(width: int, height: int, name: str) -> None:
    """Refuse an image that is empty or past the limit."""
    if width < 1 or height < 1:
        raise ImageError(f"Cannot use {name}: it has no pixels.")
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"Cannot use {name}: {width}×{height} is past the limit of "
            f"{MAX_PIXELS // 10**6} megapixels. {SHRINK}."
        )


def check_array(array: np.ndarray, name: str = "the image array") -> None:
    """Refuse an array that cannot be an image."""
    has_layout = array.ndim == 2 or (array.ndim == 3 and 1 <= array.shape[2] <= 4)
    if not has_layout or array.dtype.kind not in "buif":
        raise ImageError(
            f"Cannot use {name}: it holds {array.dtype} in the shape {array.shape}. "
            "Give numbers as (height, width), or as (height, width, 3) in RGB order."
        )
    check_size(array.shape[1], array.shape[0], name)


def from_pillow(image: Image.Image) -> np.ndarray:
    """Return grey or RGB at the image's own depth, and then alpha if it has that."""
    image.load()
    has_alpha = image.mode.endswith(("A", "a")) or "transparency" in image.info
    mode = ("L" if image.mode in ("1", "L", "LA", "La") else "RGB") + "A" * has_alpha
    mode = image.mode if image.mode.startswith(("I", "F")) else mode
    (width, height), layout = image.size, ImageMode.getmode(mode)
    channels = (len(layout.bands),) if len(layout.bands) > 1 else ()
    pixels = np.empty((height, width, *channels), layout.typestr)
    # Strip by strip, since Pillow makes two passing copies of whatever it hands to NumPy.
    rows = max(1, _STRIP_BYTES // pixels[0].nbytes)
    for top in range(0, height, rows):
        strip = image if rows >= height else image.crop((0, top, width, min(top + rows, height)))
        pixels[top : top + rows] = np.asarray(strip if strip.mode == mode else strip.convert(mode))
    return pixels


def as_pixels(array: np.ndarray, colour: bool, pixel_range: PixelRange | None = None) -> np.ndarray:
    """Return contiguous bytes, (h, w) or (h, w, 3), without alpha. A clean array is not copied."""
    alpha = np.asarray(array[..., -1]) if array.shape[2:] in ((2,), (4,)) else None
    if array.ndim == 3 and array.shape[2] != 3:
        array = array[..., :3] if array.shape[2] == 4 else array[..., 0]
    if array.dtype != np.uint8:
        array = to_eight_bits(array, pixel_range)
    if alpha is not None and _is_cut_out(alpha, array):
        alpha = alpha if alpha.dtype == np.uint8 else to_eight_bits(alpha)
        array = _blend_onto_background(array, alpha)
    if array.ndim == 3 and not colour:
        return cv2.cvtColor(np.ascontiguousarray(array), cv2.COLOR_RGB2GRAY)
    # Compiled loops would be compiled again for a read-only array.
    return np.require(array, requirements=["C", "W", "E"])


def _is_cut_out(alpha: np.ndarray, pixels: np.ndarray) -> bool:
    """Return whether one flat colour lies under the clear parts. If not, alpha is only a mask."""
    hidden = pixels[alpha < float(alpha.min()) / 2 + float(alpha.max()) / 2]
    if not len(hidden):
        return False
    hidden = hidden[:: len(hidden) // 10_000 + 1].reshape(-1, pixels[0, 0].size)
    return bool((hidden == np.median(hidden, axis=0)).all(axis=1).mean() > 0.5)


def _blend_onto_background(pixels: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Blend the image onto white, as a viewer does, or onto black if its ink is white."""
    is_light = pixels[alpha > alpha.max() // 2].mean() > _LIGHT_INK if alpha.any() else False
    ink = Image.fromarray(pixels)
    background = Image.new(ink.mode, ink.size, "black" if is_light else "white")
    return np.asarray(Image.composite(ink, background, Image.fromarray(alpha)))


def is_grey(pixels: np.ndarray) -> bool:
    """Return whether an image has no colour, judged from a sparse grid of its pixels."""
    if pixels.ndim == 2:
        return True
    step = max(1, min(pixels.shape[:2]) // 32)
    return bool(np.ptp(pixels[::step, ::step], axis=2).max() <= 2)
