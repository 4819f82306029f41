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
from ptree.predict.models.biases import SHRINKAGE
from ptree.runtime.vectors import matrix_of
from ptree.store.rows import Axis, Rows

_PANEL = 16


class UserPrior(NamedTuple):
    """What one snapshot expects of a new user's factors and bias."""

    implicit: Floats  # y_j of each item
    means: Floats
    typical: Floats  # the mean of all users' terms
    penalties: Floats


class Posterior(NamedTuple):
    factors: Factors  # for a cell without a date: each bias includes its mean time terms
    moods: list[PeriodTerms]  # in rating units, as are the next
    usual_moods: list[Floats]  # the mean time terms of each user, and of each item
    doubts: list[Floats]  # a score's posterior variance is its user's entry plus its item's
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
        self._moods, self._weights, self._trials = _Mean(), _Mean(), _Mean()
        self._snapshots: list[list[Floats]] = []
        self._priors: list[UserPrior] = []
        sizes = (side.rows.sizes for side in (sampler.users, sampler.items))
        self._panels = [np.argsort(-size, kind="stable")[:_PANEL] for size in sizes]

    def add_draw(self) -> None:
        sampler, users, items = self._sampler, self._sampler.users, self._sampler.items
        self._terms.add(users.terms, items.terms)
        self._prior.add(
            users.implicit, users.means, users.terms.mean(axis=0), self._newcomer_penalties()
        )
        scores = self._panel_scores()
        self._trials.add(*scores, *map(np.square, scores))
        self._moods.add(*(mood.terms for mood in sampler.moods))
        self._weights.add(sampler.noise_precision * users.weights, items.weights)

    def close_snapshot(self) -> None:
        self._snapshots.append(self._terms.values())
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
            self._doubts(),
            [deviation / np.sqrt(user_weights), 1 / np.sqrt(item_weights)],
            self._priors,
            history,
        )

    def _newcomer_penalties(self) -> Floats:
        """From the spread of all users, since a newcomer's implicit terms explain little of it."""
        sampler = self._sampler
        spreads = np.maximum(sampler.users.terms.var(axis=0), 1 / sampler.users.precisions)
        penalties: Floats = 1 / (sampler.noise_precision * spreads)
        penalties[self._rank] = SHRINKAGE
        return penalties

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

    def _panel_scores(self) -> list[Floats]:
        """Each user's scores for the best-known items, and each item's for the best-known users.

        Terms can trade places without changing a score, so their own variances would say too much.
        """
        sampler = self._sampler
        sides = [Side.of(side.terms, self._rank) for side in (sampler.users, sampler.items)]
        # Up to a constant, this is the mean of each user's time terms.
        sides[Axis.USER].biases[:] -= _row_means(sampler.rows, sampler.residuals.targets)
        scores = []
        for axis in Axis:
            own, panel = (
                sides[axis],
                Side._make(a[self._panels[axis.other]] for a in sides[axis.other]),
            )
            scores.append(Factors(self._units, own, panel).score_items(np.arange(len(own.biases))))
        return scores

    def _doubts(self) -> list[Floats]:
        trials = self._trials.values()
        return [(trials[axis + 2] - trials[axis] ** 2).mean(axis=1).clip(0) for axis in Axis]


def _row_means(rows: Rows, values: Floats) -> Floats:
    sizes, means = rows.sizes, np.zeros(rows.height)
    means[sizes > 0] = np.add.reduceat(values, rows.starts[:-1][sizes > 0]) / sizes[sizes > 0]
    return means
