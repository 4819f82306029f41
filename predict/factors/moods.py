"""The sampler's time terms: a bias for each slot of a calendar, under one learned precision."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.factors.calendars import EVERYONE, Calendar
from ptree.predict.factors.sampling import FRESH_NOISE, RELAXATION, draw_normals
from ptree.runtime.jit import kernel
from ptree.store.dates import SECONDS_A_DAY
from ptree.store.rows import Axis
from ptree.store.store import Store

_FIRST_PRECISION = 100.0


class Residuals(NamedTuple):
    """A value for each entry."""

    targets: Floats  # the rating less its time terms
    errors: Floats  # less all other terms too
    precisions: Floats

    def part(self, entries: slice) -> "Residuals":
        return Residuals(*(values[entries] for values in self))


class Mood:
    def __init__(self, store: Store, calendar: Calendar) -> None:
        self.calendar, self.slots = calendar, calendar.entry_slots(store)
        self.terms = np.zeros(calendar.size, np.float32)
        self.precision = _FIRST_PRECISION

    def draw(
        self, residuals: Residuals, entries: slice, slots: slice, random: np.random.Generator
    ) -> tuple[float, float]:
        """Draw a run of slots that holds just these entries. Returns what `fit_precision` sums."""
        terms = self.terms[slots]
        normals = draw_normals(random, len(terms))
        sums, own = np.zeros((2, len(terms)), np.float32), self.slots[entries] - slots.start
        return _draw(own, residuals.part(entries), self.precision, normals, sums, terms)

    def fit_precision(self, determined: float, squares: float) -> None:
        """MacKay's step: the terms that the ratings determine, over the squares of their means.

        Most slots hold a rating or two, so a draw given the terms would take a thousand sweeps to
        get where this does in ten.
        """
        self.precision = (determined + 1) / (squares + 1 / _FIRST_PRECISION)


def calendars(store: Store, user_spans: Sequence[int], item_bins: int) -> Iterator[Calendar]:
    """Everyone's days, each item's bins, and each user's periods of those lengths that differ."""
    yield Calendar.of(store, EVERYONE, SECONDS_A_DAY)
    if item_bins:
        yield Calendar.of_item_bins(store, item_bins)
    slots = 0
    for span in sorted(user_spans, reverse=True):
        calendar = Calendar.of(store, Axis.USER, span)
        if calendar.size > slots:
            slots = calendar.size
            yield calendar


@kernel
def _draw(
    slots: Ints, residuals: Residuals, prior: float, normals: Floats, sums: Floats, terms: Floats
) -> tuple[float, float]:
    targets, errors, precisions = residuals
    changes, evidence = sums[0], sums[1]
    for entry in range(len(slots)):
        changes[slots[entry]] += precisions[entry] * errors[entry]
        evidence[slots[entry]] += precisions[entry]
    determined = squares = 0.0
    for slot in range(len(terms)):
        variance = np.float32(1) / (evidence[slot] + np.float32(prior))
        to_mean = variance * (changes[slot] - np.float32(prior) * terms[slot])
        noise = np.sqrt(variance) * normals[slot]
        changes[slot] = np.float32(1 - RELAXATION) * to_mean + np.float32(FRESH_NOISE) * noise
        determined += variance * evidence[slot]
        squares += (terms[slot] + to_mean) ** 2
        terms[slot] += changes[slot]
    for entry in range(len(slots)):
        change = changes[slots[entry]]
        errors[entry] -= change
        targets[entry] -= change
    return determined, squares
