"""One target against a word of voters at once, in bit-sliced counters. No loop visits a voter.

The target's dimensions are taken in groups of equal value x. Each plane of the tile is added
into a running count C by carry-save adders. Summation by parts then gives

    Σ f(x)·plane = Σ over groups (f(this group's x) − f(the next group's x)) · C,

so the multiplications shrink to a few shifted additions at the end of each group.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Ints
from ptree.engines.hpvd.planes import Planes, planes_of
from ptree.engines.hpvd.tiles import EMPTY, Tile
from ptree.engines.sums import Sums, bit_length
from ptree.runtime.jit import inline, kernel
from ptree.runtime.scratch import Scratch
from ptree.runtime.threads import parallel
from ptree.runtime.words import LANES, WORD_BITS, Word, filled, load, spread, store
from ptree.store.rows import Rows, row, starts_of

_LOW_BITS = 6  # of a running count, which stay in registers
_BATCH = 1 << _LOW_BITS  # so many additions overflow them at most once


class Circuit(NamedTuple):
    """Wire w adds `weights[w] · features[sources[w], x] · plane planes[w]` to sum `sums[w]`."""

    sums: Ints
    planes: Ints
    sources: Ints
    weights: Ints
    features: Ints  # with a last column of zeros, for the group after the last
    largest: Ints
    plane_count: int


class Groups(NamedTuple):
    """Targets with their dimensions sorted by code."""

    starts: Ints  # of each target's dimensions
    dimensions: Ints
    firsts: Ints  # each target's first group
    codes: Ints  # of each group
    ends: Ints  # of each group's dimensions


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


def grouped(targets: Rows, code_count: int) -> Groups:
    firsts = starts_of(np.minimum(targets.sizes, code_count))
    codes, ends = np.empty((2, firsts[-1]), np.int64)
    groups = Groups(targets.starts, np.empty_like(targets.numbers), firsts, codes, ends)
    parallel(
        lambda run: _group(targets, run.start, run.stop, np.empty(code_count, np.int64), groups),
        targets.tasks(),
    )
    return groups


def count(groups: Groups, run: slice, tile: Tile, circuit: Circuit, scratch: Scratch) -> Ints:
    """`counters[target, sum]`: the bits of that sum from the lowest, a word of voters each."""
    largest = int(np.diff(groups.starts[run.start : run.stop + 1]).max() * circuit.largest.max())
    length = max(largest.bit_length() + 1, _LOW_BITS) * LANES
    shape = (run.stop - run.start, len(circuit.largest), length)
    counters = scratch.array("counters", shape, np.uint64)
    running = scratch.array("running", (circuit.plane_count, length), np.uint64)
    batch = scratch.array("batch", (_BATCH + 8,), np.uint32)
    depths = scratch.array("depths", circuit.largest.shape, np.int64)
    _count(groups, run.start, tile, circuit, _Space(running, batch, depths), counters)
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
    depths: Ints  # of each sum's counter


@inline
def _depth(size: int, largest: int) -> int:
    """The bits of a signed sum over a target of this size."""
    return bit_length(size * largest) + 1


@kernel
def _count(
    groups: Groups, first: int, tile: Tile, circuit: Circuit, space: _Space, counters: Ints
) -> None:
    for place in range(len(counters)):
        start, stop = groups.starts[first + place], groups.starts[first + place + 1]
        size, group = stop - start, groups.firsts[first + place]
        _reset(size, circuit, space, counters[place])
        count_depth = bit_length(size)
        while start < stop:
            end = groups.ends[group]
            _add_dimensions(groups.dimensions[start:end], tile, count_depth, space)
            following = groups.codes[group + 1] if end < stop else circuit.features.shape[1] - 1
            _close_group(groups.codes[group], following, circuit, space, counters[place])
            start, group = end, group + 1


@inline
def _reset(size: int, circuit: Circuit, space: _Space, counters: Ints) -> None:
    deepest = _LOW_BITS
    for term in range(len(counters)):
        space.depths[term] = _depth(size, circuit.largest[term])
        deepest = max(deepest, space.depths[term])
    for bit in range(deepest):
        for term in range(len(counters)):
            store(counters[term], bit * LANES, filled(0))
        for plane in range(len(space.running)):
            store(space.running[plane], bit * LANES, filled(0))


@inline
def _add_dimensions(dimensions: Ints, tile: Tile, depth: int, space: _Space) -> None:
    """Add each plane of each dimension to that plane's running count."""
    for start in range(0, len(dimensions), _BATCH):
        size = np.uint64(0)
        for dimension in dimensions[start : start + _BATCH]:
            offset = tile.offsets[dimension]
            space.batch[size] = offset
            size += np.uint64(offset != EMPTY)
        for padding in range(8):
            space.batch[size + np.uint64(padding)] = EMPTY
        for plane in range(len(space.running)):
            words = tile.words[plane * LANES :]
            _add_batch(words, space.batch, np.int64(size), space.running[plane], depth)


