"""Terms that belong to a stretch of time, kept only for the stretches that hold a rating."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.runtime.threads import parallel
from ptree.store.dates import NO_DATE
from ptree.store.pairs import Cells
from ptree.store.rows import ABSENT, Axis, Rows
from ptree.store.store import Store

EVERYONE = -1  # in place of an axis: all ratings share one calendar


class Calendar(NamedTuple):
    """For each user or each item, the periods in which it has ratings. Each is a *slot*."""

    axis: int
    origin: int  # the date on which period 0 starts
    span: int  # seconds
    periods: Rows  # without codes

    @classmethod
    def of(cls, store: Store, axis: int, span: int, origin: int = 0) -> "Calendar":
        empty = cls(int(axis), origin, span, store.rows(Axis.USER))

        def keys_of(run: slice) -> Ints:
            owners, periods = empty._keys(cells_of(store, run))
            return _distinct(owners.astype(np.int64) << 32 | periods)

        keys = np.concatenate(parallel(keys_of, store.rows(Axis.USER).tasks()))
        keys = keys if axis == Axis.USER else _distinct(keys)
        height = 1 if axis == EVERYONE else len(store.ids(Axis(axis)))
        starts = np.searchsorted(keys, np.arange(height + 1) << 32)
        return empty._replace(periods=Rows(starts, keys.astype(np.uint32), np.empty(0, np.uint16)))

    @classmethod
    def of_item_bins(cls, store: Store, bins: int) -> "Calendar":
        """Each item's share of equal parts of the time from the first rating to the last."""
        assert store.dates is not None
        first, last = store.dates.min(), store.dates.max(where=store.dates != NO_DATE, initial=0)
        return cls.of(store, Axis.ITEM, int(last - first) // bins + 1, int(first))

    @property
    def size(self) -> int:
        return len(self.periods.numbers)

    def slots(self, cells: Cells) -> Ints:
        """The slot of each cell, or `ABSENT`."""
        return self.periods.find(*self._keys(cells))

    def entry_slots(self, store: Store) -> Ints:
        """The slot of each of the store's entries."""
        rows, slots = store.rows(Axis.USER), np.empty(len(store), np.uint32)

        def fill(run: slice) -> None:
            slots[rows.entries(run)] = self.slots(cells_of(store, run))

        parallel(fill, rows.tasks())
        return slots

    def _keys(self, cells: Cells) -> tuple[Ints, Ints]:
        owners = np.zeros_like(cells.users) if self.axis == EVERYONE else cells[self.axis]
        periods = (cells.dates.astype(np.int64) - self.origin) // self.span
        return owners, np.where(cells.dates == NO_DATE, NO_DATE, periods)


class PeriodTerms(NamedTuple):
    calendar: Calendar
    terms: Floats  # by slot

    def at(self, cells: Cells) -> Floats:
        """A period without ratings adds nothing."""
        slots = self.calendar.slots(cells)
        return np.where(slots == ABSENT, 0, self.terms[slots])


def cells_of(store: Store, users: slice) -> Cells:
    """The rated cells of a run of users."""
    rows = store.rows(Axis.USER)
    part, dates = rows.part(users), store.dates
    owners = part.owners() + users.start
    return Cells.of(owners, part.numbers, None if dates is None else dates[rows.entries(users)])


def _distinct(keys: Ints) -> Ints:
    """`np.unique`, whose hash table is several times slower than a sort."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) != 0]
