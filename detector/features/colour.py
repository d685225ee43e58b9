"""Each cell's mean colour, as three bytes beside its HOG."""

import cv2
import numpy as np

from detector.features.extractor import CELLS, Extractor, Sampler, enlarged
from detector.features.pyramid import Pyramid
from detector.runtime.compiled import compiled

LIGHTNESS_GAIN = 127 / 255
CHROMA_GAIN = 2.0

_RAMP = np.arange(256)
_CHROMA = 64 + 63 * np.tanh((_RAMP - 128) * CHROMA_GAIN / 63)  # fine near grey, never clipped
_TABLE = np.stack([_RAMP * LIGHTNESS_GAIN, _CHROMA, _CHROMA], axis=-1).round().astype(np.uint8)


class MeanColour(Extractor):
    map, channels, reads_colour = CELLS, slice(28, 31), True

    def extract(self, pyramid: Pyramid, sample: Sampler, cell: int, out: np.ndarray) -> None:
        means = sample(pyramid.colour, 1, 0)
        rgb = cv2.cvtColor(means, cv2.COLOR_GRAY2RGB) if means.ndim == 2 else means
        _squeeze(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), _TABLE, out, self.channels.start)

    def draw(self, values: np.ndarray, picture: np.ndarray, are_weights: bool) -> np.ndarray:
        values = 64 + 40 * values if are_weights else values
        squeezed = ((values[..., 1:] - 64) / 63).clip(-0.99, 0.99)
        chroma = 128 + np.arctanh(squeezed) * 63 / CHROMA_GAIN
        lab = np.dstack([values[..., :1] / LIGHTNESS_GAIN, chroma]).round().clip(0, 255)
        return enlarged(cv2.cvtColor(lab.astype(np.uint8), cv2.COLOR_Lab2RGB), picture)


EXTRACTOR = MeanColour()


@compiled
def _squeeze(lab: np.ndarray, table: np.ndarray, out: np.ndarray, first: int) -> None:
    """CIE Lab into 0–127. NumPy copies runs of three bytes ten times as slowly."""
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            for k in range(3):
                out[y, x, np.uintp(first + k)] = table[lab[y, x, k], k]
