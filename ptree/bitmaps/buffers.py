"""Uncompressed bitmaps as 64-bit lanes: position p is bit p % 64 of lane p // 64."""

import numpy as np
from bitarray import bitarray

from ptree.arrays import Ints
from ptree.runtime.jit import kernel
from ptree.runtime.threads import chunks, parallel
from ptree.runtime.words import LANES, lowest_bit, popcount

LANES_A_TASK = 1 << 15


def blank_lanes(bitmaps: int, lanes: int) -> Ints:
    """A row of lanes for each bitmap, to be filled. Each starts on a cache line."""
    # An odd number of lines apart, so that slices read side by side use different cache sets.
    stride = (-(-lanes // LANES) | 1) * LANES
    memory = np.empty(bitmaps * stride + LANES, np.uint64)
    start = -memory.ctypes.data // 8 % LANES
    return memory[start : start + bitmaps * stride].reshape(bitmaps, stride)[:, :lanes]


def as_bitarray(lanes: Ints) -> bitarray:
    """The same memory, not a copy."""
    return bitarray(buffer=lanes.data, endian="little")


def lanes_of_bytes(packed: Ints | bytes, length: int) -> Ints:
    """`length` lanes that start with these bytes and end with zeros."""
    lanes = blank_lanes(1, length)[0]
    lanes[len(packed) // 8 :] = 0
    lanes.view(np.uint8)[: len(packed)] = np.frombuffer(packed, np.uint8)
    return lanes


def lanes_of_numbers(numbers: Ints, length: int) -> Ints:
    lanes = lanes_of_bytes(b"", length)
    _set_bits(np.require(numbers, np.uint32, ["C", "W"]), lanes)
    return lanes


def runs_of(lanes: Ints) -> tuple[list[tuple[slice, int]], int]:
    """Runs of lanes, each with the number of ones before it, and the number of all the ones."""
    runs, ones = [], 0
    for run in chunks(len(lanes), LANES_A_TASK):
        runs.append((run, ones))
        ones += count_ones(lanes[run])
    return runs, ones


def numbers_of(lanes: Ints) -> Ints:
    """The positions of the ones."""
    runs, ones = runs_of(lanes)
    numbers = np.empty(ones, np.uint32)
    parallel(lambda run: list_ones(lanes[run[0]], 64 * run[0].start, numbers[run[1] :]), runs)
    return numbers


@kernel
def count_ones(lanes: Ints) -> int:
    ones = 0
    for i in range(len(lanes)):
        ones += popcount(lanes[i])
    return ones


@kernel
def list_ones(lanes: Ints, first: int, numbers: Ints) -> None:
    found = np.uint64(0)
    for i in range(len(lanes)):
        bits = lanes[i]
        while bits:
            numbers[found] = first + 64 * i + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            found += np.uint64(1)


@kernel
def _set_bits(numbers: Ints, lanes: Ints) -> None:
    for number in numbers:
        lanes[np.uint64(number >> 6)] |= np.uint64(1) << np.uint64(number & 63)
