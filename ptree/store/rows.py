"""The horizontal view: for each member of one axis, the members of the other that it meets."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ptree.arrays import Array, Bools, Ints
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import chunks, parallel, thread_count, weighted_chunks

ABSENT = -1

_ENTRIES_A_TASK = 1 << 18


class Axis(IntEnum):
    USER = 0
    ITEM = 1

    @property
    def other(self) -> "Axis":
        return Axis(1 - self)

    @property
    def noun(self) -> str:
        return self.name.lower()


def starts_of(sizes: Array) -> Ints:
    """Where each row starts, and where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def ranges(firsts: Ints, sizes: Ints) -> Ints:
    """`arange(first, first + size)` for each first and size, end to end."""
    starts = starts_of(sizes)
    return np.repeat(firsts - starts[:-1], sizes) + np.arange(starts[-1])


class Rows(NamedTuple):
    """Compressed sparse rows. Row r is `starts[r]:starts[r + 1]` of the other two arrays."""

    starts: Ints  # int64
    numbers: Ints  # uint32, ascending within a row
    codes: Array  # as a rule uint16, positions in a table of values such as `Store.values`

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    def extent(self, row: int) -> slice:
        return slice(int(self.starts[row]), int(self.starts[row + 1]))

    def entries(self, rows: slice) -> slice:
        """The extent of a run of rows."""
        return slice(int(self.starts[rows.start]), int(self.starts[rows.stop]))

    def owners(self) -> Ints:
        """The row of each entry."""
        return np.repeat(np.arange(self.height, dtype=np.int32), self.sizes)

    def part(self, rows: slice) -> "Rows":
        """A run of rows, sharing this one's memory."""
        starts, entries = self.starts[rows.start : rows.stop + 1], self.entries(rows)
        return Rows(starts - starts[0], self.numbers[entries], self.codes[entries])

    def take(self, rows: Ints) -> "Rows":
        """A copy of some rows, in the order given."""
        taken = blank_rows(self.starts[1:][rows] - self.starts[:-1][rows], self.codes.dtype)
        _copy_rows(self, rows.astype(np.int64), taken)
        return taken

    def keep(self, entries: Bools) -> "Rows":
        """The same rows with only some of their entries."""
        sizes = np.empty(self.height, np.int64)
        _count_kept(self.starts, entries, sizes)
        return Rows(starts_of(sizes), self.numbers[entries], self.codes[entries])

    def find(self, rows: Ints, numbers: Ints) -> Ints:
        """The position of each (row, number) among the entries, or `ABSENT`."""
        rows, numbers = rows.astype(np.int64), numbers.astype(np.int64)
        found = np.empty(len(rows), np.int64)
        parallel(
            lambda run: _find(self, rows[run], numbers[run], found[run]),
            chunks(len(rows), 1 << 16),
        )
        return found

    def tasks(self) -> list[slice]:
        """Runs of rows that are each worth a thread's while, whatever the thread count."""
        return weighted_chunks(self.starts, _ENTRIES_A_TASK)

    def transposed(self, width: int) -> "Rows":
        """The rows of the other axis, which has `width` members."""
        return Rows(*self.transpose(width, self.codes))

    def transpose(self, width: int, payload: Array) -> tuple[Ints, Ints, Array]:
        """Starts and numbers of the other axis, and a value per entry in their order."""
        share = max(len(self.numbers) / thread_count(), _ENTRIES_A_TASK, width)
        runs = weighted_chunks(self.starts, share)
        cursors = np.zeros((len(runs), width), np.int64)
        pieces = list(zip(runs, cursors, strict=True))
        parallel(lambda piece: tally(self.part(piece[0]).numbers, piece[1]), pieces)
        starts = starts_of(cursors.sum(axis=0))
        cursors[:] = starts[:-1] + np.cumsum(cursors, axis=0) - cursors
        numbers, moved = np.empty_like(self.numbers), np.empty_like(payload)
        parallel(
            lambda piece: _scatter(
                self, payload, piece[0].start, piece[0].stop, piece[1], numbers, moved
            ),
            pieces,
        )
        return starts, numbers, moved


def blank_rows(sizes: Array, codes: Any = np.uint16) -> Rows:
    """Rows of these sizes, to be filled."""
    starts = starts_of(sizes)
    return Rows(starts, np.empty(starts[-1], np.uint32), np.empty(starts[-1], codes))


@inline
def row(rows: Rows, number: int) -> tuple[Ints, Ints]:
    """One row's numbers and codes."""
    start, stop = rows.starts[number], rows.starts[number + 1]
    return rows.numbers[start:stop], rows.codes[start:stop]


@inline
def lower_bound(ascending: Ints, wanted: int) -> int:
    """The first position whose value is at least `wanted`."""
    first, size = 0, len(ascending)
    while size > 1:
        half = size >> 1
        first += half * (ascending[np.uint64(first + half - 1)] < wanted)
        size -= half
    return first + (size == 1 and ascending[first] < wanted)


@inline
def position_of(ascending: Ints, wanted: int) -> int:
    place = lower_bound(ascending, wanted)
    return place if place < len(ascending) and ascending[place] == wanted else ABSENT


@kernel
def tally(keys: Ints, counts: Ints) -> None:
    """`np.bincount`, without the GIL or a 64-bit copy of the keys."""
    for key in keys:
        counts[key] += 1


@kernel
def _find(rows: Rows, owners: Ints, numbers: Ints, found: Ints) -> None:
    first = 0
    while first < len(owners):
        owner, last = owners[first], first + 1
        while last < min(len(owners), first + 256) and owners[last] == owner:
            last += 1
        if owner < 0 or rows.starts[owner] == rows.starts[owner + 1]:
            found[first:last] = ABSENT
        else:
            _search_together(rows, owner, numbers[first:last], found[first:last])
        first = last


@inline
def _search_together(rows: Rows, owner: int, wanted: Ints, found: Ints) -> None:
    """Binary searches of one row, in step, so that none waits for its own last read."""
    found[:], size = rows.starts[owner], rows.starts[owner + 1] - rows.starts[owner]
    while size > 1:
        half = size >> 1
        for i in range(len(wanted)):
            found[i] += half * (rows.numbers[np.uint64(found[i] + half)] <= wanted[i])
        size -= half
    for i in range(len(wanted)):
        found[i] = found[i] if rows.numbers[found[i]] == wanted[i] else ABSENT


@kernel
def _copy_rows(rows: Rows, chosen: Ints, taken: Rows) -> None:
    for i in range(len(chosen)):
        numbers, codes = row(rows, chosen[i])
        new_numbers, new_codes = row(taken, i)
        for j in range(len(numbers)):
            new_numbers[j], new_codes[j] = numbers[j], codes[j]


@kernel
def _count_kept(starts: Ints, kept: Bools, sizes: Ints) -> None:
    for i in range(len(sizes)):
        flags, size = kept[starts[i] : starts[i + 1]], 0
        for j in range(len(flags)):
            size += flags[j]
        sizes[i] = size


@kernel
def _scatter(
    rows: Rows, payload: Array, first: int, last: int, cursors: Ints, numbers: Ints, moved: Array
) -> None:
    for owner in range(first, last):
        for entry in range(rows.starts[owner], rows.starts[owner + 1]):
            number = rows.numbers[entry]
            place = cursors[number]
            cursors[number] = place + 1
            numbers[place], moved[place] = owner, payload[entry]
