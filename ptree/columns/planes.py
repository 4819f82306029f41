"""Between a row of unsigned integers and its bit slices, 64 values at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ptree.arrays import Bools, Ints
from ptree.bitmaps.buffers import LANES_A_TASK, blank_lanes, count_ones, runs_of
from ptree.bitmaps.fused import lanes_at
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import chunks, parallel
from ptree.runtime.words import lowest_bit, popcount, splat

ROWS_A_TASK = 1 << 19

_FLAGS = ir.VectorType(ir.IntType(1), 64)
_TILE_LANES = 32  # their values stay in the first-level cache while each slice is visited


def level_type(width: int) -> np.dtype[Any]:
    return np.min_scalar_type((1 << width) - 1)


def sliced(levels: Ints, width: int, length: int) -> Ints:
    """`length` lanes for each of the lowest `width` bits of the levels."""
    slices = blank_lanes(width, length)
    addresses, whole = _addresses(list(slices)), len(levels) // 64

    def fill(part: Ints, first: int) -> None:
        part = np.ascontiguousarray(part).view()
        part.flags.writeable = False  # so that one compiled kernel takes ours and polars' alike
        _slice(part, addresses, first)

    runs = chunks(whole, LANES_A_TASK)
    parallel(lambda run: fill(levels[64 * run.start : 64 * run.stop], run.start), runs)
    slices[:, whole:] = 0
    if len(levels) % 64:
        last = np.zeros(64, levels.dtype)
        last[: len(levels) % 64] = levels[64 * whole :]
        fill(last, whole)
    return slices


def joined(slices: Sequence[Ints], chosen: Ints) -> Ints:
    """The levels at the positions that `chosen` has set. The reverse of `sliced`."""
    runs, ones = runs_of(chosen)
    levels, addresses = np.empty(ones, level_type(len(slices))), _addresses(slices)

    def join(piece: tuple[slice, int]) -> None:
        run, before = piece
        scratch: Ints = np.empty(64 * _TILE_LANES, level_type(len(slices)))
        _join(addresses, run.start, chosen[run], scratch, levels[before:])

    parallel(join, runs)
    return levels


def looked_up(levels: Ints, table: Bools) -> Bools:
    """`table[levels]`, on every thread and without a 64-bit copy of the levels."""
    found = np.empty(len(levels), bool)
    parallel(lambda run: _look_up(levels[run], table, found[run]), chunks(len(levels), ROWS_A_TASK))
    return found


def _addresses(slices: Sequence[Ints]) -> Ints:
    return np.array([lanes.ctypes.data for lanes in slices], np.int64)


@kernel
def _slice(levels: Ints, addresses: Ints, first: int) -> None:
    length = len(levels) // 64
    for tile in range(0, length, _TILE_LANES):
        for bit in range(len(addresses)):
            lanes = lanes_at(addresses[bit] + 8 * (first + tile), _TILE_LANES)
            for i in range(min(_TILE_LANES, length - tile)):
                lanes[i] = _bit_of_each(levels, 64 * (tile + i), 1 << bit)


@kernel
def _look_up(levels: Ints, table: Bools, found: Bools) -> None:
    for i in range(len(levels)):
        found[i] = table[levels[i]]


@kernel
def _join(addresses: Ints, first: int, chosen: Ints, scratch: Ints, levels: Ints) -> None:
    found = 0
    for tile in range(0, len(chosen), _TILE_LANES):
        wanted = chosen[tile : tile + _TILE_LANES]
        if not count_ones(wanted):
            continue
        scratch[:] = 0
        for bit in range(len(addresses)):
            lanes = lanes_at(addresses[bit] + 8 * (first + tile), _TILE_LANES)
            for i in range(len(wanted)):
                _add_to_each(scratch, 64 * i, lanes[i], 1 << bit)
        for i in range(len(wanted)):
            found += _pick(scratch[64 * i :], wanted[i], levels[found:])


@inline
def _pick(values: Ints, wanted: Any, out: Ints) -> int:
    """Copy those of 64 values that a lane names, and count them."""
    count = popcount(wanted)
    if count == 64:
        for i in range(64):
            out[i] = values[i]
    else:
        for i in range(count):
            out[i] = values[np.uint64(lowest_bit(wanted))]
            wanted &= wanted - np.uint64(1)
    return count


def _values(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    """The address of 64 elements as one vector, and that vector's type."""
    vector = ir.VectorType(context.get_value_type(array_type.dtype), 64)
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer()), vector


def _in_every_element(builder: Any, value: Any, vector: Any) -> Any:
    return splat(builder, builder.trunc(value, vector.element), 64)


@intrinsic
def _bit_of_each(_: Any, array: Any, offset: Any, weight: Any) -> Any:
    """A lane that says which of 64 elements have the bit `weight`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, vector = _values(context, builder, array, *arguments[:2])
        weights = _in_every_element(builder, arguments[2], vector)
        kept = builder.and_(builder.load(address, align=1, typ=vector), weights)
        return builder.bitcast(builder.icmp_unsigned("!=", kept, vector(None)), ir.IntType(64))

    return types.uint64(array, types.intp, types.int64), generate


@intrinsic
def _add_to_each(_: Any, array: Any, offset: Any, lane: Any, weight: Any) -> Any:
    """Set the bit `weight` in those of 64 elements that a lane names."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, vector = _values(context, builder, array, *arguments[:2])
        before = builder.load(address, align=1, typ=vector)
        after = builder.or_(before, _in_every_element(builder, arguments[3], vector))
        chosen = builder.select(builder.bitcast(arguments[2], _FLAGS), after, before)
        builder.store(chosen, address, align=1)

    return types.void(array, types.intp, types.uint64, types.int64), generate
