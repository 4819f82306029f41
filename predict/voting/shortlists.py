"""The best few of each of many lists, by key and then by lowest tag."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import parallel, weighted_chunks
from ptree.store.rows import ranges, starts_of


class Shortlists(NamedTuple):
    """Each list is a heap with its worst member on top."""

    starts: Ints  # of each list's room
    keys: Floats
    tags: Ints
    sizes: Ints
    bars: Floats  # a key below this cannot get in

    def part(self, run: slice) -> "Shortlists":
        starts = self.starts[run.start : run.stop + 1]
        room = slice(starts[0], starts[-1])
        return Shortlists(
            starts - starts[0], self.keys[room], self.tags[room], self.sizes[run], self.bars[run]
        )


class Chosen(NamedTuple):
    starts: Ints
    keys: Floats
    tags: Ints


def shortlists(room: Ints, lowest: float = -np.inf) -> Shortlists:
    starts = starts_of(room)
    keys, tags = np.empty(starts[-1]), np.empty(starts[-1], np.uint32)
    return Shortlists(
        starts, keys, tags, np.zeros(len(room), np.int64), np.where(room, lowest, np.inf)
    )


def ranked(lists: Shortlists) -> Chosen:
    """Each list from the best down."""
    runs = weighted_chunks(lists.starts, 1 << 16)
    parallel(lambda run: _sort(lists, run.start, run.stop), runs)
    return _without_gaps(lists)


def by_tag(lists: Shortlists) -> Chosen:
    """Each list in the order of its tags."""
    runs = weighted_chunks(lists.starts, 1 << 16)
    spare = (np.empty(lists.sizes.max(initial=0)), np.empty(lists.sizes.max(initial=0), np.uint32))
    parallel(lambda run: _sort_by_tag(lists, run.start, run.stop, *map(np.copy, spare)), runs)
    return _without_gaps(lists)


def best_of_each(starts: Ints, keys: Floats, count: int, lowest: float = -np.inf) -> Shortlists:
    """Up to `count` keys of each run that reach `lowest`, tagged with their positions in it."""
    lists = shortlists(np.minimum(np.diff(starts), count), lowest)
    _offer_runs(starts, keys, lists)
    return lists


def _without_gaps(lists: Shortlists) -> Chosen:
    if lists.sizes.sum() == len(lists.keys):
        return Chosen(lists.starts, lists.keys, lists.tags)
    filled = ranges(lists.starts[:-1], lists.sizes)
    return Chosen(starts_of(lists.sizes), lists.keys[filled], lists.tags[filled])


@inline
def offer(lists: Shortlists, number: int, key: float, tag: int) -> float:
    """Offer a key that reaches the list's bar. Returns the new bar."""
    start, stop = lists.starts[number], lists.starts[number + 1]
    keys, tags, size = lists.keys[start:stop], lists.tags[start:stop], lists.sizes[number]
    if size < len(keys):
        keys[size], tags[size], lists.sizes[number] = key, tag, size + 1
        if size + 1 < len(keys):
            return float(lists.bars[number])
        _make_heap(keys, tags)
    elif _is_worse(keys[0], tags[0], key, tag):
        _sink(keys, tags, 0, key, tag)
    lists.bars[number] = keys[0]
    return float(keys[0])


@inline
def _is_worse(key: float, tag: int, other_key: float, other_tag: int) -> bool:
    return (key < other_key) | ((key == other_key) & (tag > other_tag))


@inline
def _make_heap(keys: Floats, tags: Ints) -> None:
    for place in range((len(keys) >> 1) - 1, -1, -1):
        _sink(keys, tags, place, keys[place], tags[place])


@inline
def _sink(keys: Floats, tags: Ints, start: int, key: float, tag: int) -> None:
    """Put a member at `start`, or as far below it as it belongs."""
    one, last, place = np.uint64(1), np.uint64(len(keys) - 1), np.uint64(start)
    while place + place < last:
        left = place + place + one
        right = min(left + one, last)
        child = left + np.uint64(_is_worse(keys[right], tags[right], keys[left], tags[left]))
        if not _is_worse(keys[child], tags[child], key, tag):
            break
        keys[place], tags[place], place = keys[child], tags[child], child
    keys[place], tags[place] = key, tag


@inline
def _heapsort(keys: Floats, tags: Ints) -> None:
    _make_heap(keys, tags)
    for last in range(len(keys) - 1, 0, -1):
        key, tag = keys[last], tags[last]
        keys[last], tags[last] = keys[0], tags[0]
        _sink(keys[:last], tags[:last], 0, key, tag)


@kernel
def _sort(lists: Shortlists, first: int, last: int) -> None:
    for number in range(first, last):
        start, stop = lists.starts[number], lists.starts[number] + lists.sizes[number]
        _heapsort(lists.keys[start:stop], lists.tags[start:stop])


@kernel
def _sort_by_tag(
    lists: Shortlists, first: int, last: int, old_keys: Floats, old_tags: Ints
) -> None:
    """Counting the lower tags takes no branch, which beats sorting on short lists."""
    for number in range(first, last):
        start, size = lists.starts[number], lists.sizes[number]
        for i in range(size):
            old_keys[i], old_tags[i] = lists.keys[start + i], lists.tags[start + i]
        for i in range(size):
            place = np.int32(0)
            for j in range(size):
                place = np.int32(place + (old_tags[j] < old_tags[i]))
            lists.keys[start + place], lists.tags[start + place] = old_keys[i], old_tags[i]


@kernel
def _offer_runs(starts: Ints, keys: Floats, lists: Shortlists) -> None:
    for number in range(len(starts) - 1):
        run, bar = keys[starts[number] : starts[number + 1]], lists.bars[number]
        for position in range(len(run)):
            if run[position] >= bar:
                bar = offer(lists, number, run[position], position)
