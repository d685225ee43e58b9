"""The kernel matrix as the solver sees it: computed on demand, with a bounded cache of rows."""

from typing import Protocol

import numpy as np

from detector.runtime.compiled import compiled
from detector.runtime.threads import map_on_threads
from detector.svm.kernels import Kernel
from detector.svm.points import Points, common_form, spans

_TILE_ROWS = 512
_TILE_VALUES = 2**18  # a tile of few rows is wider, so that Python's share stays small
_COPIED_VALUES = 2**21  # its columns may be copied, so it is only so wide
_BLOCK_TILE = 256
_SUM_COLUMNS = 8192
_STRIP = 16  # a transposed copy reads this many rows at a time, to stay in the cache


class Gram(Protocol):
    computed: int  # how many rows it has had to compute

    def part(self, members: np.ndarray) -> "Gram":
        """Return K[members, members] as a Gram, to be used in place of this one for a while."""

    def block(self, members: np.ndarray) -> np.ndarray:
        """Return K[members, members] as a float32 array."""

    def combine(self, members: np.ndarray, weights: np.ndarray, keep: np.ndarray) -> np.ndarray:
        """Return weights @ K[members] in float64. `keep` marks the rows worth caching."""


class StoredGram:
    """Some rows and columns of a kernel matrix that is all in memory."""

    computed = 0

    def __init__(self, matrix: np.ndarray, members: np.ndarray) -> None:
        self._matrix, self._members = matrix, members

    def part(self, members: np.ndarray) -> "StoredGram":
        return StoredGram(self._matrix, self._members[members])

    def block(self, members: np.ndarray) -> np.ndarray:
        chosen = self._members[members]
        block = np.empty((len(chosen), len(chosen)), np.float32)
        _copy_entries(self._matrix, chosen, chosen, np.arange(len(chosen)), block)
        return block

    def combine(self, members: np.ndarray, weights: np.ndarray, keep: np.ndarray) -> np.ndarray:
        total = np.zeros(len(self._matrix))
        _add_rows(self._matrix, self._members[members], weights, 0, total)
        return total[self._members]


