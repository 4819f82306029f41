"""From a run of draws to what a model keeps of them.

The factors turn slowly as the sampler runs, so one mean of all draws would blur them. A *snapshot*
is their mean over a stretch of sweeps. The snapshots' vectors lie end to end, scaled so that one
dot product gives the mean of their predictions.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats
from ptree.predict.factors.calendars import PeriodTerms
from ptree.predict.factors.gibbs import Sampler
from ptree.predict.factors.history import History
from ptree.predict.factors.terms import Factors, Side, Units
from ptree.predict.factors.vectors import matrix_of
from ptree.store.rows import Axis, Rows


class UserPrior(NamedTuple):
    """What one snapshot expects of a new user's factors and bias."""

    implicit: Floats  # y_j of each item
    means: Floats
    penalties: Floats


class Posterior(NamedTuple):
    factors: Factors  # for a cell without a date: each bias includes its mean time terms
    moods: list[PeriodTerms]  # in rating units, as are the next
    usual_moods: list[Floats]  # the mean time terms of each user, and of each item
    variances: Factors  # scores the posterior variance of a prediction
    noise: list[Floats]  # a rating's deviation is its user's entry times its item's
    priors: list[UserPrior]
    history: History


class _Mean:
    """The running mean of each of some arrays."""

    def __init__(self) -> None:
        self._sums: list[Floats] = []
        self._count = 0

    def add(self, *arrays: Floats) -> None:
        self._sums = self._sums or [np.zeros_like(array) for array in arrays]
        self._count += 1
        for summed, array in zip(self._sums, arrays, strict=True):
            summed += array

    def values(self) -> list[Floats]:
        return [summed / self._count for summed in self._sums]


class Collector:
    def __init__(self, sampler: Sampler, units: Units) -> None:
        self._sampler, self._units, self._rank = sampler, units, sampler.users.factors
        self._terms, self._prior = _Mean(), _Mean()  # of the snapshot under way
        self._moods, self._weights, self._moments = _Mean(), _Mean(), _Mean()
        self._snapshots: list[list[Floats]] = []
        self._priors: list[UserPrior] = []

    def add_draw(self) -> None:
        sampler, users, items = self._sampler, self._sampler.users, self._sampler.items
        self._terms.add(users.terms, items.terms, users.terms**2, items.terms**2)
        self._prior.add(users.implicit, users.means, self._newcomer_penalties())
        self._moods.add(*(mood.terms for mood in sampler.moods))
        self._weights.add(sampler.noise_precision * users.weights, items.weights)

    def close_snapshot(self) -> None:
        users, items, user_squares, item_squares = self._terms.values()
        self._snapshots.append([users, items])
        variances = (user_squares - users**2).clip(0), (item_squares - items**2).clip(0)
        self._moments.add(*variances, users**2, item_squares)
        self._priors.append(UserPrior(*(a[..., : self._rank + 1] for a in self._prior.values())))
        self._terms, self._prior = _Mean(), _Mean()

    def posterior(self, history: History) -> Posterior:
        deviation, usual = self._units.deviation, self._usual_moods()
        sides = (self._side(axis, usual[axis]) for axis in Axis)
        moods = zip(self._sampler.moods, self._moods.values(), strict=True)
        user_weights, item_weights = self._weights.values()
        return Posterior(
            Factors(self._units, *sides),
            [PeriodTerms(mood.calendar, deviation * terms) for mood, terms in moods],
            [deviation * terms for terms in usual],
            self._variances(),
            [deviation / np.sqrt(user_weights), 1 / np.sqrt(item_weights)],
            self._priors,
            history,
        )

    def _newcomer_penalties(self) -> Floats:
        """A newcomer has no dates, so the bias also has to hold the longest period's term."""
        sampler = self._sampler
        variances = 1 / sampler.users.precisions
        variances[self._rank] += sum(1 / mood.precision for mood in sampler.own_moods[:1])
        return 1 / (variances * sampler.noise_precision)

    def _side(self, axis: Axis, usual_moods: Floats) -> Side:
        snapshots = [snapshot[axis] for snapshot in self._snapshots]
        vectors = matrix_of(np.hstack([terms[:, : self._rank] for terms in snapshots]))
        if axis == Axis.USER:
            vectors /= len(snapshots)
        biases = np.mean([terms[:, self._rank] for terms in snapshots], axis=0)
        return Side(vectors, (biases + usual_moods).astype(np.float32))

    def _usual_moods(self) -> list[Floats]:
        rows = self._sampler.rows
        users, items = (np.zeros(len(terms)) for terms in self._snapshots[0])
        item_sizes = np.maximum(self._sampler.items.rows.sizes, 1)
        for mood, terms in zip(self._sampler.moods, self._moods.values(), strict=True):
            if mood.calendar.axis == Axis.ITEM:
                items += np.bincount(rows.numbers, terms[mood.slots], len(items)) / item_sizes
            else:
                users += _row_means(rows, terms[mood.slots])
        return [users, items]

    def _variances(self) -> Factors:
        """var(pq) = var(p)·E[q²] + E[p]²·var(q), summed over the factors, plus the biases'."""
        user_variances, item_variances, user_squares, item_squares = self._moments.values()
        rank = self._rank
        users = np.hstack([user_squares[:, :rank], user_variances])
        items = np.hstack(
            [item_variances[:, :rank], item_squares[:, :rank], item_variances[:, rank:]]
        )
        units = Units(0.0, self._units.deviation**2)
        return Factors(units, Side.of(users, 2 * rank), Side.of(items, 2 * rank))


def _row_means(rows: Rows, values: Floats) -> Floats:
    totals = np.append(0, np.cumsum(values, dtype=np.float64))[rows.starts]
    return np.diff(totals) / np.maximum(rows.sizes, 1)
