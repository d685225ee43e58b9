"""Each cell's mean colour, as three bytes beside its HOG."""

import cv2
import numpy as np

LIGHTNESS_GAIN = 127 / 255
CHROMA_GAIN = 2.0

_RAMP = np.arange(256)
_CHROMA = 64 + 63 * np.tanh((_RAMP - 128) * CHROMA_GAIN / 63)  # fine near grey, never clipped
_TABLE = np.stack([_RAMP * LIGHTNESS_GAIN, _CHROMA, _CHROMA], axis=-1).round().astype(np.uint8)


def lab_bytes(means: np.ndarray) -> np.ndarray:
    """CIE Lab in 0–127, for a grey or RGB image with one pixel for each cell."""
    rgb = cv2.cvtColor(means, cv2.COLOR_GRAY2RGB) if means.ndim == 2 else means
    return cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), _TABLE[None])


def is_grey(pixels: np.ndarray) -> bool:
    """Whether an image has no hue to speak of, judged from a sparse grid of its pixels."""
    if pixels.ndim == 2:
        return True
    step = max(1, min(pixels.shape[:2]) // 32)
    return bool(np.ptp(pixels[::step, ::step], axis=2).max() <= 2)
