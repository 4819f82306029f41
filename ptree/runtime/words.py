"""Vector words for kernels: `WORD_BITS` bits that `&`, `|`, `^`, `~` and `+` treat at once.

Only generic LLVM operations are used, so every CPU gets correct code at its own width.
`+` adds the 64-bit lanes separately.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
WORD_BITS = 64 * LANES

Word = Any  # exists only inside compiled code

_LANE = ir.IntType(64)
_VECTOR = ir.VectorType(_LANE, LANES)


class _WordType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Word")


_WORD = _WordType()


@register_model(_WordType)
class _WordModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _define_operator(symbol: Callable[..., Any], instruction: str, operands: int = 2) -> None:
    def unary(word: Any) -> Any:
        return _WORD if word == _WORD else None

    def binary(left: Any, right: Any) -> Any:
        return _WORD if left == right == _WORD else None

    type_callable(symbol)(lambda _: unary if operands == 1 else binary)
    lower_builtin(symbol, *[_WORD] * operands)(
        lambda _, builder, __, words: getattr(builder, instruction)(*words)
    )


_define_operator(operator.invert, "not_", operands=1)
for _name, _instruction in {"and": "and_", "or": "or_", "xor": "xor", "add": "add"}.items():
    _define_operator(getattr(operator, f"__{_name}__"), _instruction)
    _define_operator(getattr(operator, f"__i{_name}__"), _instruction)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    function_type = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, arguments)


def splat(builder: Any, value: Any, count: int) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(vector, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector, ir.VectorType(ir.IntType(32), count)(None))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The word that starts `offset` elements into a contiguous array. Nothing is checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1, typ=_VECTOR)

    return _WORD(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, word: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.void(array, types.intp, _WORD), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start reading an element into the cache. It may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        address = builder.bitcast(address, cgutils.voidptr_t)
        read_data_to_keep = [ir.IntType(32)(flag) for flag in (0, 3, 1)]
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *read_data_to_keep)

    return types.void(array, types.intp), generate


@intrinsic
def filled(_: Any, lane: Any) -> Any:
    """A word with the same 64 bits in every lane: `filled(0)` is empty, `filled(-1)` full."""
    return _WORD(types.int64), lambda _, builder, __, lanes: splat(builder, lanes[0], LANES)


@intrinsic
def spread(_: Any, bits: Any, byte: Any) -> Any:
    """A word with a byte for each of 64 bits: `byte` where the bit is set, and 0 elsewhere."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mask = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(1), 64))
        chosen = splat(builder, arguments[1], 64)
        return builder.bitcast(builder.select(mask, chosen, chosen.type(None)), _VECTOR)

    return _WORD(types.uint64, types.uint8), generate


@intrinsic
def lane_counts(_: Any, word: Any) -> Any:
    """The number of ones in each lane. Add these up with `+`, and call `lane_sum` once."""
    name = f"llvm.ctpop.v{LANES}i64"
    return _WORD(_WORD), lambda _, builder, __, words: call(builder, name, _VECTOR, *words)


@intrinsic
def lane_sum(_: Any, word: Any) -> Any:
    name = f"llvm.vector.reduce.add.v{LANES}i64"
    return types.int64(_WORD), lambda _, builder, __, words: call(builder, name, _LANE, *words)


@intrinsic
def popcount(_: Any, bits: Any) -> Any:
    """The number of ones in a 64-bit integer."""
    return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest one in a 64-bit integer, or 64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), generate


@intrinsic
def fused_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once."""
    real = types.float64
    return real(real, real, real), lambda _, builder, __, values: builder.fma(*values)
