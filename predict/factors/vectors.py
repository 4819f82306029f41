"""Sixteen float32 lanes at once, and the padded matrices whose rows they read.

`+`, `-` and `*` take two vectors, or a number and then a vector. The order of every sum is fixed,
so a result depends on its operands alone, and never on the batch that it was part of.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ptree.arrays import Floats
from ptree.runtime.jit import inline

LANES = 16

Vector = Any  # exists only inside compiled code

_CACHE_LINE = 64
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_LANE_NUMBERS = ir.VectorType(ir.IntType(32), LANES)


def padded(columns: int) -> int:
    return max(-(-columns // LANES), 1) * LANES


def blank(rows: int, columns: int) -> Floats:
    """Zeros, with each row padded to whole vectors and starting on a cache line."""
    size = rows * padded(columns)
    memory = np.zeros(size + LANES, np.float32)
    skip = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[skip : skip + size].reshape(rows, padded(columns))


def matrix_of(values: Floats) -> Floats:
    """A padded copy."""
    matrix = blank(*values.shape)
    matrix[:, : values.shape[1]] = values
    return matrix


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="FloatVector")


_VECTOR = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _VECTOR:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _LANE_NUMBERS(None))


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        return _VECTOR if _VECTOR in (left, right) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = zip(arguments, signature.args, strict=True)
        vectors = [_as_vector(context, builder, *operand) for operand in operands]
        return getattr(builder, instruction)(*vectors, flags=["contract"])

    type_callable(symbol)(lambda _: typer)
    for left in (_VECTOR, types.Float):
        lower_builtin(symbol, left, _VECTOR)(generate)


for _name in ("add", "sub", "mul"):
    _define_operator(getattr(operator, _name), f"f{_name}")
    _define_operator(getattr(operator, f"i{_name}"), f"f{_name}")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    assert (kind.dtype, kind.ndim, kind.layout) == (types.float32, 2, "C"), kind
    matrix = context.make_array(kind)(context, builder, arguments[0])
    element = cgutils.get_item_pointer(context, builder, kind, matrix, arguments[1:3])
    return builder.bitcast(element, _FLOATS.as_pointer())


@intrinsic
def read(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """The vector that starts at a row and column. Nothing is checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=_FLOATS)

    return _VECTOR(matrix, types.intp, types.intp), generate


@intrinsic
def write(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """The reverse of `read`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.void(matrix, types.intp, types.intp, _VECTOR), generate


@intrinsic
def zeros(_: Any) -> Any:
    return _VECTOR(), lambda *_: _FLOATS(None)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, by halves."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        sums = arguments[0]
        while half := sums.type.count // 2:
            numbers = ir.VectorType(ir.IntType(32), half)
            halves = (numbers(list(range(first, first + half))) for first in (0, half))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, lanes) for lanes in halves))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(_VECTOR), generate


@inline
def dot(left: Floats, left_row: int, right: Floats, right_row: int) -> float:
    sums = read(left, left_row, 0) * read(right, right_row, 0)
    column = LANES
    while column < left.shape[1]:  # LLVM would unroll a `range`, which only slows so short a loop
        sums += read(left, left_row, column) * read(right, right_row, column)
        column += LANES
    product: float = total(sums)
    return product
