"""Find the windows whose decisions are high enough, and near enough to a local maximum."""

import numpy as np

from detector.runtime.compiled import compiled_brief, helper


def find_peaks(
    sums: np.ndarray,
    rows: tuple[int, int],
    plane: tuple[float, float],
    limits: tuple[float, float],
    origin: tuple[int, int, int],
) -> np.ndarray:
    """Return a row of (level, row, column, filter, sum) for each window that passes.

    Args:
        sums: (filters, rows, columns). A window's neighbours are those of every filter.
        rows: the start and stop of those to search. The others are only neighbours.
        plane: the scale and the bias that make a decision of a sum.
        limits: the lowest decision, and how far one may lie below a neighbour's.
        origin: the level, row and column of the first window.
    """
    found = np.empty((sums.size, 5), np.int32)  # only what is written takes memory
    best, passes = np.empty(sums.shape[2] + 2, np.int32), np.empty(sums.shape[2], np.uint8)
    return found[: _search(sums, *rows, *plane, *limits, *origin, best, passes, found)].copy()


@compiled_brief
def _search(
    sums: np.ndarray,
    start: int,
    stop: int,
    scale: float,
    bias: float,
    threshold: float,
    tolerance: float,
    level: int,
    top: int,
    left: int,
    best: np.ndarray,
    passes: np.ndarray,
    found: np.ndarray,
) -> int:
    count = 0
    for row in range(start, stop):
        has_best = False
        for which in range(len(sums)):
            line, highest = sums[which, row], sums[which, row, 0]
            for x in range(len(line)):  # enough for most rows
                highest = max(highest, line[x])
            if highest * scale + bias < threshold:
                continue
            if not has_best:
                _best_of_columns(sums, row, best)
                has_best = True
            for x in range(len(line)):
                own, around = line[x] * scale + bias, max(max(best[x], best[x + 1]), best[x + 2])
                passes[x] = (own >= threshold) & (own + tolerance >= around * scale + bias)
            for x in range(len(line)):
                if passes[x]:
                    found[count, 0], found[count, 1], found[count, 2] = level, top + row, left + x
                    found[count, 3], found[count, 4] = which, line[x]
                    count += 1
    return count


@helper
def _best_of_columns(sums: np.ndarray, row: int, best: np.ndarray) -> None:
    """Fill `best` with the maxima over all filters and three rows, and a column at each end."""
    best[:] = -(2**31)
    for which in range(len(sums)):
        for y in range(max(row - 1, 0), min(row + 2, sums.shape[1])):
            for x in range(sums.shape[2]):
                best[x + 1] = max(best[x + 1], sums[which, y, x])
