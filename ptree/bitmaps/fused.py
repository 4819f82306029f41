"""The kernel that runs a whole expression over uncompressed bitmaps in one pass.

It takes a block of every bitmap at a time, so that each is read from memory once and whatever
lies between the inputs and the answer stays in the first-level cache.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from ptree.arrays import Ints
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import chunks, parallel, thread_count
from ptree.runtime.words import LANES, filled, lane_counts, lane_sum, load, prefetch, store

BLOCK_LANES = 64
BLOCK_BITS = 64 * BLOCK_LANES

AND, OR, XOR, AND_NOT, COUNT, FETCH = range(6)

# An operand is the address of a bitmap, or ~r for register r. The first two are constants.
NOTHING, EVERYTHING = ~0, ~1
CONSTANTS = 2

_BLOCK_BYTES = 8 * BLOCK_LANES
_FETCH_AHEAD_LANES = 2 * BLOCK_LANES
_FEWEST_STEPS_A_TASK = 1 << 15  # fewer take less time than starting a thread
_MOST_STEPS_A_TASK = 1 << 22


class Program(NamedTuple):
    """COUNT adds the root count of `left & right` to the counter that its target numbers."""

    code: Ints  # operation, target, left and right of each step, end to end
    registers: int
    counters: int


def execute(program: Program, size: int) -> list[int]:
    """Run a program over the first `size` positions, and return its counters."""
    blocks = -(-size // BLOCK_BITS)
    steps = blocks * len(program.code) // 4
    tasks = max(min(thread_count(), steps // _FEWEST_STEPS_A_TASK), steps // _MOST_STEPS_A_TASK, 1)

    def run(part: slice) -> Ints:
        counters = np.zeros(program.counters, np.int64)
        registers = np.empty(program.registers * BLOCK_LANES + LANES, np.uint64)
        _execute(program.code, part.start, part.stop, size, registers, counters)
        return counters

    first, *others = parallel(run, chunks(blocks, math.ceil(blocks / tasks)))
    return list(sum(others, first).tolist())


@kernel
def _execute(code: Ints, first: int, last: int, size: int, scratch: Ints, counters: Ints) -> None:
    registers: Any = (np.int64(scratch.ctypes.data) + 63) & -64
    _set_first(_address(NOTHING, registers, 0), 0)
    for block in range(first, last):
        if block == first or block == last - 1:
            _set_first(_address(EVERYTHING, registers, 0), size - block * BLOCK_BITS)
        for step in range(len(code) // 4):
            operation, target = code[4 * step], code[4 * step + 1]
            left = lanes_at(_address(code[4 * step + 2], registers, block), BLOCK_LANES)
            right = lanes_at(_address(code[4 * step + 3], registers, block), BLOCK_LANES)
            if operation == FETCH:
                for i in range(0, BLOCK_LANES, LANES):
                    prefetch(left, _FETCH_AHEAD_LANES + i)
            elif operation == COUNT:
                counters[np.uint64(target)] += _root_count(left, right)
            else:
                out = lanes_at(_address(target, registers, block), BLOCK_LANES)
                _combine(operation, left, right, out)


@inline
def _combine(operation: int, left: Ints, right: Ints, out: Ints) -> None:
    if operation == AND:
        for i in range(0, BLOCK_LANES, LANES):
            store(out, i, load(left, i) & load(right, i))
    elif operation == OR:
        for i in range(0, BLOCK_LANES, LANES):
            store(out, i, load(left, i) | load(right, i))
    elif operation == XOR:
        for i in range(0, BLOCK_LANES, LANES):
            store(out, i, load(left, i) ^ load(right, i))
    else:
        for i in range(0, BLOCK_LANES, LANES):
            store(out, i, load(left, i) & ~load(right, i))


@inline
def _root_count(left: Ints, right: Ints) -> int:
    ones = filled(0)
    for i in range(0, BLOCK_LANES, LANES):
        ones += lane_counts(load(left, i) & load(right, i))
    return lane_sum(ones)


@inline
def _set_first(address: int, ones: int) -> None:
    block = lanes_at(address, BLOCK_LANES)
    for i in range(BLOCK_LANES):
        left = max(ones - 64 * i, 0)
        block[i] = -1 if left >= 64 else (1 << left) - 1


@inline
def _address(operand: int, registers: int, block: int) -> int:
    return registers + ~operand * _BLOCK_BYTES if operand < 0 else operand + block * _BLOCK_BYTES


@intrinsic
def lanes_at(_: Any, address: Any, length: Any) -> Any:
    """Lanes by their address, which lets a kernel take any number of bitmaps."""
    lanes = types.Array(types.uint64, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, lane_bytes = context.make_array(lanes)(context, builder), arguments[1].type(8)
        context.populate_array(
            array,
            data=builder.inttoptr(arguments[0], array.data.type),
            shape=[arguments[1]],
            strides=[lane_bytes],
            itemsize=lane_bytes,
            meminfo=None,
        )
        return array._getvalue()

    return lanes(types.int64, types.int64), generate
