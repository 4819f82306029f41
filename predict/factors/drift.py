"""The terms that timeSVD++ adds to SVD++, and how a dated cell is scored with them.

    μ + b_u + α_u·dev + b_ut + (b_i + b_i,bin)(1 + c_u + c_ut) + b_if + q_i·(p_u + α_uk·dev + p_ut)

An array by user-day or by item-bin has one more slot than its calendar. That one stays 0, and
stands for every day or bin without ratings.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.factors.calendars import Calendar
from ptree.predict.factors.terms import Factors, scores_of
from ptree.runtime.jit import inline, kernel
from ptree.runtime.vectors import Index, Vector, Width, read_row, total, width_of
from ptree.store.dates import NO_DATE, SECONDS_A_DAY
from ptree.store.pairs import Cells
from ptree.store.rows import ABSENT

_DEVIATION_POWER = 0.4


class TimeTerms(NamedTuple):
    slopes: Floats  # α_u
    day_biases: Floats  # b_ut
    bin_biases: Floats  # b_i,bin
    scales: Floats  # c_u
    day_scales: Floats  # c_ut
    frequency_biases: Floats  # b_if, a row for each item
    slope_vectors: Floats  # α_uk, or no rows where the variant lacks them
    day_vectors: Floats  # p_ut, likewise
    frequencies: Ints  # f of each user-day


class Moment(NamedTuple):
    """What the terms need to know of a cell."""

    user: Index
    item: int
    day: int
    bin: int
    deviation: float


class Clock(NamedTuple):
    days: Calendar  # each user's
    bins: Calendar  # each item's
    mean_days: Floats  # t_u
    unit: float  # of dev(t), such that its mean square over the ratings is at most 1

    def deviations(self, users: Ints, days: Ints) -> Floats:
        """dev(t) = sign(t − t_u)·|t − t_u|^0.4."""
        gaps = np.where(days == NO_DATE, 0, days - self.mean_days[users])
        return (np.sign(gaps) * np.abs(gaps) ** _DEVIATION_POWER / self.unit).astype(np.float32)


class Drift(NamedTuple):
    steady: Factors
    terms: TimeTerms
    clock: Clock

    def score(self, cells: Cells) -> Floats:
        """Of cells that have dates."""
        return scores_of(cells, self._fill)

    def _fill(self, cells: Cells, scores: Floats) -> None:
        days, bins = (_slots_or_spare(calendar, cells) for calendar in self.clock[:2])
        deviations = self.clock.deviations(cells.users, cells.dates // SECONDS_A_DAY)
        moments = cells.users, cells.items, days, bins, deviations
        _score(self.steady, self.terms, moments, width_of(self.steady.items.vectors), scores)


def _slots_or_spare(calendar: Calendar, cells: Cells) -> Ints:
    slots = calendar.slots(cells)
    return np.where(slots == ABSENT, calendar.size, slots)


@inline
def taste_at(steady: Factors, terms: TimeTerms, at: Moment, width: Width) -> Vector:
    taste = read_row(steady.users.vectors, at.user, width)
    if len(terms.slope_vectors):
        taste += at.deviation * read_row(terms.slope_vectors, at.user, width)
    if len(terms.day_vectors):
        taste += read_row(terms.day_vectors, at.day, width)
    return taste


@inline
def item_bias_at(steady: Factors, terms: TimeTerms, at: Moment) -> tuple[float, float]:
    """The item's bias, and the user's scale on it."""
    bias = steady.items.biases[at.item] + terms.bin_biases[at.bin]
    return bias, np.float32(1) + terms.scales[at.user] + terms.day_scales[at.day]


@inline
def standard_score(steady: Factors, terms: TimeTerms, at: Moment, width: Width) -> float:
    products = taste_at(steady, terms, at, width) * read_row(steady.items.vectors, at.item, width)
    item_bias, scale = item_bias_at(steady, terms, at)
    biases = steady.users.biases[at.user] + at.deviation * terms.slopes[at.user]
    biases += terms.day_biases[at.day] + terms.frequency_biases[at.item, terms.frequencies[at.day]]
    score: float = biases + scale * item_bias + total(products)
    return score


@kernel
def _score(
    steady: Factors,
    terms: TimeTerms,
    moments: tuple[Ints, Ints, Ints, Ints, Floats],
    width: Width,
    out: Floats,
) -> None:
    users, items, days, bins, deviations = moments
    for cell in range(len(out)):
        at = Moment(users[cell], items[cell], days[cell], bins[cell], deviations[cell])
        score = standard_score(steady, terms, at, width)
        out[cell] = steady.units.mean + steady.units.deviation * score
