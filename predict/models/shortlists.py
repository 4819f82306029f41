"""The best few of each of many lists, by key and then by lowest tag.

A list has room for twice what it keeps. Offers are appended, and a full list is cut back to its
better half by a bar that vector counts find. Unlike a heap, this seldom branches on a key.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import parallel, weighted_chunks
from ptree.store.rows import starts_of

_FEW = 64  # up to here, counting the members that come earlier beats splitting the list


class Shortlists(NamedTuple):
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


def shortlists(counts: Ints, lowest: float = -np.inf) -> Shortlists:
    starts, bars = starts_of(2 * counts), np.where(counts, lowest, np.inf)
    keys, tags = np.empty(starts[-1]), np.empty(starts[-1], np.uint32)
    return Shortlists(starts, keys, tags, np.zeros(len(counts), np.int64), bars)


def best_of_each(starts: Ints, keys: Floats, count: int, lowest: float = -np.inf) -> Shortlists:
    """Up to `count` keys of each run that reach `lowest`, tagged with their positions in it."""
    lists = shortlists(np.minimum(np.diff(starts), count), lowest)
    _offer_runs(starts, keys, lists)
    return lists


def ranked(lists: Shortlists) -> Chosen:
    """Each list from the best down."""
    return _finished(lists, by_key=True)


def by_tag(lists: Shortlists) -> Chosen:
    """Each list in the order of its tags."""
    return _finished(lists, by_key=False)


def _finished(lists: Shortlists, by_key: bool) -> Chosen:
    starts = starts_of(np.minimum(lists.sizes, np.diff(lists.starts) // 2))
    chosen = Chosen(starts, np.empty(starts[-1]), np.empty(starts[-1], np.uint32))
    runs = weighted_chunks(starts, 1 << 16)
    parallel(lambda run: _finish(lists, run.start, run.stop, by_key, chosen), runs)
    return chosen


class Open(NamedTuple):
    """One list while it takes offers."""

    keys: Floats
    tags: Ints
    size: np.uint64
    bar: float


@inline
def opened(lists: Shortlists, number: int) -> Open:
    start, stop = lists.starts[number], lists.starts[number + 1]
    size = np.uint64(lists.sizes[number])
    return Open(lists.keys[start:stop], lists.tags[start:stop], size, lists.bars[number])


@inline
def close(lists: Shortlists, number: int, shortlist: Open) -> None:
    lists.sizes[number], lists.bars[number] = shortlist.size, shortlist.bar


@inline
def offer(shortlist: Open, key: float, tag: int) -> Open:
    """The list must have room for at least one member."""
    keys, tags, size, bar = shortlist
    keys[size], tags[size] = key, tag
    size += np.uint64(key >= bar)
    if size == len(keys):
        size, bar = _cut(keys, tags, len(keys) >> 1, len(keys) >> 3)
    return Open(keys, tags, size, bar)


@inline
def _cut(keys: Floats, tags: Ints, count: int, slack: int) -> tuple[np.uint64, float]:
    """Move the `count` best, and up to `slack` more, to the front: how many, and the bar."""
    low, high = -np.inf, np.inf
    for bar in keys:
        if (low < bar) & (bar < high):
            reaching = 0
            for i in range(len(keys)):
                reaching += keys[i] >= bar
            if count <= reaching <= count + slack:
                return _keep_reaching(keys, tags, bar), bar
            low, high = (low, bar) if reaching < count else (bar, high)
    return np.uint64(count), _select(keys, tags, count)  # equal keys lie across the cut


@inline
def _keep_reaching(keys: Floats, tags: Ints, bar: float) -> np.uint64:
    size = np.uint64(0)
    for i in range(len(keys)):
        key = keys[i]
        keys[size], tags[size] = key, tags[i]
        size += np.uint64(key >= bar)
    return size


@inline
def _is_better(key: float, tag: int, other_key: float, other_tag: int) -> bool:
    return (key > other_key) | ((key == other_key) & (tag < other_tag))


@inline
def _partition(keys: Floats, tags: Ints, first: int, last: int, by_key: bool) -> int:
    """Move what comes before the middle member of `first..last` ahead of it; return its place."""
    low, middle, high = np.uint64(first), np.uint64((first + last) >> 1), np.uint64(last)
    pivot, pivot_tag = keys[middle], tags[middle]
    keys[middle], tags[middle], place = keys[high], tags[high], low
    for i in range(low, high):
        key, tag = keys[i], tags[i]
        keys[i], tags[i] = keys[place], tags[place]
        keys[place], tags[place] = key, tag
        place += np.uint64(_is_better(key, tag, pivot, pivot_tag) if by_key else tag < pivot_tag)
    keys[high], tags[high] = keys[place], tags[place]
    keys[place], tags[place] = pivot, pivot_tag
    return np.int64(place)  # type: ignore[return-value]


@inline
def _select(keys: Floats, tags: Ints, count: int) -> float:
    """Move the `count` best to the front, and return the key of the worst of them."""
    first, last = 0, len(keys) - 1
    while first < last:
        place = _partition(keys, tags, first, last, True)
        first = place + 1 if place <= count - 1 else first
        last = place - 1 if place >= count - 1 else last
    return float(keys[count - 1])


@inline
def _sort_into(keys: Floats, tags: Ints, by_key: bool, out_keys: Floats, out_tags: Ints) -> None:
    """Quicksort from the left. Until it is sorted, a run's first `out_tags` holds its end."""
    first, last = 0, len(keys) - 1
    while first < len(keys):
        while last - first >= _FEW:
            place = _partition(keys, tags, first, last, by_key)
            out_tags[place] = place
            if place < last:
                out_tags[place + 1] = last
            last = max(place - 1, first)
        run = slice(first, last + 1)
        _count_into(keys[run], tags[run], by_key, out_keys[run], out_tags[run])
        first = last + 1
        last = out_tags[min(first, len(keys) - 1)]


@inline
def _count_into(keys: Floats, tags: Ints, by_key: bool, out_keys: Floats, out_tags: Ints) -> None:
    for i in range(len(keys)):
        key, tag, place = keys[i], tags[i], np.int32(0)
        for j in range(len(keys)):
            is_earlier = _is_better(keys[j], tags[j], key, tag) if by_key else tags[j] < tag
            place = np.int32(place + is_earlier)
        out_keys[place], out_tags[place] = key, tag


@kernel
def _finish(lists: Shortlists, first: int, last: int, by_key: bool, chosen: Chosen) -> None:
    for number in range(first, last):
        keys, tags, size, _ = opened(lists, number)
        start, stop = chosen.starts[number], chosen.starts[number + 1]
        if np.int64(size) > stop - start:
            _cut(keys[:size], tags[:size], stop - start, 0)
        out = chosen.keys[start:stop], chosen.tags[start:stop]
        _sort_into(keys[: stop - start], tags[: stop - start], by_key, *out)


@kernel
def _offer_runs(starts: Ints, keys: Floats, lists: Shortlists) -> None:
    for number in range(len(starts) - 1):
        run, shortlist = keys[starts[number] : starts[number + 1]], opened(lists, number)
        for start in range(0, len(run), 32):
            strip, is_wanted = run[start : start + 32], False
            for i in range(len(strip)):
                is_wanted |= strip[i] >= shortlist.bar
            for i in range(len(strip) if is_wanted else 0):
                shortlist = offer(shortlist, np.float64(strip[i]), start + i)
        close(lists, number, shortlist)
