"""Means of a network's map over boxes of any size, from its integral image."""

import numpy as np

from detector.features.pyramid import Places
from detector.runtime.compiled import compiled_sums

DEPTH = 64  # bytes to a cell
ZERO = 64  # the byte of a cell that is like the mean, and of all that lies outside the image


class PooledMap:
    def __init__(self, cells: np.ndarray, size: tuple[int, int]) -> None:
        """Take float32 (rows, columns, DEPTH), which cover an image of this width and height."""
        self.shape, self.strides = cells.shape[:2], np.divide(size, cells.shape[1::-1])
        self._sums = np.zeros((len(cells) + 1, cells.shape[1] + 1, DEPTH), np.float32)
        _integrate(cells, np.empty(DEPTH, np.float32), self._sums)

    def patches(self, places: Places) -> np.ndarray:
        """As `PatchSource` has it. Each sample is the mean of an upright box about its place."""
        centres, axes, shape, *_ = places
        steps = axes / self.strides[:, None]
        offsets = np.indices(shape).reshape(2, -1)[::-1].T - (np.array(shape[::-1]) - 1) / 2
        across, down = steps[:, None, :, 0], steps[:, None, :, 1]
        middles = centres[:, None] / self.strides + offsets[:, :1] * across + offsets[:, 1:] * down
        return self.means(middles, np.hypot(across, down)).reshape(len(centres), *shape, -1)

    def means(self, middles: np.ndarray, extents: np.ndarray, depth: int = DEPTH) -> np.ndarray:
        """Return the first bytes of boxes given in cells. One under a cell is interpolated."""
        reach = np.maximum(extents, 1) / 2
        boxes = np.concatenate([middles - reach, middles + reach], axis=-1)
        out = np.empty((*boxes.shape[:-1], depth), np.uint8)
        _pool(self._sums, boxes.reshape(-1, 4), np.empty(depth, np.float32), out.reshape(-1, depth))
        return out


@compiled_sums
def _integrate(cells: np.ndarray, line: np.ndarray, sums: np.ndarray) -> None:
    for y in range(len(cells)):
        line[:] = 0
        for x in range(cells.shape[1]):
            cell, above, out = cells[y, x], sums[y, x + 1], sums[y + 1, x + 1]
            for n in range(len(line)):
                line[n] += cell[n]
                out[n] = above[n] + line[n]


@compiled_sums
def _pool(sums: np.ndarray, boxes: np.ndarray, total: np.ndarray, out: np.ndarray) -> None:
    rows, columns = sums.shape[0] - 1, sums.shape[1] - 1
    for k in range(len(boxes)):
        share = 1 / ((boxes[k, 2] - boxes[k, 0]) * (boxes[k, 3] - boxes[k, 1]))
        total[:] = ZERO + 0.5
        for corner in range(4):
            x = min(max(0.0, boxes[k, 2 * (corner % 2)]), columns)
            y = min(max(0.0, boxes[k, 1 + 2 * (corner // 2)]), rows)
            left, top = min(int(x), columns - 1), min(int(y), rows - 1)
            across, down = np.float32(x - left), np.float32(y - top)
            weight = np.float32(share if corner % 3 == 0 else -share)
            a, b = sums[top, left], sums[top, left + 1]
            c, d = sums[top + 1, left], sums[top + 1, left + 1]
            for n in range(len(total)):
                above, below = a[n] + across * (b[n] - a[n]), c[n] + across * (d[n] - c[n])
                total[n] += weight * (above + down * (below - above))
        for n in range(len(total)):
            out[k, n] = np.uint8(min(max(np.float32(0), total[n]), np.float32(127)))
