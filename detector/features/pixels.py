"""Grey patches, normalised window by window so that brightness and contrast do not matter."""

import numpy as np

from detector.features.extractor import Extractor, Map, Sampler
from detector.features.pyramid import Pyramid
from detector.runtime.compiled import compiled

SAMPLES = 2  # along each side of a cell
SPREAD = 28.0  # bytes per standard deviation
NOISE = 2.0  # grey levels; a patch flatter than this is not stretched into a pattern


@compiled
def standardise(patches: np.ndarray) -> None:
    """Give each row the same mean and contrast."""
    for patch in patches:
        total = squares = np.int64(0)
        for x in range(len(patch)):
            total += np.int64(patch[x])
            squares += np.int64(patch[x]) ** 2
        mean = total / len(patch)
        gain = np.float32(SPREAD / np.sqrt(squares / len(patch) - mean**2 + NOISE**2))
        shift = np.float32(64.5 - mean * gain)
        for x in range(len(patch)):
            value = np.float32(patch[x]) * gain + shift
            patch[x] = np.uint8(min(max(value, np.float32(0)), np.float32(127)))


class Pixels(Extractor):
    map = Map("pixels", SAMPLES**2, standardise)

    def extract(self, pyramid: Pyramid, sample: Sampler, cell: int, out: np.ndarray) -> None:
        grey = sample(pyramid.grey, SAMPLES, 0).reshape(len(out), SAMPLES, -1, SAMPLES)
        out[:] = grey.swapaxes(1, 2).reshape(out.shape)

    def draw(self, values: np.ndarray, picture: np.ndarray, are_weights: bool) -> np.ndarray:
        rows = values.reshape(len(values), -1, SAMPLES, SAMPLES).swapaxes(1, 2)
        return super().draw(rows.reshape(len(values) * SAMPLES, -1, 1), picture, are_weights)


EXTRACTOR = Pixels()
