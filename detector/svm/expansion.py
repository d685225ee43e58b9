"""A trained decision function."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from detector.errors import DetectorError
from detector.runtime.compiled import compiled_sums
from detector.runtime.libraries import single_threaded_blas
from detector.runtime.threads import map_on_threads
from detector.svm.kernels import Kernel
from detector.svm.points import Form, Matrix, Points, Tile, common_form, is_sparse, spans

_ROWS_AT_ONCE = 512
_VECTORS_AT_ONCE = 512
_BYTE_ROWS_AT_ONCE = 128
_BYTE_VECTORS_AT_ONCE = 1200


@dataclass(frozen=True, eq=False)
class Expansion:
    """f(x) = Σ coefficient · K(vector, x) + bias.

    Args:
        kernel: K.
        vectors: the support vectors, (count, width).
        coefficients: (count,), or (functions, count) where several functions share the vectors.
        bias: added to every sum.
        precision: of the kernel's values. float32 is quicker.
    """

    kernel: Kernel
    vectors: Matrix
    coefficients: np.ndarray
    bias: float
    precision: type = np.float64

    def __post_init__(self) -> None:
        shape = np.shape(self.coefficients)
        if self.vectors.ndim != 2 or len(shape) > 2 or shape[-1:] != self.vectors.shape[:1]:
            raise DetectorError(
                f"Vectors of shape {self.vectors.shape} do not match coefficients of shape {shape}."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.kernel, self.vectors, self.coefficients, self.bias, self.precision)

    def decide(self, rows: Matrix, jobs: int | None = 1) -> np.ndarray:
        """Return f for each row: float64 (rows,), or (rows, functions).

        A row of bytes gets the same value, to the last bit, in any batch and on any thread.
        """
        if rows.ndim != 2 or rows.shape[1] != self.vectors.shape[1]:
            raise DetectorError(
                f"Rows of shape {rows.shape} do not match vectors of shape {self.vectors.shape}."
            )
        sums = np.zeros((rows.shape[0], len(self._weights)))
        if self.kernel.name == "linear" and not (is_sparse(rows) or is_sparse(self.vectors)):
            _add_weighted(rows, self._planes, sums)
        else:
            self._add_kernel_sums(Points.of(rows), sums, jobs)
        sums += self.bias
        return sums if np.ndim(self.coefficients) == 2 else sums[:, 0]

    def _add_kernel_sums(self, rows: Points, sums: np.ndarray, jobs: int | None) -> None:
        form = common_form(self.kernel, self._points, rows)
        dtype = np.float32 if form is Form.SINGLE else self.precision
        on_bytes = form is Form.BYTES

        def weigh(tile: Tile, run: tuple[slice, np.ndarray]) -> np.ndarray:
            part, weights = run
            vectors = self._bytes[part] if on_bytes else self._points[part].tile(form)
            totals = np.zeros((len(tile.norms), len(weights)))
            _add_weighted(tile.kernel(self.kernel, vectors, dtype), weights, totals)
            return totals

        def add(span: slice) -> None:
            # Where the rows make one span, the threads share the vectors instead.
            for part in map_on_threads(partial(weigh, rows[span].tile(form)), self._parts, jobs):
                sums[span] += part

        with nullcontext() if on_bytes else single_threaded_blas:
            map_on_threads(
                add, spans(len(rows), _BYTE_ROWS_AT_ONCE if on_bytes else _ROWS_AT_ONCE), jobs
            )

    @cached_property
    def _points(self) -> Points:
        return Points.of(self.vectors)

    @cached_property
    def _bytes(self) -> Tile:
        return self._points.tile(Form.BYTES)

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.atleast_2d(np.asarray(self.coefficients, np.float64))

    @cached_property
    def _parts(self) -> list[tuple[slice, np.ndarray]]:
        """Runs of vectors, each with its coefficients."""
        longest = _BYTE_VECTORS_AT_ONCE if self.vectors.dtype == np.uint8 else _VECTORS_AT_ONCE
        runs = spans(len(self._points), longest)
        if len(runs) > 1 and len(runs) % 2:  # one more, so that two threads finish together
            runs = spans(len(self._points), -(-len(self._points) // (len(runs) + 1)))
        return [(part, self._weights[:, part].copy()) for part in runs]

    @cached_property
    def _planes(self) -> np.ndarray:
        """With the linear kernel the vectors add up to one."""
        return np.einsum("fv,vw->fw", self._weights, self.vectors, order="C")


@compiled_sums
def _add_weighted(values: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """Add `values @ weights.T` to `sums`. Unlike BLAS, it sums every row in the same order."""
    for row in range(len(values)):
        for function in range(len(weights)):
            line, weight, total = values[row], weights[function], 0.0
            for column in range(len(line)):
                total += line[column] * weight[column]
            sums[row, function] += total
