"""The kernel that runs a whole expression over uncompressed bitmaps in one pass.

It takes a block of every bitmap at a time, so that each is read from memory once and whatever
lies between the inputs and the answer stays in the cache.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from ptree.arrays import Ints
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import chunks, parallel, thread_count
from ptree.runtime.words import LANES, Word, filled, lane_counts, lane_sum, load, store

# These four are ANDs. Bits 0, 1 and 2 of a number say whether to invert a, b and the result.
AND, NOT_AND, AND_NOT, OR = 0b000, 0b001, 0b010, 0b111
XOR, COUNT, CHAIN, COUNT_CHAIN = range(8, 12)
LINKS = 4

# An operand is the address of a bitmap, or ~r for register r. The first two are constants.
NOTHING, EVERYTHING = ~0, ~1
CONSTANTS = 2

STRIDE_LANES = 4 * LANES  # what a loop takes at a time, and what bitmaps are padded to

_LONGEST_BLOCK = 8192  # lanes; memory is read quickest in long stretches
_SHORTEST_BLOCK = 256
_CACHED_LANES = 3 << 14  # what fits in a second-level cache
_FEWEST_LANES_A_TASK = 1 << 21  # fewer, over all steps, take less time than starting a thread
_MOST_LANES_A_TASK = 1 << 28

Place = tuple[int, int, int]  # the first register, the bytes in one, and the block's offset


class Program(NamedTuple):
    """A step is an operation, a target and two operands.

    COUNT adds the root count of its operands' AND to the counter that its target numbers.
    CHAIN has one operand, and then `LINKS` pairs of a gate (not XOR) and an operand to fold in.
    With so few instructions to a load, a core keeps enough loads under way to fill the memory
    bus. COUNT_CHAIN counts what CHAIN would store.
    """

    code: Ints
    block: int  # lanes
    registers: int
    counters: int


def block_length(bitmaps: int) -> int:
    """The longest block at which this many inputs and registers stay in the cache."""
    fitting = _CACHED_LANES // bitmaps // STRIDE_LANES * STRIDE_LANES
    return min(max(fitting, _SHORTEST_BLOCK), _LONGEST_BLOCK)


def execute(program: Program, size: int) -> list[int]:
    """Run a program over the first `size` positions, and return its counters."""
    code, block, registers, _ = program
    lanes = max(-(-size // 64), 1)
    work = lanes * len(code) // 4

    def run(part: slice) -> Ints:
        counters = np.zeros(program.counters, np.int64)
        scratch = np.empty(registers * (block + LANES) + LANES, np.uint64)
        _execute(code, block, part.start, part.stop, size, scratch, counters)
        return counters

    if work < 2 * _FEWEST_LANES_A_TASK:
        return list(run(slice(0, lanes)).tolist())
    tasks = max(min(thread_count(), work // _FEWEST_LANES_A_TASK), work // _MOST_LANES_A_TASK)
    first, *others = parallel(run, chunks(lanes, math.ceil(lanes / tasks / block) * block))
    return list(sum(others, first).tolist())


@kernel
def _execute(
    code: Ints, block: int, first: int, last: int, size: int, scratch: Ints, counters: Ints
) -> None:
    registers: Any = (np.int64(scratch.ctypes.data) + 63) & -64
    for start in range(first, last, block):
        length = (min(block, last - start) + STRIDE_LANES - 1) & -STRIDE_LANES
        place = registers, 8 * (block + LANES), 8 * start
        if start == first or start + block >= last:
            _set_first(lanes_at(_address(NOTHING, place), length), 0)
            _set_first(lanes_at(_address(EVERYTHING, place), length), size - 64 * start)
        step = 0
        while step < len(code):
            operation, target = code[step], code[step + 1]
            left = lanes_at(_address(code[step + 2], place), length)
            out = lanes_at(_address(target, place), length)
            if operation >= CHAIN:
                ones = _chain(left, code[step + 3 :], place, out, operation == COUNT_CHAIN)
                if operation == COUNT_CHAIN:
                    counters[np.uint64(target)] += ones
                step += 3 + 2 * LINKS
                continue
            right = lanes_at(_address(code[step + 3], place), length)
            if operation == COUNT:
                counters[np.uint64(target)] += _root_count(left, right)
            else:
                _combine(operation, left, right, out)
            step += 4


@inline
def _chain(first: Ints, links: Ints, place: Place, out: Ints, only_count: bool) -> int:
    a, b = lanes_at(_address(links[1], place), 0), lanes_at(_address(links[3], place), 0)
    c, d = lanes_at(_address(links[5], place), 0), lanes_at(_address(links[7], place), 0)
    gates, ones = (links[0], links[2], links[4], links[6]), filled(0)
    for i in range(0, len(out), LANES):
        word = _gate(gates[0], load(first, i), load(a, i))
        word = _gate(gates[1], word, load(b, i))
        word = _gate(gates[2], word, load(c, i))
        word = _gate(gates[3], word, load(d, i))
        if only_count:
            ones += lane_counts(word)
        else:
            store(out, i, word)
    return lane_sum(ones)


@inline
def _gate(number: int, a: Word, b: Word) -> Word:
    """Without a branch. In a chain, one gate's last inversion merges with the next one's first."""
    return (a ^ _inversion(number, 0)) & (b ^ _inversion(number, 1)) ^ _inversion(number, 2)


@inline
def _inversion(number: int, bit: int) -> Word:
    return filled(-(number >> bit & 1))


@inline
def _combine(operation: int, left: Ints, right: Ints, out: Ints) -> None:
    for start in range(0, len(out), STRIDE_LANES):
        for offset in range(0, STRIDE_LANES, LANES):
            a, b = load(left, start + offset), load(right, start + offset)
            store(out, start + offset, a ^ b if operation == XOR else _gate(operation, a, b))


@inline
def _root_count(left: Ints, right: Ints) -> int:
    ones = filled(0)
    for start in range(0, len(left), STRIDE_LANES):
        for offset in range(0, STRIDE_LANES, LANES):
            ones += lane_counts(load(left, start + offset) & load(right, start + offset))
    return lane_sum(ones)


@inline
def _set_first(lanes: Ints, ones: int) -> None:
    for i in range(len(lanes)):
        left = max(ones - 64 * i, 0)
        lanes[i] = -1 if left >= 64 else (1 << left) - 1


@inline
def _address(operand: int, place: Place) -> int:
    registers, register_bytes, offset = place
    return registers + ~operand * register_bytes if operand < 0 else operand + offset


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
