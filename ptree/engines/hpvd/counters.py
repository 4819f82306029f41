"""One target against a word of voters at once, in bit-sliced counters. No loop visits a voter.

The target's dimensions are taken in groups of equal value x. Each plane of the tile is added
into a running count C by carry-save adders. Summation by parts then gives

    Σ f(x)·plane = Σ over groups (f(this group's x) − f(the next group's x)) · C,

so the multiplications shrink to a few shifted additions at the end of each group.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Ints
from ptree.engines.hpvd.groups import BLOCK, Groups
from ptree.engines.hpvd.planes import Planes, planes_of
from ptree.engines.hpvd.tiles import EMPTY, Tile
from ptree.engines.sums import Sums, bit_length
from ptree.runtime.jit import inline, kernel
from ptree.runtime.scratch import Scratch
from ptree.runtime.words import (
    LANES,
    WORD_BITS,
    Word,
    filled,
    load,
    lowest_bit,
    prefetch,
    spread,
    store,
)

_LOW_BITS = 8  # of a running count, which every block of dimensions updates
_BATCH = 1 << _LOW_BITS  # so many additions overflow them at most once
_LOOK_AHEAD = 16
_RIPPLE = 2  # bits that an addition takes in one step

_Low = tuple[Word, Word, Word]


class Circuit(NamedTuple):
    """Wire w adds `weights[w] · features[sources[w], x] · plane planes[w]` to sum `sums[w]`."""

    sums: Ints
    planes: Ints
    sources: Ints
    weights: Ints
    features: Ints  # with a last column of zeros, for the group after the last
    largest: Ints
    plane_count: int


def circuit_of(sums: Sums) -> tuple[Planes, Circuit]:
    planes = planes_of(sums.features, [g for _, g in sums.terms])
    wires = [
        (place, plane, f, planes.weights[g, plane])
        for place, (f, g) in enumerate(sums.terms)
        for plane in np.flatnonzero(planes.weights[g])
    ]
    places, plane_numbers, sources, weights = np.array(wires, np.int64).reshape(-1, 4).T.copy()
    features, largest = np.pad(sums.features, [(0, 0), (0, 1)]), np.array(sums.largest)
    return planes, Circuit(places, plane_numbers, sources, weights, features, largest, planes.size)


def count(groups: Groups, run: slice, tile: Tile, circuit: Circuit, scratch: Scratch) -> Ints:
    """`counters[target, sum]`: the bits of that sum from the lowest, a word of voters each."""
    size, largest = np.diff(groups.starts[run.start : run.stop + 1]).max(), circuit.largest.max()
    # With room above for the last step of a ripple, and for a running count's overflow.
    length = (max(int(size * largest).bit_length() + 1, _LOW_BITS) + _RIPPLE) * LANES
    shape = (run.stop - run.start, len(circuit.largest), length)
    counters = scratch.array("counters", shape, np.uint64)
    space = _Space(
        scratch.array("running", (circuit.plane_count, length), np.uint64),
        scratch.array("batch", (_BATCH + BLOCK,), np.uint32),
        scratch.array("coming", (BLOCK,), np.uint32),
        scratch.array("additions", (32 * len(circuit.sums) + 1, 4), np.int64),
    )
    _count(groups, run.start, tile, circuit, space, counters)
    return counters


def unpack(
    counters: Ints, groups: Groups, run: slice, circuit: Circuit, scratch: Scratch, sums: Ints
) -> None:
    """Turn counters into `sums[sum, target, voter]`."""
    digits = scratch.array("digits", (8, WORD_BITS), np.uint8)
    _unpack(counters, groups.starts[run.start : run.stop + 1], circuit.largest, digits, sums)


class _Space(NamedTuple):
    running: Ints  # a count for each plane
    batch: Ints  # offsets into the tile
    coming: Ints  # and those to prefetch
    additions: Ints  # rows of (sum, plane, shift, sign)


@inline
def _depth(size: int, largest: int) -> int:
    """The bits of a signed sum over a target of this size."""
    return bit_length(size * largest) + 1


@kernel
def _count(
    groups: Groups, first: int, tile: Tile, circuit: Circuit, space: _Space, counters: Ints
) -> None:
    largest = 0
    for bound in circuit.largest:
        largest = max(largest, bound)
    for place in range(len(counters)):
        start, stop = groups.starts[first + place], groups.starts[first + place + 1]
        group, size, sums = groups.firsts[first + place], stop - start, counters[place]
        depth = _depth(size, largest)
        _clear(sums, depth)
        _clear(space.running, max(depth, _LOW_BITS))
        while start < stop:
            end = groups.ends[group]
            for batch in range(start, end, _BATCH):
                _add_batch(groups.dimensions, batch, min(batch + _BATCH, end), tile, space)
                if size >= _BATCH:
                    _carry_overflow(space.running, depth)
            following = groups.codes[group + 1] if end < stop else circuit.features.shape[1] - 1
            for addition in range(_list_additions(groups.codes[group], following, circuit, space)):
                _add_shifted(sums, space, np.uint64(addition), depth)
            start, group = end, group + 1


@inline
def _clear(counters: Ints, depth: int) -> None:
    """The last word of each is a running count's overflow."""
    length = counters.shape[1]
    for start in range(0, counters.size, length):
        for step in range(start, start + depth * LANES, _RIPPLE * LANES):
            for bit in range(_RIPPLE):
                store(counters, step + bit * LANES, filled(0))
        store(counters, start + length - LANES, filled(0))


