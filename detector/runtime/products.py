"""Exact dot products of byte vectors, for the linear stage, the kernel and the solver.

The fastest instruction set that the processor has is used, unless `DETECTOR_DOT` names another.
"""

import math
import os
from collections.abc import Callable
from ctypes import addressof, c_char
from functools import cache

import numpy as np
from numba.core import codegen, config
from numpy.typing import DTypeLike

from detector.errors import SettingsError
from detector.runtime.compiled import compiled, helper
from detector.runtime.tiles import FORMS, multiply_tile

VECTOR = 64  # bytes in the widest register, and in a cache line
SPARE_COLUMNS = 2  # of cells, which `correlate` may read past its last window
_BLOCK_BYTES = 192 << 10  # this much of the second operand stays in the level-2 cache


def padded(length: int) -> int:
    """Round `length` up to whole vectors."""
    return -(-length // VECTOR) * VECTOR


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.uint8) -> np.ndarray:
    """Return zeros that start on a cache line."""
    size = np.dtype(dtype).itemsize * (math.prod(shape) if isinstance(shape, tuple) else shape)
    memory = np.zeros(size + VECTOR, np.uint8)
    return np.ndarray(shape, dtype, memory, -addressof(c_char.from_buffer(memory.data)) % VECTOR)


def aligned(array: np.ndarray) -> np.ndarray:
    """Return a copy that starts on a cache line."""
    copy = aligned_zeros(array.shape, array.dtype)
    copy[...] = array
    return copy


@helper
def _address(array: np.ndarray) -> int:
    return np.intp(array.ctypes.data)  # type: ignore[return-value]


def available_forms() -> list[str]:
    """List the instruction sets that this processor can run, fastest first."""
    listed = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    features = {name[1:] for name in listed.split(",") if name.startswith("+")}
    return [name for name, form in FORMS.items() if form.needs <= features]


@cache
def chosen_form() -> str:
    """Return the instruction set in use."""
    forms = available_forms()
    form = os.environ.get("DETECTOR_DOT") or forms[0]
    if form not in forms:
        raise SettingsError(f"DETECTOR_DOT is {form!r}; this processor has {', '.join(forms)}.")
    return form


def dot_products(a: np.ndarray, b: np.ndarray, form: str | None = None) -> np.ndarray:
    """Compute `a @ b.T` in int32, for rows of bytes in 0–127. Runs on the calling thread."""
    if a.shape[1] != b.shape[1] or not a.itemsize == b.itemsize == 1:
        raise ValueError(f"cannot multiply bytes of shapes {a.shape} and {b.shape}")
    out = np.empty((len(a), max(len(b), 4)), np.int32)  # a tile writes four columns
    _all_pairs(form or chosen_form())(_pad_rows(a), _pad_rows(b).view(np.int8), out)
    return np.ascontiguousarray(out[:, : len(b)])


def _pad_rows(rows: np.ndarray) -> np.ndarray:
    width = rows.shape[1]
    if width % VECTOR == 0:
        return np.ascontiguousarray(rows)
    wider = aligned_zeros((len(rows), padded(width)), rows.dtype)
    wider[:, :width] = rows
    return wider


@cache
def _all_pairs(form: str) -> Callable[[np.ndarray, np.ndarray, np.ndarray], None]:
    height = FORMS[form].lanes // 4

    @compiled
    def all_pairs(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
        width, columns = a.shape[1], out.shape[1]
        block = max(4, _BLOCK_BYTES // max(width, 1) // 4 * 4)
        for first in range(0, len(b), block):
            for i in range(0, len(a), height):
                left = _four(_address(a), width, i, len(a))[:height]
                for j in range(first, min(first + block, len(b)), 4):
                    at = min(j, columns - 4)  # the last tile overlaps the one before
                    right = _four(_address(b), width, at, len(b))
                    targets = _four(_address(out) + 4 * at, 4 * columns, i, len(a))[:height]
                    multiply_tile(form, left, right, 1, width, 0, targets)

    return all_pairs


@helper
def _four(start: int, stride: int, first: int, count: int) -> tuple[int, int, int, int]:
    """Return the addresses of four of `count` vectors. Past the end, the last one stands in."""
    last = start + (count - 1) * stride
    at = min(start + first * stride, last)
    return at, min(at + stride, last), min(at + 2 * stride, last), min(at + 3 * stride, last)


def paired(weights: np.ndarray) -> np.ndarray:
    """Stack weights of (rows, columns, 32) with a copy that is shifted by one column.

    With both, each load of cells serves two windows.
    """
    rows, columns, depth = weights.shape
    both = aligned_zeros((2, rows, columns // 2 * 2 + 2, depth), np.int8)
    both[0, :, :columns] = both[1, :, 1 : columns + 1] = weights
    return both


def correlate(
    cells: np.ndarray, both: np.ndarray, shape: tuple[int, int], form: str | None = None
) -> np.ndarray:
    """Slide `paired` weights over `cells`, and return the dot products of `shape` windows."""
    (_, rows, columns, depth), (height, width) = both.shape, shape
    has_room = len(cells) >= height - 1 + rows and cells.shape[1] >= width - 1 + columns
    if not has_room or cells.strides[1:] != (depth, 1) or 2 * depth != VECTOR:
        raise ValueError(f"cannot slide weights of shape {both.shape} over {cells.shape}")
    out = np.empty(1 + height * width + 16, np.int32)  # a tile may run over both ends of its row
    _all_windows(form or chosen_form())(cells, both, height, width, out)
    return out[1:-16].reshape(shape)


@cache
def _all_windows(form: str) -> Callable[..., None]:
    pairs = FORMS[form].lanes // 2

    @compiled
    def all_windows(
        cells: np.ndarray, both: np.ndarray, height: int, width: int, out: np.ndarray
    ) -> None:
        lines, length, stride = both.shape[1], both.strides[1], cells.strides[0]
        weights = _address(both), _address(both) + both.strides[0]
        for row in range(height):
            # Loads across cache lines are slow, so a row may begin a window early.
            early = (_address(cells) + row * stride) % VECTOR // cells.strides[1]
            start = _address(cells) + row * stride - early * cells.strides[1]
            count, last_of_previous = (early + width + 1) // 2, out[row * width]
            for pair in range(0, count, pairs):
                eight = _four(start, VECTOR, pair, count) + _four(start, VECTOR, pair + 4, count)
                target = _address(out) + 4 * (1 + row * width - early + 2 * pair)
                multiply_tile(form, eight[:pairs], weights, lines, length, stride, (target,))
            out[row * width] = last_of_previous

    return all_windows
