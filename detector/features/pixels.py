"""Grey patches, normalised window by window so that brightness and contrast do not matter."""

import numpy as np

from detector.runtime.compiled import compiled

SAMPLES = 2  # along each side of a cell
SPREAD = 28.0  # bytes per standard deviation
NOISE = 2.0  # grey levels; a patch flatter than this is not stretched into a pattern


@compiled
def cut_patches(
    grey: np.ndarray, corners: np.ndarray, height: int, width: int, out: np.ndarray, start: int
) -> None:
    """Write the patch at each (top, left) of `corners` to a row of `out`, from `start` on."""
    for k in range(len(corners)):
        top, left = corners[k]
        total = squares = np.int64(0)
        for y in range(height):
            line = grey[top + y, left : left + width]
            for x in range(width):
                total += np.int64(line[x])
                squares += np.int64(line[x]) ** 2
        mean = total / (height * width)
        gain = np.float32(SPREAD / np.sqrt(squares / (height * width) - mean**2 + NOISE**2))
        shift = np.float32(64.5 - mean * gain)
        for y in range(height):
            line, target = grey[top + y, left : left + width], out[k, start + y * width :]
            for x in range(width):
                value = np.float32(line[x]) * gain + shift
                target[x] = np.uint8(min(max(value, np.float32(0)), np.float32(127)))