@inline
def _add_batch(words: Ints, offsets: Ints, size: int, count: Ints, depth: int) -> None:
    ones, twos, fours = load(count, 0), load(count, LANES), load(count, 2 * LANES)
    eights, sixteens = load(count, 3 * LANES), load(count, 4 * LANES)
    thirty_twos, overflow = load(count, 5 * LANES), filled(0)
    for i in range(0, size, 8):
        ones, twos, first = _add_four(ones, twos, words, offsets, np.uint64(i))
        ones, twos, second = _add_four(ones, twos, words, offsets, np.uint64(i + 4))
        fours, carry = _full_adder(fours, first, second)
        eights, carry = eights ^ carry, eights & carry
        sixteens, carry = sixteens ^ carry, sixteens & carry
        thirty_twos, overflow = thirty_twos ^ carry, overflow | (thirty_twos & carry)
    for bit, word in enumerate((ones, twos, fours, eights, sixteens, thirty_twos)):
        store(count, bit * LANES, word)
    for bit in range(_LOW_BITS, depth):
        word = load(count, bit * LANES)
        store(count, bit * LANES, word ^ overflow)
        overflow &= word


@inline
def _add_four(
    ones: Word, twos: Word, words: Ints, offsets: Ints, i: np.uint64
) -> tuple[Word, Word, Word]:
    """The new ones and twos, and the carry into the fours."""
    a, b = load(words, offsets[i]), load(words, offsets[i + np.uint64(1)])
    c, d = load(words, offsets[i + np.uint64(2)]), load(words, offsets[i + np.uint64(3)])
    ones, first = _full_adder(ones, a, b)
    ones, second = _full_adder(ones, c, d)
    twos, carry = _full_adder(twos, first, second)
    return ones, twos, carry


@inline
def _full_adder(a: Word, b: Word, c: Word) -> tuple[Word, Word]:
    # Written from the sum, the carry is one three-input instruction where the CPU has them.
    total = a ^ b ^ c
    return total, (b & c) | (~total & (b | c))


@inline
def _close_group(
    code: int, following: int, circuit: Circuit, space: _Space, counters: Ints
) -> None:
    for wire in range(len(circuit.sums)):
        feature, term = circuit.features[circuit.sources[wire]], circuit.sums[wire]
        factor = (feature[code] - feature[following]) * circuit.weights[wire]
        if factor:
            count = space.running[circuit.planes[wire]]
            _add_multiple(counters[term], space.depths[term], count, factor)


@inline
def _add_multiple(total: Ints, depth: int, count: Ints, factor: int) -> None:
    """total += factor · count, modulo 2^depth, with the factor in signed digits: 7 is 8 − 1."""
    shift = 0
    while factor:
        if factor & 1:
            digit = 2 - (factor & 3)
            factor -= digit
            carry = flip = filled(digit >> 1)  # to subtract, add the complement and 1
            for bit in range(shift, depth):
                addend = load(count, (bit - shift) * LANES) ^ flip
                word, carry = _full_adder(carry, load(total, bit * LANES), addend)
                store(total, bit * LANES, word)
        factor, shift = factor >> 1, shift + 1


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


@kernel
def _group(targets: Rows, first: int, last: int, cursors: Ints, groups: Groups) -> None:
    for target in range(first, last):
        dimensions, codes = row(targets, target)
        cursors[:] = 0
        for code in codes:
            cursors[code] += 1
        group, end = groups.firsts[target], targets.starts[target]
        for code in range(len(cursors)):
            size, cursors[code] = cursors[code], end
            if size:
                end += size
                groups.codes[group], groups.ends[group] = code, end
                group += 1
        for i in range(len(codes)):
            groups.dimensions[cursors[codes[i]]] = dimensions[i]
            cursors[codes[i]] += 1
