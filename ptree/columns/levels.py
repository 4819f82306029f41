"""Unsigned integers as bit slices, and all that AND, OR and root counts can say of them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ptree.arrays import Ints
from ptree.bitmaps.backends import Backend, Bits, Roaring
from ptree.columns.planes import joined, level_type, looked_up, sliced
from ptree.runtime.threads import chunks, parallel, thread_count
from ptree.store.rows import tally

WIDEST = 64

# Past these, reading the levels out takes less time than a value P-tree for each.
_WIDEST_COUNTED_BY_TREES = 7
_MOST_MATCHING_GATES = 1000

_WIDEST_TALLIED = 20
_SPARSE = 256  # with fewer than one position in this many, roaring slices are read as lists


class Levels(NamedTuple):
    """Slice j holds bit j of each level. No slice has a one outside the support.

    `within`, wherever it appears, is a subset of the support.
    """

    form: Backend
    support: Bits
    slices: Sequence[Bits]

    @classmethod
    def of(cls, form: Backend, support: Bits, levels: Ints, width: int) -> "Levels":
        """From a level for every position, which is 0 outside the support."""
        slices = sliced(levels, width, form.length)
        return cls(form, support, [form.of_lanes(lanes) for lanes in slices])

    @property
    def top(self) -> int:
        """The highest level that the slices have room for."""
        return (1 << len(self.slices)) - 1

    def on(self, form: Backend) -> "Levels":
        support, *slices = (form.adopt(bits, self.form) for bits in (self.support, *self.slices))
        return Levels(form, support, slices)

    def stored(self) -> "Levels":
        """In memory, and without empty slices at the top."""
        support, *slices = self.form.stored([self.support, *self.slices])
        while slices and not self.form.any(slices[-1]):
            slices.pop()
        return Levels(self.form, support, slices)

    def at_least(self, level: int) -> Bits:
        """The range P-tree: from the low bit up, AND where the level has a 1 and OR where a 0."""
        if not 0 < level <= self.top:
            return self.support if level <= 0 else self.form.empty
        lowest = (level & -level).bit_length() - 1
        bits = self.slices[lowest]
        for bit in range(lowest + 1, len(self.slices)):
            bits = bits & self.slices[bit] if level >> bit & 1 else bits | self.slices[bit]
        return bits

    def among(self, levels: Sequence[int]) -> Bits:
        """The OR of the value P-trees of distinct, ascending levels."""
        levels = [level for level in levels if 0 <= level <= self.top]
        is_long = len(levels) * len(self.slices) > _MOST_MATCHING_GATES
        if is_long and len(self.slices) <= WIDEST:
            return self._among_by_reading(np.array(levels, level_type(len(self.slices))))
        return self.form.union(list(self._matches(self.support, levels, len(self.slices))))

    def _among_by_reading(self, wanted: Ints) -> Bits:
        form = self.form
        if self._is_sparse(self.support):
            found = np.isin(self.read(self.support), wanted)
            return form.of_numbers(form.numbers(self.support)[found])
        if len(self.slices) > _WIDEST_TALLIED:
            found = pl.Series(self.read(form.full)).is_in(pl.Series(wanted).implode()).to_numpy()
        else:
            table = np.zeros(self.top + 1, bool)
            table[wanted] = True
            found = looked_up(self.read(form.full), table)
        return form.of_flags(found) & self.support

    def _matches(self, bits: Bits, levels: Sequence[int], width: int) -> Iterator[Bits]:
        """Levels that agree above their lowest `width` bits share the ANDs that led to `bits`."""
        if len(levels) == 1 << width:
            yield bits
        elif len(levels) == 1:
            for bit in reversed(range(width)):
                bits = self._narrowed(bits, bit, levels[0] >> bit & 1)
            yield bits
        elif levels:
            bit = width - 1
            cut = bisect_left(levels, (levels[0] >> bit | 1) << bit)
            for side, part in enumerate((levels[:cut], levels[cut:])):
                if part:
                    yield from self._matches(self._narrowed(bits, bit, side), part, bit)

    def _narrowed(self, bits: Bits, bit: int, value: int) -> Bits:
        return bits & self.slices[bit] if value else self.form.without(bits, self.slices[bit])

    def extreme(self, within: Bits, highest: bool) -> int | None:
        """The highest or lowest level: from the top bit down, keep those that lead, if any do."""
        [within] = self.form.stored([within])
        if not self.form.any(within):
            return None
        level = 0
        for bit in reversed(range(len(self.slices))):
            leaders = self._narrowed(within, bit, highest)
            some_lead = self.form.any(leaders)
            within = leaders if some_lead else self.form.stored([within])[0]
            level |= (some_lead == highest) << bit
        return level

    def ranked(self, within: Bits, count: int, rank: int) -> tuple[int, int]:
        """The level with `rank` of the `count` before it, and how many later ones equal it."""
        level = 0
        for bit in reversed(range(len(self.slices))):
            [within] = self.form.stored([within])
            zeros = count - self.form.counts([(within, self.slices[bit])])[0]
            is_one = rank >= zeros
            count, rank = (count - zeros, rank - zeros) if is_one else (zeros, rank)
            within, level = self._narrowed(within, bit, is_one), level | is_one << bit
        return level, count - rank - 1

    def leaders(self, within: Bits, k: int, highest: bool) -> tuple[Ints, Ints]:
        """The positions and levels of the k highest or lowest, in order. Earlier ones win ties."""
        form, [within] = self.form, self.form.stored([within])
        count = form.count(within)
        if 0 < k < count:
            last, _ = self.ranked(within, count, count - k if highest else k - 1)
            upper = self.at_least(last + highest)
            ahead = within & upper if highest else form.without(within, upper)
            ahead, tied = form.stored([ahead, within & self.among([last])])
            [within] = form.stored([ahead | form.first(tied, k - form.count(ahead))])
        levels = self.read(within if k else form.empty)
        order = np.argsort(~levels if highest else levels, kind="stable")
        return form.numbers(within)[order], levels[order]

    def read(self, within: Bits) -> Ints:
        """The levels, by position. Here `within` may pass the support, where the levels are 0."""
        form = self.form
        if not self._is_sparse(within):
            return joined([form.lanes(bits) for bits in self.slices], form.lanes(within))
        numbers = form.numbers(within)
        levels = np.zeros(len(numbers), level_type(len(self.slices)))
        for bit, bits in enumerate(self.slices):
            levels[np.searchsorted(numbers, form.numbers(bits & within))] |= 1 << bit
        return levels

    def _is_sparse(self, bits: Bits) -> bool:
        most = max(self.form.size // _SPARSE, 1 << 12)
        return isinstance(self.form, Roaring) and len(bits) <= most

    def histogram(self, within: Bits) -> tuple[Ints, Ints]:
        """The distinct levels, ascending, and how often each occurs."""
        if len(self.slices) > _WIDEST_TALLIED:
            return np.unique(self.read(within), return_counts=True)
        if len(self.slices) > _WIDEST_COUNTED_BY_TREES or self.form.size < 1 << 16:
            counts = _tallied(self.read(within), self.top + 1)
        else:
            trees = self._value_trees(within, len(self.slices))
            counts = np.array(self.form.count_each(trees), np.int64)
        levels = np.flatnonzero(counts)
        return levels, counts[levels]

    def _value_trees(self, bits: Bits, width: int) -> Iterator[Bits]:
        if not width:
            yield bits
            return
        for side in (0, 1):
            yield from self._value_trees(self._narrowed(bits, width - 1, side), width - 1)


def _tallied(levels: Ints, bins: int) -> Ints:
    def count(run: slice) -> Ints:
        counts = np.zeros(bins, np.int64)
        tally(levels[run], counts)
        return counts

    share = max(-(-len(levels) // thread_count()), 1 << 20)
    return sum(parallel(count, chunks(len(levels), share)), np.zeros(bins, np.int64))
