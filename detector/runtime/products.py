"""Exact dot products of byte vectors, for the screen, the rescoring and the solver.

The fastest form that the processor has is used, unless `DETECTOR_DOT` names another.
"""

import math
import os
from collections.abc import Callable
from functools import cache

import numpy as np
from numba.core import codegen, config
from numpy.typing import DTypeLike

from detector.errors import SettingsError
from detector.runtime.compiled import compiled, helper
from detector.runtime.tiles import FORMS, tile_sums

VECTOR = 64  # bytes in the widest register, and in a cache line
_BLOCK_BYTES = 192 << 10  # this much of the second operand stays in the level-2 cache


def padded(length: int) -> int:
    """`length`, rounded up to whole vectors."""
    return -(-length // VECTOR) * VECTOR


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.uint8) -> np.ndarray:
    """Zeros that start on a cache line."""
    size = np.dtype(dtype).itemsize * (math.prod(shape) if isinstance(shape, tuple) else shape)
    memory = np.zeros(size + VECTOR, np.uint8)
    start = -memory.__array_interface__["data"][0] % VECTOR
    return memory[start : start + size].view(dtype).reshape(shape)


def aligned(array: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line."""
    copy = aligned_zeros(array.shape, array.dtype)
    copy[...] = array
    return copy


@helper
def _address(array: np.ndarray) -> int:
    return np.intp(array.ctypes.data)  # type: ignore[return-value]


def available_forms() -> list[str]:
    """The forms that this processor can run, fastest first."""
    listed = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    features = {name[1:] for name in listed.split(",") if name.startswith("+")}
    return [name for name, form in FORMS.items() if form.needs <= features]


@cache
def chosen_form() -> str:
    forms = available_forms()
    form = os.environ.get("DETECTOR_DOT") or forms[0]
    if form not in forms:
        raise SettingsError(f"DETECTOR_DOT is {form!r}; this processor has {', '.join(forms)}.")
    return form


def dot_products(
    a: np.ndarray, b: np.ndarray, out: np.ndarray | None = None, form: str | None = None
) -> np.ndarray:
    """`a @ b.T` in int32, for rows of bytes in 0–127. Runs on the calling thread."""
    shape = (len(a), len(b))
    if out is None:
        out = np.empty(shape, np.int32)
    if a.shape[1] != b.shape[1] or out.shape != shape or not a.itemsize == b.itemsize == 1:
        raise ValueError(f"cannot multiply bytes of shapes {a.shape} and {b.shape}")
    _all_pairs(form or chosen_form())(_whole_vectors(a), _whole_vectors(b).view(np.int8), out)
    return out


def _whole_vectors(rows: np.ndarray) -> np.ndarray:
    width = rows.shape[1]
    if width % VECTOR == 0:
        return np.ascontiguousarray(rows)
    wider = aligned_zeros((len(rows), padded(width)), rows.dtype)
    wider[:, :width] = rows
    return wider


@cache
def _all_pairs(form: str) -> Callable[[np.ndarray, np.ndarray, np.ndarray], None]:
    height = 4 if FORMS[form].step == VECTOR else 2  # 32 registers hold a 4×4 tile, 16 a 2×4

    @compiled
    def all_pairs(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
        width, a_start, b_start = a.shape[1], _address(a), _address(b)
        block = max(4, _BLOCK_BYTES // max(width, 1) // 4 * 4)
        for first in range(0, len(b), block):
            for i in range(0, len(a), height):
                left = _four(a_start, width, i, len(a))[:height]
                for j in range(first, min(first + block, len(b)), 4):
                    sums = tile_sums(form, left, _four(b_start, width, j, len(b)), 1, width, 0)
                    for row in range(min(height, len(a) - i)):
                        for column in range(min(4, len(b) - j)):
                            out[i + row, j + column] = sums[4 * row + column]

    return all_pairs


@helper
def _four(start: int, stride: int, first: int, count: int) -> tuple[int, int, int, int]:
    """Addresses of four of `count` vectors. Past the end, the last one stands in."""
    at, last = start + first * stride, start + (count - 1) * stride
    return at, min(at + stride, last), min(at + 2 * stride, last), min(at + 3 * stride, last)


def correlate(cells: np.ndarray, weights: np.ndarray, form: str | None = None) -> np.ndarray:
    """The dot product of int8 `weights` with every window of `cells` that has their shape.

    Both are (rows, columns, channels). A row of `weights` is a whole number of vectors long.
    """
    shape = (cells.shape[0] - weights.shape[0] + 1, cells.shape[1] - weights.shape[1] + 1)
    depth = weights.shape[2]
    packed = cells.strides[1:] == (depth, 1) and weights.flags.c_contiguous
    if not packed or cells.shape[2] != depth or weights.shape[1] * depth % VECTOR:
        raise ValueError(f"cannot slide weights of shape {weights.shape} over {cells.shape}")
    out = np.empty((max(shape[0], 0), max(shape[1], 0)), np.int32)
    _all_windows(form or chosen_form())(cells, weights, out)
    return out


@cache
def _all_windows(form: str) -> Callable[[np.ndarray, np.ndarray, np.ndarray], None]:
    @compiled
    def all_windows(cells: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
        lines, depth, stride = weights.shape[0], weights.shape[2], cells.strides[0]
        template, length = (_address(weights),), weights.shape[1] * depth
        for row in range(out.shape[0]):
            for column in range(0, out.shape[1], 4):
                four = _four(_address(cells) + row * stride, depth, column, out.shape[1])
                sums = tile_sums(form, four, template, lines, length, stride)
                for k in range(min(4, out.shape[1] - column)):
                    out[row, column + k] = sums[k]

    return all_windows
