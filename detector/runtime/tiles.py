"""The innermost loop of the byte dot product, in one form for each family of processor.

One operand is in 0–127 and the other in −127–127, so the 16-bit pair sums of `pmaddubsw` cannot
saturate and every form gives the same integers.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

I8, I16, I32 = ir.IntType(8), ir.IntType(16), ir.IntType(32)


def _call(builder: Any, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _accumulate_vnni(builder: Any, sums: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
    name = f"llvm.x86.avx512.vpdpbusd.{8 * a.type.count}"
    a, b = builder.bitcast(a, sums.type), builder.bitcast(b, sums.type)
    return _call(builder, name, sums.type, sums, a, b)


def _accumulate_pairs(builder: Any, sums: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
    to_words, to_ints = {
        64: ("llvm.x86.avx512.pmaddubs.w.512", "llvm.x86.avx512.pmaddw.d.512"),
        32: ("llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd"),
    }[a.type.count]
    words = ir.VectorType(I16, a.type.count // 2)
    pairs = _call(builder, to_words, words, a, b)
    return builder.add(sums, _call(builder, to_ints, sums.type, pairs, words([1] * words.count)))


def _accumulate_portable(builder: Any, sums: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
    """Accumulate in plain arithmetic, which LLVM turns into whatever the processor has."""
    wide = ir.VectorType(I32, a.type.count)
    products = builder.mul(builder.zext(a, wide), builder.sext(b, wide))
    even, odd = (_shuffle(builder, products, products, range(n, wide.count, 2)) for n in (0, 1))
    return builder.add(sums, builder.add(even, odd))


class InstructionSet(NamedTuple):
    needs: frozenset[str]  # processor features, as LLVM names them
    step: int  # bytes taken from each operand at a time
    lanes: int  # 32-bit sums in one accumulator
    accumulate: Callable[..., ir.Value]


FORMS = {  # fastest first
    "avx512vnni": InstructionSet(frozenset({"avx512vnni", "avx512bw"}), 64, 16, _accumulate_vnni),
    "avx512": InstructionSet(frozenset({"avx512bw"}), 64, 16, _accumulate_pairs),
    "avxvnni": InstructionSet(frozenset({"avxvnni", "avx2"}), 32, 8, _accumulate_vnni),
    "avx2": InstructionSet(frozenset({"avx2"}), 32, 8, _accumulate_pairs),
    "portable": InstructionSet(frozenset(), 16, 8, _accumulate_portable),
}


def _shuffle(builder: Any, first: ir.Value, second: ir.Value, lanes: Sequence[int]) -> ir.Value:
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(lanes))(list(lanes)))


def _totals(builder: Any, sums: list[ir.Value]) -> ir.Value:
    """Sum each vector into one lane of the result. Doing all at once takes a third of the work."""
    count, bit = len(sums), 1
    while len(sums) > 1:
        own = [lane + count * bool(lane & bit) for lane in range(count)]
        other = [lane ^ bit for lane in own]
        sums = [
            builder.add(_shuffle(builder, *pair, own), _shuffle(builder, *pair, other))
            for pair in zip(sums[::2], sums[1::2], strict=True)
        ]
        bit *= 2
    return sums[0]


@intrinsic(prefer_literal=True)
def multiply_tile(
    typing: Any, form: Any, a: Any, b: Any, lines: Any, length: Any, a_stride: Any, out: Any
) -> Any:
    """Multiply the vector at each address in the tuple `a` with each in `b`, one pair to a lane.

    A vector is `lines` runs of `length` bytes, a multiple of 64. The runs of `a` start `a_stride`
    apart and those of `b` follow each other. Every sum stays in a register. The int32 results are
    written in equal runs to the addresses in the tuple `out`.
    """
    if not isinstance(form, types.StringLiteral):
        return None
    _, step, lanes, accumulate = FORMS[form.literal_value]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _, a_starts, b_starts, lines, length, a_stride, targets = arguments
        pointer = ir.VectorType(I8, step).as_pointer()
        zero = ir.VectorType(I32, lanes)(None)
        sums = [cgutils.alloca_once_value(builder, zero) for _ in range(lanes)]

        def load(starts: ir.Value, line_start: ir.Value, offset: ir.Value) -> list[ir.Value]:
            at = builder.add(line_start, offset)
            return [
                builder.load(builder.inttoptr(builder.add(start, at), pointer), align=1)
                for start in cgutils.unpack_tuple(builder, starts)
            ]

        with cgutils.for_range(builder, lines) as line:
            a_line, b_line = builder.mul(line.index, a_stride), builder.mul(line.index, length)
            with cgutils.for_range_slice(builder, length.type(0), length, length.type(step)) as run:
                lefts, rights = load(a_starts, a_line, run[0]), load(b_starts, b_line, run[0])
                pairs = [(left, right) for left in lefts for right in rights]
                for total, pair in zip(sums, pairs, strict=True):
                    builder.store(accumulate(builder, builder.load(total), *pair), total)
        totals, each = _totals(builder, [builder.load(total) for total in sums]), lanes // out.count
        for index, target in enumerate(cgutils.unpack_tuple(builder, targets)):
            part = _shuffle(builder, totals, totals, range(index * each, (index + 1) * each))
            builder.store(part, builder.inttoptr(target, part.type.as_pointer()), align=4)

    lefts, rights, targets = (types.UniTuple(types.intp, each.count) for each in (a, b, out))
    return types.void(form, lefts, rights, types.intp, types.intp, types.intp, targets), generate
