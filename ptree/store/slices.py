"""The stored form: for each member of an axis, a roaring support and a bitmap per rating bit.

The bitmaps lie end to end in Roaring's portable format, without run containers. Kernels write
and read whole sides of them; pyroaring opens single ones.
"""

from typing import NamedTuple

import numpy as np
from pyroaring import FrozenBitMap

from ptree.arrays import Ints
from ptree.files.container import Section
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import parallel
from ptree.runtime.words import lowest_bit
from ptree.store.rows import Rows, row, starts_of

_COOKIE = 12346
_CONTAINER_SHORTS = 4096  # a bitmap container's size, and the most that an array container holds
_MALFORMED = -1


class Slices(NamedTuple):
    """Tree t of member m starts at `offsets[m · trees + t]`. Tree 0 is the support."""

    shorts: Ints | Section  # uint16: every field of the format is a whole number of these
    offsets: Ints | Section
    trees: int

    def of_members(self, members: slice) -> "Slices":
        """A run of members' trees, in memory."""
        offsets = self.offsets[members.start * self.trees : members.stop * self.trees + 1]
        return Slices(self.shorts[offsets[0] : offsets[-1]], offsets - offsets[0], self.trees)

    def bitmap(self, member: int, tree: int) -> FrozenBitMap:
        place = member * self.trees + tree
        start, stop = self.offsets[place : place + 2]
        return FrozenBitMap.deserialize(self.shorts[start:stop].tobytes())


def encode(rows: Rows, levels: Ints) -> Slices:
    """Slice rows, where `levels[code]` is the integer that a code stands for."""
    trees = int(levels.max(initial=0)).bit_length() + 1
    membership = levels.astype(np.int64) << 1 | 1

    def encode_run(run: slice) -> tuple[Ints, Ints]:
        part = rows.part(run)
        sizes = np.empty(part.height * trees, np.int64)
        # The worst case gives each value a container, with four shorts of header, to itself.
        shorts = np.empty(4 * len(sizes) + 5 * trees * len(part.numbers), np.uint16)
        scratch = np.empty(part.sizes.max() + 1, np.uint32)
        used = _encode(part, membership, trees, scratch, shorts, sizes)
        return shorts[:used].copy(), sizes

    pieces = [(np.empty(0, np.uint16), np.empty(0, np.int64)), *parallel(encode_run, rows.tasks())]
    shorts, sizes = (np.concatenate(arrays) for arrays in zip(*pieces, strict=True))
    return Slices(shorts, starts_of(sizes), trees)


def decode(slices: Slices, codes: Ints, width: int, rows: Rows) -> bool:
    """Fill `rows` from slices in memory, where `codes[level]` is a level's code or -1.

    Returns whether they were well formed, with numbers below `width`.
    """
    scratch = np.empty(rows.sizes.max(initial=0), np.uint32)
    return _decode(slices, codes, np.zeros(width, np.uint16), scratch, rows)


@kernel
def _encode(
    rows: Rows, membership: Ints, trees: int, scratch: Ints, shorts: Ints, sizes: Ints
) -> int:
    used = 0
    for member in range(len(rows.starts) - 1):
        numbers, codes = row(rows, member)
        for tree in range(trees):
            count = 0
            for i in range(len(numbers)):
                scratch[count] = numbers[i]
                count += membership[codes[i]] >> tree & 1
            size = _write_bitmap(scratch[:count], shorts[used:])
            sizes[member * trees + tree] = size
            used += size
    return used


@inline
def _write_bitmap(values: Ints, out: Ints) -> int:
    containers = min(len(values), 1)
    for i in range(1, len(values)):
        containers += values[i] >> 16 != values[i - 1] >> 16
    _write_long(out, 0, _COOKIE)
    _write_long(out, 2, containers)
    used, start = 4 + 4 * containers, 0
    for container in range(containers):
        key, stop = values[start] >> 16, start
        while stop < len(values) and values[stop] >> 16 == key:
            stop += 1
        out[4 + 2 * container], out[5 + 2 * container] = key, stop - start - 1
        _write_long(out, 4 + 2 * (containers + container), 2 * used)
        used += _write_container(values[start:stop], out[used:])
        start = stop
    return used


@inline
def _write_long(out: Ints, place: int, value: int) -> None:
    out[place], out[place + 1] = value & 0xFFFF, value >> 16


@inline
def _write_container(values: Ints, out: Ints) -> int:
    if len(values) <= _CONTAINER_SHORTS:
        for i in range(len(values)):
            out[i] = values[i] & 0xFFFF
        return len(values)
    out[:_CONTAINER_SHORTS] = 0
    for value in values:
        out[(value & 0xFFFF) >> 4] |= 1 << (value & 15)
    return _CONTAINER_SHORTS


@kernel
def _decode(slices: Slices, codes: Ints, levels: Ints, scratch: Ints, rows: Rows) -> bool:
    for member in range(len(rows.starts) - 1):
        numbers, row_codes = row(rows, member)
        for tree in range(slices.trees):
            place = member * slices.trees + tree
            start, stop = slices.offsets[place : place + 2]
            bitmap = slices.shorts[start:stop]
            count = _read_bitmap(bitmap, len(levels), scratch if tree else numbers)
            if count == _MALFORMED or (tree == 0 and count != len(numbers)):
                return False
            for i in range(count if tree else 0):
                levels[scratch[i]] |= 1 << (tree - 1)
        for i in range(len(numbers)):
            code = codes[levels[numbers[i]]]
            if code < 0:
                return False
            row_codes[i], levels[numbers[i]] = code, 0
    return True


@inline
def _read_bitmap(bitmap: Ints, width: int, out: Ints) -> int:
    """Write a bitmap's values to `out` and count them, reading nothing out of bounds."""
    if len(bitmap) < 4 or bitmap[0] != _COOKIE:
        return _MALFORMED
    containers = bitmap[2] + (bitmap[3] << 16)
    used, count = 4 + 4 * containers, 0
    if used > len(bitmap):
        return _MALFORMED
    for container in range(containers):
        base, size = bitmap[4 + 2 * container] << 16, bitmap[5 + 2 * container] + 1
        end = used + min(size, _CONTAINER_SHORTS)
        if end > len(bitmap) or count + size > len(out):
            return _MALFORMED
        if _read_container(bitmap[used:end], base, out[count : count + size]) != size:
            return _MALFORMED
        used, count = end, count + size
    disordered = count > 0 and out[count - 1] >= width
    for i in range(1, count):
        disordered |= out[i] <= out[i - 1]
    return _MALFORMED if disordered else count


@inline
def _read_container(shorts: Ints, base: int, out: Ints) -> int:
    if len(out) <= _CONTAINER_SHORTS:
        for i in range(len(out)):
            out[i] = base + shorts[i]
        return len(out)
    count = 0
    for i in range(_CONTAINER_SHORTS):
        bits = np.int64(shorts[i])
        while bits:
            if count == len(out):
                return _MALFORMED
            out[count] = base + 16 * i + lowest_bit(bits)
            bits &= bits - 1
            count += 1
    return count
