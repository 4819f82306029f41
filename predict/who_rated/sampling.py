"""Pairs that were not rated before a period, and whether they were rated in it."""

import math
from typing import NamedTuple

import numpy as np

from ptree.arrays import Bools, Floats, Ints
from ptree.predict.who_rated.periods import Period, dates_of
from ptree.store.pairs import Cells, Pairs
from ptree.store.rows import ABSENT, Axis
from ptree.store.store import Store


class Sample(NamedTuple):
    pairs: Pairs
    rated: Bools
    odds: float = 1.0  # what a positive weighs against a negative, to undo the sampling

    @property
    def weights(self) -> Floats:
        return np.where(self.rated, self.odds, 1.0)

    @property
    def has_both(self) -> bool:
        return bool(self.rated.any() and not self.rated.all())


def contest_sample(store: Store, period: Period, size: int, random: np.random.Generator) -> Sample:
    """Users and items drawn independently, each in proportion to its ratings in the period."""
    entries = _entries_in(store, period)
    draws = (random.choice(entries, size if len(entries) else 0) for _ in Axis)
    one, other = (store.entries(drawn)[0] for drawn in draws)
    cells = Cells.of(one.users, other.items)
    when = _when(store, cells)
    is_open = when >= period.start
    return Sample(_named(store, cells.take(is_open)), when[is_open] < period.stop)


def uniform_sample(store: Store, period: Period, size: int, random: np.random.Generator) -> Sample:
    """The period's ratings, and about as many pairs drawn uniformly from those still unrated.

    So few of all pairs are rated that a plain draw would hold next to no positives.
    """
    entries = _entries_in(store, period)
    positives, _ = store.entries(
        random.choice(entries, min(size // 2, len(entries)), replace=False)
    )
    so_far = store.keep(dates_of(store) < period.stop)
    users, items = (np.flatnonzero(so_far.sizes(axis)) for axis in Axis)
    drawn = Cells.of(*(random.choice(side, size - positives.size) for side in (users, items)))
    negatives = drawn.take(_when(store, drawn) >= period.stop)
    cells = Cells(*map(np.concatenate, zip(positives, negatives, strict=True)))
    unrated = len(users) * len(items) - len(so_far)
    odds = len(entries) * negatives.size / max(positives.size * unrated, 1)
    return Sample(_named(store, cells), np.arange(cells.size) < positives.size, odds)


SAMPLERS = {"contest": contest_sample, "uniform": uniform_sample}


def corrected(chances: Floats, odds: float) -> Floats:
    """Chances learned on a sample, at the true proportion of positives."""
    return odds * chances / (odds * chances + 1 - chances)


def _entries_in(store: Store, period: Period) -> Ints:
    return np.flatnonzero((dates_of(store) >= period.start) & (dates_of(store) < period.stop))


def _when(store: Store, cells: Cells) -> Floats:
    """The date of each cell's rating, which is infinite if there is none."""
    entries = store.find(cells)
    return np.where(entries == ABSENT, math.inf, dates_of(store)[entries])


def _named(store: Store, cells: Cells) -> Pairs:
    return Pairs.of(store.users[cells.users], store.items[cells.items])
