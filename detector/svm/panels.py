"""A float32 matrix product for AVX-512, which NumPy's BLAS leaves unused on some processors.

The left rows are stored once as panels: 48 rows, feature by feature. A panel times 8 rows of the
right fills 24 registers, each of which gains one fused multiply-add for every feature.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from detector.runtime.compiled import compiled
from detector.runtime.products import aligned_zeros, chosen_form

_LANES, _REGISTERS, _RIGHT_ROWS = 16, 3, 8
_PANEL_ROWS = _LANES * _REGISTERS
_RUN = 512  # features summed in one go; a longer sum would lose digits


def suits_panels(rows: np.ndarray) -> bool:
    """Return whether this product is faster than BLAS for these left rows."""
    enough = 2 * len(rows) > _PANEL_ROWS
    return rows.dtype == np.float32 and enough and chosen_form().startswith("avx512")


def as_panels(rows: np.ndarray) -> np.ndarray:
    """Pack rows as (panels, features, 48), padded with zeros."""
    panels = aligned_zeros((-(-len(rows) // _PANEL_ROWS), rows.shape[1], _PANEL_ROWS), np.float32)
    _transpose(rows, panels)
    return panels


def panel_products(panels: np.ndarray, count: int, right: np.ndarray) -> np.ndarray:
    """Return `left @ right.T`, given the panels of the `count` left rows."""
    if right.dtype != np.float32 or right.shape[1] != panels.shape[1]:
        raise ValueError(f"cannot multiply panels of shape {panels.shape} by {right.shape}")
    out = np.empty((count, len(right)), np.float32)
    sums = np.empty((_RIGHT_ROWS, _PANEL_ROWS), np.float32)
    _multiply(panels, np.ascontiguousarray(right), sums, out)
    return out


@compiled
def _transpose(rows: np.ndarray, panels: np.ndarray) -> None:
    for index in range(len(panels)):
        source, target = rows[index * _PANEL_ROWS : (index + 1) * _PANEL_ROWS], panels[index]
        for feature in range(source.shape[1]):
            for row in range(len(source)):
                target[feature, row] = source[row, feature]


@compiled
def _multiply(panels: np.ndarray, right: np.ndarray, sums: np.ndarray, out: np.ndarray) -> None:
    width = right.shape[1]
    for index in range(len(panels)):
        target = out[index * _PANEL_ROWS : (index + 1) * _PANEL_ROWS]
        for first in range(0, len(right), _RIGHT_ROWS):
            sums[:] = 0
            rows = right[first : first + _RIGHT_ROWS]
            for start in range(0, width, _RUN):
                _add_run(panels[index], rows, start, min(start + _RUN, width), sums)
            for i in range(len(target)):
                line = target[i, first:]
                if len(rows) == _RIGHT_ROWS:  # a constant length is unrolled
                    for j in range(_RIGHT_ROWS):
                        line[j] = sums[j, i]
                else:
                    for j in range(len(rows)):
                        line[j] = sums[j, i]


@intrinsic
def _add_run_in_registers(
    typing: Any, panel: Any, rows: Any, start: Any, stop: Any, sums: Any
) -> Any:
    """Add `rows[:, start:stop] @ panel[start:stop]` to `sums`. The last row pads a short tile."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        panel, rows, sums = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 1, 4)
        )
        start, stop = arguments[2:4]
        whole, vector = start.type, ir.VectorType(ir.FloatType(), _LANES)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{_LANES}f32"
        )

        def register(array: Any, index: ir.Value) -> ir.Value:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [index])

        count, width = cgutils.unpack_tuple(builder, rows.shape)
        lines, last = [], builder.sub(count, whole(1))
        for row in map(whole, range(_RIGHT_ROWS)):
            present = builder.select(builder.icmp_signed("<", row, count), row, last)
            lines.append(builder.gep(rows.data, [builder.mul(present, width)]))
        totals = [
            cgutils.alloca_once_value(builder, vector(None))
            for _ in range(_RIGHT_ROWS * _REGISTERS)
        ]
        lane = ir.IntType(32)
        with cgutils.for_range_slice(builder, start, stop, whole(1)) as (feature, _):
            first = builder.mul(feature, whole(_REGISTERS))
            lefts = [
                builder.load(register(panel, builder.add(first, whole(k))), align=4)
                for k in range(_REGISTERS)
            ]
            for row, line in enumerate(lines):
                value = builder.load(builder.gep(line, [feature]))
                one = builder.insert_element(vector(None), value, lane(0))
                every = builder.shuffle_vector(one, one, ir.VectorType(lane, _LANES)(None))
                for left, total in zip(lefts, totals[row * _REGISTERS :], strict=False):
                    grown = builder.call(multiply_add, [left, every, builder.load(total)])
                    builder.store(grown, total)
        for index, total in enumerate(totals):
            place = register(sums, whole(index))
            grown = builder.fadd(builder.load(place, align=4), builder.load(total))
            builder.store(grown, place, align=4)

    return types.void(panel, rows, types.intp, types.intp, sums), generate


_add_run: Any = _add_run_in_registers  # type checkers would count the argument that numba supplies