@inline
def _add_batch(dimensions: Ints, start: int, stop: int, tile: Tile, space: _Space) -> None:
    """Add each plane of each dimension to that plane's running count."""
    size = np.uint64(0)
    for i in range(np.uint64(start), np.uint64(stop)):
        offset = space.batch[size] = tile.offsets[dimensions[i]]
        size += np.uint64(offset != EMPTY)
    store(space.batch, size, filled(EMPTY))
    for block in range(0, np.int64(size), BLOCK):
        # The dimensions further on, even the next target's, are fetched meanwhile.
        ahead = np.uint64(min(start + block + _LOOK_AHEAD, len(dimensions) - BLOCK))
        for i in range(BLOCK):
            space.coming[i] = tile.offsets[dimensions[ahead + np.uint64(i)]]
        is_short = bool(np.int64(size) - block <= BLOCK // 2)
        for plane in range(len(space.running)):
            _add_block(tile.words, plane, np.uint64(block), is_short, space)


@inline
def _add_block(words: Ints, plane: int, block: np.uint64, is_short: bool, space: _Space) -> None:
    running, count = space.running, plane * space.running.shape[1]
    low = load(running, count), load(running, count + LANES), load(running, count + 2 * LANES)
    for i in range(BLOCK // 2):
        prefetch(words, space.coming[i] + plane * LANES)
    low, left = _add_eight(low, words, plane * LANES, space.batch, block)
    right = filled(0)
    if not is_short:
        for i in range(BLOCK // 2, BLOCK):
            prefetch(words, space.coming[i] + plane * LANES)
        low, right = _add_eight(low, words, plane * LANES, space.batch, block + np.uint64(8))
    eights, carry = _full_adder(load(running, count + 3 * LANES), left, right)
    store(running, count, low[0])
    store(running, count + LANES, low[1])
    store(running, count + 2 * LANES, low[2])
    store(running, count + 3 * LANES, eights)
    for bit in range(4, _LOW_BITS):
        word = load(running, count + bit * LANES)
        store(running, count + bit * LANES, word ^ carry)
        carry &= word
    overflow = count + running.shape[1] - LANES
    store(running, overflow, load(running, overflow) | carry)


@inline
def _add_eight(
    low: _Low, words: Ints, plane: int, offsets: Ints, i: np.uint64
) -> tuple[_Low, Word]:
    """The new ones, twos and fours, and the carry into the eights."""
    ones, twos, left = _add_four(low[0], low[1], words, plane, offsets, i)
    ones, twos, right = _add_four(ones, twos, words, plane, offsets, i + np.uint64(4))
    fours, carry = _full_adder(low[2], left, right)
    return (ones, twos, fours), carry


@inline
def _add_four(
    ones: Word, twos: Word, words: Ints, plane: int, offsets: Ints, i: np.uint64
) -> tuple[Word, Word, Word]:
    a, b = offsets[i], offsets[i + np.uint64(1)]
    c, d = offsets[i + np.uint64(2)], offsets[i + np.uint64(3)]
    ones, left = _full_adder(ones, load(words, a + plane), load(words, b + plane))
    ones, right = _full_adder(ones, load(words, c + plane), load(words, d + plane))
    twos, carry = _full_adder(twos, left, right)
    return ones, twos, carry


@inline
def _full_adder(a: Word, b: Word, c: Word) -> tuple[Word, Word]:
    """Each result waits on `a` for one instruction only."""
    either = b ^ c
    return a ^ either, (a & either) | (b & ~either)


@inline
def _carry_overflow(running: Ints, depth: int) -> None:
    length = running.shape[1]
    for start in range(0, running.size, length):
        carry = load(running, start + length - LANES)
        store(running, start + length - LANES, filled(0))
        for place in range(start + _LOW_BITS * LANES, start + depth * LANES, LANES):
            word = load(running, place)
            store(running, place, word ^ carry)
            carry &= word


@inline
def _list_additions(code: int, following: int, circuit: Circuit, space: _Space) -> int:
    """Each wire's factor at the end of a group, in signed binary digits: 7 is 8 − 1."""
    additions, count = space.additions, np.uint64(0)
    for wire in range(len(circuit.sums)):
        source = np.uint64(circuit.sources[wire])
        step = (
            circuit.features[source, np.uint64(code)]
            - circuit.features[source, np.uint64(following)]
        )
        factor = step * circuit.weights[wire]
        while True:
            shift = lowest_bit(factor) & 63
            digit = (2 - (factor >> shift & 3)) * (factor != 0)
            additions[count, 0], additions[count, 1] = circuit.sums[wire], circuit.planes[wire]
            additions[count, 2], additions[count, 3] = shift, digit
            count, factor = count + np.uint64(factor != 0), factor - (digit << shift)
            if factor == 0:
                break
    return np.int64(count)  # type: ignore[return-value]


@inline
def _add_shifted(sums: Ints, space: _Space, addition: np.uint64, depth: int) -> None:
    """sum ± count · 2^shift, modulo 2^depth. To subtract, add the complement and 1."""
    row, length = space.additions[addition], sums.shape[1]
    total, count = row[0] * length + row[2] * LANES, row[1] * length
    carry = flip = filled(row[3] >> 1)
    for step in range(0, (depth - row[2]) * LANES, _RIPPLE * LANES):
        for bit in range(_RIPPLE):
            place = step + bit * LANES
            addend = load(space.running, count + place) ^ flip
            word, carry = _full_adder(carry, load(sums, total + place), addend)
            store(sums, total + place, word)


@kernel
def _unpack(counters: Ints, starts: Ints, largest: Ints, digits: Ints, sums: Ints) -> None:
    for target in range(len(counters)):
        for term in range(len(largest)):
            depth = _depth(starts[target + 1] - starts[target], largest[term])
            for digit in range((depth + 7) >> 3):
                bits = min(8, depth - 8 * digit)
                _gather_byte(counters[target, term, 8 * digit * LANES :], bits, digits[digit])
            _join_bytes(digits, depth, sums[term, target])


@inline
def _gather_byte(counter: Ints, bits: int, out: Ints) -> None:
    """A byte for each voter, from up to eight words of a counter."""
    for lane in range(0, LANES, 4):
        a = b = c = d = filled(0)
        for bit in range(bits):
            lanes, value = counter[np.uint64(bit * LANES + lane) :], 1 << bit
            a, b = a | spread(lanes[0], value), b | spread(lanes[1], value)
            c, d = c | spread(lanes[2], value), d | spread(lanes[3], value)
        for step, word in enumerate((a, b, c, d)):
            store(out, 64 * (lane + step), word)


@inline
def _join_bytes(digits: Ints, depth: int, out: Ints) -> None:
    sign, low, high = 1 << (depth - 1), digits[0], digits[1]
    if depth <= 16:
        wide = 0xFFFF >> (16 - depth)
        for voter in range(WORD_BITS):
            out[voter] = ((low[voter] | high[voter] << 8) & wide ^ sign) - sign
        return
    for voter in range(WORD_BITS):
        out[voter] = low[voter] - sign
    for digit in range(1, (depth + 7) >> 3):
        flipped = sign >> (8 * digit) & 0xFF
        for voter in range(WORD_BITS):
            out[voter] += (digits[digit, voter] ^ flipped) << (8 * digit)
