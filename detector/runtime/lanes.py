"""Short float32 vectors for compiled code, where a loop is too short for numba to vectorise.

They are LLVM's generic vectors, so they run on any processor. `+` and `*` take two vectors, or a
vector and a number. Offsets count elements from the start of a contiguous array, unchecked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(name=f"Lanes({count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.FloatType(), lanes.count))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, count: int) -> ir.Value:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    if config.BOUNDSCHECK:
        for index in (arguments[1], builder.add(arguments[1], arguments[1].type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), count)
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, offset: Any, count: Any) -> Any:
    """Load `count` floats from `offset` on. `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral) or array.dtype != types.float32:
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        pointer = _pointer(context, builder, signature, arguments, count.literal_value)
        return builder.load(pointer, align=4)

    return Lanes(count.literal_value)(array, types.intp, count), generate


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write to a float32 array, or, dropping fractions, to a byte array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values = arguments[2]
        if array.dtype == types.uint8:
            whole = builder.fptosi(values, ir.VectorType(ir.IntType(32), lanes.count))
            values = builder.trunc(whole, ir.VectorType(ir.IntType(8), lanes.count))
        pointer = _pointer(context, builder, signature, arguments, lanes.count)
        builder.store(values, pointer, align=1)

    return types.void(array, types.intp, lanes), generate


def _pick(builder: Any, vector: ir.Value, lanes: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _add_halves(builder: Any, vector: ir.Value) -> ir.Value:
    lanes, half = list(range(vector.type.count)), vector.type.count // 2
    return builder.fadd(_pick(builder, vector, lanes[:half]), _pick(builder, vector, lanes[half:]))


@intrinsic
def fold(typing: Any, lanes: Any) -> Any:
    """Add the second half of the lanes to the first."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        return _add_halves(builder, arguments[0])

    return Lanes(lanes.count // 2)(lanes), generate


@intrinsic(prefer_literal=True)
def every_fourth(typing: Any, lanes: Any, first: Any) -> Any:
    """Take `lanes[first::4]`. `first` is a constant."""
    if not isinstance(first, types.IntegerLiteral):
        return None
    return _shuffle_intrinsic(lanes, first, np.arange(first.literal_value, lanes.count, 4))


@intrinsic(prefer_literal=True)
def repeat(typing: Any, lanes: Any, times: Any) -> Any:
    """Repeat each lane, like `np.repeat`. `times` is a constant."""
    if not isinstance(times, types.IntegerLiteral):
        return None
    return _shuffle_intrinsic(lanes, times, np.repeat(range(lanes.count), times.literal_value))


@intrinsic(prefer_literal=True)
def tile(typing: Any, lanes: Any, times: Any) -> Any:
    """Repeat the vector, like `np.tile`. `times` is a constant."""
    if not isinstance(times, types.IntegerLiteral):
        return None
    return _shuffle_intrinsic(lanes, times, np.tile(range(lanes.count), times.literal_value))


@intrinsic
def join(typing: Any, first: Any, second: Any) -> Any:
    """Concatenate two vectors of one length."""
    both = list(range(2 * first.count))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        return builder.shuffle_vector(*arguments, ir.VectorType(ir.IntType(32), len(both))(both))

    return Lanes(len(both))(first, first), generate


def _shuffle_intrinsic(lanes: Lanes, constant: Any, picked: np.ndarray) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        return _pick(builder, arguments[0], picked.tolist())

    return Lanes(len(picked))(lanes, constant), generate


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """Sum the lanes, in a fixed order."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        vector = arguments[0]
        while vector.type.count > 1:
            vector = _add_halves(builder, vector)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(lanes), generate


@intrinsic
def minimum(typing: Any, lanes: Any, most: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        left, right = _operands(context, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered("<", left, right), left, right)

    return lanes(lanes, most), generate


@intrinsic
def where_positive(typing: Any, lanes: Any, gate: Any) -> Any:
    """Keep the lanes whose lane of `gate` is above zero, and clear the others."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        zeros = ir.Constant(arguments[0].type, None)
        return builder.select(builder.fcmp_ordered(">", arguments[1], zeros), arguments[0], zeros)

    return lanes(lanes, gate), generate


@intrinsic
def use_widest_vectors(typing: Any) -> Any:
    """Let the calling function's loops use 512-bit vectors. On Intel, LLVM would stop at 256."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')  # unknown to llvmlite

    return types.void(), generate


def _operands(context: Any, builder: Any, signature: Any, arguments: Any) -> list[ir.Value]:
    """Return both operands as vectors: a number on the right fills every lane."""
    (left, right), (lanes, other) = arguments, signature.args
    if other != lanes:
        number = context.cast(builder, right, other, types.float32)
        first = builder.insert_element(left, number, ir.IntType(32)(0))
        right = _pick(builder, first, [0] * lanes.count)
    return [left, right]


def _define_operator(sign: Callable[[Any, Any], Any], instruction: str) -> None:
    @type_callable(sign)
    def typing(context: Any) -> Callable[[Any, Any], Any]:
        return lambda left, right: left if isinstance(left, Lanes) else None

    @lower_builtin(sign, Lanes, types.Any)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        return getattr(builder, instruction)(*_operands(context, builder, signature, arguments))


_define_operator(operator.add, "fadd")
_define_operator(operator.mul, "fmul")
