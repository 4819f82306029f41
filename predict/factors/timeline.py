"""Where a store's ratings lie in time, as timeSVD++ needs to know it."""

import numpy as np
from scipy.sparse import csr_array

from ptree.arrays import Floats, Ints
from ptree.predict.factors.calendars import Calendar
from ptree.predict.factors.drift import Clock, Drift, TimeTerms
from ptree.predict.factors.drift_descent import Kinds, TimeLoss
from ptree.predict.factors.terms import Factors, Side
from ptree.runtime.jit import kernel
from ptree.runtime.vectors import blank
from ptree.store.dates import NO_DATE, SECONDS_A_DAY
from ptree.store.rows import Axis, tally
from ptree.store.store import Store

_FREQUENCY_BASE = 6.76


class Timeline:
    def __init__(self, store: Store, item_bins: int) -> None:
        self.store = store
        days, bins = (
            Calendar.of(store, Axis.USER, SECONDS_A_DAY),
            Calendar.of_item_bins(store, item_bins),
        )
        self.days, self.bins = days.entry_slots(store), bins.entry_slots(store)
        self.day_sizes, self.bin_sizes = _sizes(self.days, days), _sizes(self.bins, bins)
        self.clock = _clock(days, bins, self.day_sizes)
        self.deviations = self.clock.deviations(days.periods.owners(), days.periods.numbers)
        levels = (np.log(self.day_sizes) / np.log(_FREQUENCY_BASE)).astype(np.uint8)
        self.frequencies = np.append(levels, levels.max() + 1)
        self.frequency_sizes = np.zeros((len(store.items), self.frequencies[-1] + 1), np.int64)
        items = store.rows(Axis.USER).numbers
        _tally_frequencies(items, self.days, self.frequencies, self.frequency_sizes)

    def blank_terms(self, factors: int, slope_vectors: bool, day_vectors: bool) -> TimeTerms:
        users, days, bins = len(self.store.users), len(self.day_sizes) + 1, len(self.bin_sizes) + 1
        shapes = users, days, bins, users, days, self.frequency_sizes.shape
        biases = [np.zeros(shape, np.float32) for shape in shapes]
        vectors = [blank(users * slope_vectors, factors), blank(days * day_vectors, factors)]
        return TimeTerms._make([*biases, *vectors, self.frequencies])

    def loss(self, penalties: Kinds) -> TimeLoss:
        sizes = self.store.sizes(Axis.USER), self.day_sizes, self.bin_sizes, self.frequency_sizes
        shares = [1 / np.maximum(size, 1).astype(np.float32) for size in sizes]
        return TimeLoss._make([self.days, self.bins, self.deviations, *shares, penalties])

    def usual(self, drift: Drift, factors: int) -> Factors:
        """Plain factors for undated cells: each time term is at its mean over the owner's ratings.

        One more factor holds the product of the item's bias and the user's scale on it.
        """
        (units, users, items), terms = drift.steady, drift.terms
        over_days = self._averaging(self.clock.days, self.day_sizes)
        deviations = over_days[:, :-1] @ self.deviations
        tastes = users.vectors + (over_days @ terms.day_vectors if len(terms.day_vectors) else 0)
        if len(terms.slope_vectors):
            tastes += deviations[:, None] * terms.slope_vectors
        scales = terms.scales + over_days @ terms.day_scales
        user_biases = users.biases + deviations * terms.slopes + over_days @ terms.day_biases
        scaled = items.biases + self._averaging(self.clock.bins, self.bin_sizes) @ terms.bin_biases
        shares = self.frequency_sizes / np.maximum(self.store.sizes(Axis.ITEM), 1)[:, None]
        item_biases = scaled + (shares * terms.frequency_biases).sum(axis=1)
        user_terms = np.column_stack([tastes[:, :factors], scales, user_biases])
        item_terms = np.column_stack([items.vectors[:, :factors], scaled, item_biases])
        return Factors(units, Side.of(user_terms, factors + 1), Side.of(item_terms, factors + 1))

    def _averaging(self, calendar: Calendar, sizes: Ints) -> csr_array:
        """The matrix that takes terms by slot to each owner's mean over its ratings."""
        periods = calendar.periods
        shares = sizes / self.store.sizes(Axis(calendar.axis))[periods.owners()]
        parts = shares.astype(np.float32), np.arange(calendar.size), periods.starts
        return csr_array(parts, shape=(periods.height, calendar.size + 1))


def _sizes(slots: Ints, calendar: Calendar) -> Ints:
    sizes = np.zeros(calendar.size, np.int64)
    tally(slots, sizes)
    return sizes


def _clock(days: Calendar, bins: Calendar, day_sizes: Ints) -> Clock:
    users, numbers, height = days.periods.owners(), days.periods.numbers, days.periods.height
    dated = np.where(numbers == NO_DATE, 0, day_sizes)
    counts = np.bincount(users, dated, height)
    means = np.bincount(users, dated * numbers, height) / np.maximum(counts, 1)
    clock = Clock(days, bins, means, 1.0)
    deviations: Floats = clock.deviations(users, numbers)
    spread = np.sqrt(np.average(deviations**2, weights=day_sizes))
    return clock._replace(unit=max(float(spread), 1.0))


@kernel
def _tally_frequencies(items: Ints, days: Ints, frequencies: Ints, sizes: Ints) -> None:
    for entry in range(len(items)):
        sizes[items[entry], frequencies[days[entry]]] += 1
