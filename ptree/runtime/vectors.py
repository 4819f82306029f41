"""Vectors of sixteen lanes or of a whole row, and the padded float32 matrices of the models.

`+`, `-`, `*` and `<` take two vectors, or a number and then a vector. The order of every sum is
fixed, so a result depends on its operands alone, and never on the batch that it was part of.
Only float32 lanes fuse a product with a sum. Integer lanes are unsigned.
"""

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ptree.arrays import Array, Floats
from ptree.runtime.jit import inline
from ptree.runtime.scratch import CACHE_LINE, aligned
from ptree.runtime.words import call, prefetch, splat

LANES = 16

Vector = Any  # exists only inside compiled code
Index = Any  # unsigned where it can be, which spares the test for a negative index
Single = Any  # a float32, which a Python float beside it would widen
Width = tuple[int, ...]  # a member for each sixteen lanes

NARROW = (0,)


def padded(columns: int) -> int:
    return max(-(-columns // LANES), 1) * LANES


def blank(rows: int, columns: int) -> Floats:
    """Zeros, with each row padded to whole vectors and starting on a cache line."""
    return aligned((rows, padded(columns)), np.float32)


def matrix_of(values: Floats) -> Floats:
    """A padded copy."""
    matrix = blank(*values.shape)
    matrix[:, : values.shape[1]] = values
    return matrix


def width_of(matrix: Floats) -> Width:
    """A tuple's length is part of its type, so a kernel that takes this is compiled per width."""
    return (0,) * (matrix.shape[1] // LANES)


class _VectorType(types.Type):
    def __init__(self, lanes: int, element: Any = types.float32) -> None:
        self.lanes, self.element = lanes, element
        super().__init__(name=f"{lanes} x {element}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def _pick(builder: Any, vector: Any, lanes: Iterable[int]) -> Any:
    numbers = list(lanes)
    mask = ir.VectorType(ir.IntType(32), len(numbers))(numbers)
    return builder.shuffle_vector(vector, vector, mask)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    if kind == wanted:
        return value
    return splat(builder, context.cast(builder, value, kind, wanted.element), wanted.lanes)


def _apply(builder: Any, name: str, element: Any, left: Any, right: Any) -> Any:
    is_float = isinstance(element, types.Float)
    if name == "lt":
        return (builder.fcmp_ordered if is_float else builder.icmp_unsigned)("<", left, right)
    flags = ["contract"] if element == types.float32 else []
    return getattr(builder, "f" * is_float + name)(left, right, flags=flags)


def _define_operator(symbol: Callable[..., Any], name: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        if isinstance(right, _VectorType) and (left == right or isinstance(left, types.Number)):
            return _VectorType(right.lanes, types.boolean) if name == "lt" else right
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left = _as_vector(context, builder, arguments[0], *signature.args)
        return _apply(builder, name, signature.args[1].element, left, arguments[1])

    type_callable(symbol)(lambda _: typer)
    for left in (_VectorType, types.Number):
        lower_builtin(symbol, left, _VectorType)(generate)


for _name in ("add", "sub", "mul", "iadd", "isub", "imul", "lt"):
    _define_operator(getattr(operator, _name), _name.removeprefix("i"))


def _address(context: Any, builder: Any, kind: Any, matrix: Any, *place: Any) -> Any:
    assert (kind.ndim, kind.layout) == (2, "C"), kind
    array = context.make_array(kind)(context, builder, matrix)
    return cgutils.get_item_pointer(context, builder, kind, array, place)


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    floats = context.get_value_type(signature.return_type)
    address = _address(context, builder, signature.args[0], *arguments[:3])
    return builder.load(builder.bitcast(address, floats.as_pointer()), align=1, typ=floats)


@intrinsic
def read(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """The sixteen lanes that start at a row and column. Nothing is checked."""
    return _VectorType(LANES, matrix.dtype)(matrix, types.intp, types.intp), _load


@intrinsic
def read_wide(_: Any, matrix: Any, row: Any, column: Any, width: Any) -> Any:
    """As `read`, of sixteen lanes for each member of `width`."""
    kind = _VectorType(LANES * len(width), matrix.dtype)
    return kind(matrix, types.intp, types.intp, width), _load


@inline
def read_row(matrix: Array, row: Index, width: Width) -> Vector:
    """A whole row, which can then stay in registers."""
    return read_wide(matrix, row, 0, width)


@intrinsic
def write(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """The reverse of reading."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, matrix, *arguments[:3])
        builder.store(arguments[3], builder.bitcast(address, arguments[3].type.as_pointer()), 1)

    return types.void(matrix, types.intp, types.intp, vector), generate


@intrinsic
def zeros(_: Any, width: Any) -> Any:
    kind = _VectorType(LANES * len(width))
    return kind(width), lambda context, *_: context.get_constant_null(kind)


@intrinsic
def filled_like(_: Any, number: Any, like: Any) -> Any:
    """A vector like another, with one number in every lane."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[0], number, like)

    return like(number, like), generate


@intrinsic
def where(_: Any, flags: Any, chosen: Any, otherwise: Any) -> Any:
    return chosen(flags, chosen, chosen), lambda _, builder, __, values: builder.select(*values)


@intrinsic
def magnitudes(_: Any, vector: Any) -> Any:
    name = f"llvm.fabs.v{vector.lanes}f{vector.element.bitwidth}"
    return vector(vector), lambda _, builder, __, values: call(
        builder, name, values[0].type, *values
    )


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes: of each sixteen in turn, and then by halves."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        sums, size = arguments[0], LANES
        while size:
            parts = [range(first, first + size) for first in range(0, sums.type.count, size)]
            sums = reduce(builder.fadd, [_pick(builder, sums, part) for part in parts])
            size //= 2
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(vector), generate


@inline
def add_to_row(matrix: Floats, row: int, vector: Vector, width: Width) -> None:
    write(matrix, row, 0, read_row(matrix, row, width) + vector)


@inline
def prefetch_row(matrix: Array, row: int, width: Width) -> None:
    length = LANES * len(width)
    for part in range(0, length, CACHE_LINE // matrix.itemsize):
        prefetch(matrix, np.int64(row) * length + part)


@inline
def dot(left: Floats, left_row: int, right: Floats, right_row: int) -> float:
    sums = read(left, left_row, 0) * read(right, right_row, 0)
    column = LANES
    while column < left.shape[1]:  # LLVM would unroll a `range`, which only slows so short a loop
        sums += read(left, left_row, column) * read(right, right_row, column)
        column += LANES
    product: float = total(sums)
    return product