class CachedGram:
    """Rows are computed many at a time, as matrix products, and evicted least recent first.

    Tiles do not depend on `jobs`, and each sum is taken in one order, so neither do results.
    """

    def __init__(
        self, kernel: Kernel, points: Points, memory: np.ndarray, jobs: int | None
    ) -> None:
        """Rows are kept in `memory`, a flat float32 array."""
        self._kernel, self._points, self._memory, self._jobs = kernel, points, memory, jobs
        self._form = common_form(kernel, points)
        self.computed = 0
        self._clear_cache()

    def _clear_cache(self) -> None:
        count = len(self._points)
        slots = min(count, len(self._memory) // count)
        self._rows = self._memory[: slots * count].reshape(slots, count)
        self._slot_of = np.full(count, -1)
        self._owner = np.full(slots, -1)
        self._last_used = np.zeros(slots, np.int64)
        self._clock = 0

    def part(self, members: np.ndarray) -> "CachedGram":
        self._clear_cache()  # the part takes over the memory
        return CachedGram(self._kernel, self._points[members], self._memory, self._jobs)

    def block(self, members: np.ndarray) -> np.ndarray:
        block = np.empty((len(members), len(members)), np.float32)
        slots = self._slot_of[members]
        cached, missing = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)

        def copy(span: slice) -> None:
            _copy_entries(self._rows, slots[cached[span]], members, cached[span], block)
            _mirror(block, cached[span], missing)

        map_on_threads(copy, spans(len(cached), _BLOCK_TILE), self._jobs)
        tile = self._points[members[missing]].tile(self._form)

        def compute(pair: tuple[slice, slice]) -> None:
            rows, columns = pair
            values = tile[rows].kernel(self._kernel, tile[columns], np.float32)
            _place_symmetric(values, missing[rows], missing[columns], block)

        cuts = spans(len(missing), _BLOCK_TILE)
        map_on_threads(compute, [(a, b) for i, a in enumerate(cuts) for b in cuts[i:]], self._jobs)
        return block

    def combine(self, members: np.ndarray, weights: np.ndarray, keep: np.ndarray) -> np.ndarray:
        total = np.zeros(len(self._points))
        slots = self._slot_of[members]
        cached = slots >= 0
        self._clock += 1
        self._last_used[slots[cached]] = np.where(keep[cached], self._clock, 0)
        known = self._rows, slots[cached], weights[cached]
        cuts = spans(len(total), _SUM_COLUMNS)
        map_on_threads(
            lambda columns: _add_rows(*known, columns.start, total[columns]), cuts, self._jobs
        )
        missing = np.flatnonzero(~cached)
        self.computed += len(missing)
        for span in spans(len(missing), _TILE_ROWS):
            batch = missing[span]
            self._add_computed(members[batch], weights[batch], keep[batch], total)
        return total

    def _add_computed(
        self, members: np.ndarray, weights: np.ndarray, keep: np.ndarray, total: np.ndarray
    ) -> None:
        rows = self._points[members].tile(self._form)
        slots = self._admit(members, keep)
        every_row = np.arange(len(members))

        def compute(columns: slice) -> None:
            values = rows.kernel(self._kernel, self._points[columns].tile(self._form), np.float32)
            _add_rows(values, every_row, weights, 0, total[columns])
            _store(values, slots, columns.start, self._rows)

        widest = min(_TILE_VALUES // len(members), _COPIED_VALUES // self._points.matrix.shape[1])
        map_on_threads(compute, spans(len(total), max(widest, _TILE_ROWS)), self._jobs)

    def _admit(self, members: np.ndarray, keep: np.ndarray) -> np.ndarray:
        """Return a cache slot for each row worth keeping, while any is free; else −1."""
        oldest = np.argsort(self._last_used, kind="stable")[: keep.sum()]
        vacated = oldest[self._last_used[oldest] < self._clock]
        admitted = np.flatnonzero(keep)[: len(vacated)]
        evicted = self._owner[vacated]
        self._slot_of[evicted[evicted >= 0]] = -1
        self._slot_of[members[admitted]] = vacated
        self._owner[vacated] = members[admitted]
        self._last_used[vacated] = self._clock
        return self._slot_of[members]


@compiled
def _add_rows(
    matrix: np.ndarray, rows: np.ndarray, weights: np.ndarray, start: int, total: np.ndarray
) -> None:
    """Add `weights @ matrix[rows, start:]` to `total`."""
    for i in range(len(rows)):
        row, weight = matrix[rows[i], start:], weights[i]
        for j in range(len(total)):
            total[j] += weight * row[j]


@compiled
def _store(values: np.ndarray, slots: np.ndarray, start: int, cache: np.ndarray) -> None:
    for i in range(len(slots)):
        if slots[i] >= 0:
            source, target = values[i], cache[slots[i], start:]
            for j in range(len(source)):
                target[j] = source[j]


@compiled
def _copy_entries(
    matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, places: np.ndarray, out: np.ndarray
) -> None:
    """Set `out[places]` to `matrix[rows, columns]`."""
    for i in range(len(rows)):
        source, target = matrix[rows[i]], out[places[i]]
        for j in range(len(columns)):
            target[j] = source[columns[j]]


@compiled
def _mirror(block: np.ndarray, known: np.ndarray, unknown: np.ndarray) -> None:
    for first in range(0, len(known), _STRIP):
        some = known[first : first + _STRIP]
        for i in unknown:
            for j in some:
                block[i, j] = block[j, i]


@compiled
def _place_symmetric(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, block: np.ndarray
) -> None:
    for i in range(len(rows)):
        for j in range(len(columns)):
            block[rows[i], columns[j]] = values[i, j]
    for j in range(len(columns)):
        for i in range(len(rows)):
            block[columns[j], rows[i]] = values[i, j]
