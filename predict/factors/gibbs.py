"""The Gibbs sampler: each part of the model in turn, drawn given the others."""

from collections.abc import Iterable

import numpy as np

from ptree.arrays import Floats
from ptree.predict.factors.calendars import Calendar
from ptree.predict.factors.moods import Mood, Residuals
from ptree.predict.factors.populations import Population
from ptree.predict.factors.sampling import draw_precision
from ptree.predict.factors.terms import Units
from ptree.runtime.jit import kernel
from ptree.runtime.threads import parallel, weighted_chunks
from ptree.runtime.vectors import dot
from ptree.store.rows import Axis, Rows
from ptree.store.store import Store

# How many ratings it takes to show that a user, or an item, is noisier than the rest.
_USER_NOISE_PRIOR = 10.0
_ITEM_NOISE_PRIOR = 50.0
_FIRST_NOISE_PRECISION = 1.5
_HIGHEST_NOISE_PRECISION = 1e3  # beyond it, float32 would lose the prior beside the ratings
_ENTRIES_A_TASK = 1 << 16


class Sampler:
    """Ratings have noise of precision τ·weight_u·weight_i."""

    def __init__(
        self, store: Store, chosen: Rows, calendars: Iterable[Calendar], factors: int, seed: int
    ) -> None:
        """`chosen` is N(u) for each user."""
        self.rows, self.random = store.rows(Axis.USER), np.random.default_rng(seed)
        by_item = store.rows(Axis.ITEM)
        choosers = by_item if chosen is self.rows else chosen.transposed(by_item.height)
        self.users = Population(self.rows, choosers, factors, self.random)
        self.items = Population(by_item, chosen, factors, self.random)
        self.moods = [Mood(store, calendar) for calendar in calendars]
        self.noise_precision = _FIRST_NOISE_PRECISION
        self.squared_error = 0.0
        targets = Units.of(store).standard(store.values)[self.rows.codes]
        self.residuals = Residuals(targets, np.empty_like(targets), np.empty_like(targets))
        entries = np.arange(len(store), dtype=np.uint32)
        self._item_order = self.rows.transpose(by_item.height, entries)[2]
        runs = weighted_chunks(self.rows.starts, _ENTRIES_A_TASK)
        self._runs = list(zip(runs, self.random.spawn(len(runs)), strict=True))
        self._own_moods = [mood for mood in self.moods if mood.calendar.axis == Axis.USER]

    def sweep(self) -> None:
        self.users.draw_terms(self.items, self._user_targets, self.noise_precision)
        self.items.draw_terms(self.users, self._item_targets, self.noise_precision)
        sums = np.sum(parallel(lambda piece: self._draw_own_moods(*piece), self._runs), axis=0)
        for mood, own_sums in zip(self._own_moods, sums, strict=True):
            mood.fit_precision(*own_sums.tolist())
        draws = [self._draw_shared, *self.users.prior_draws(), *self.items.prior_draws()]
        parallel(lambda draw: draw(), draws)

    def _user_targets(self, users: slice) -> Floats:
        return self.residuals.targets[self.rows.entries(users)]

    def _item_targets(self, items: slice) -> Floats:
        return self.residuals.targets.take(self._item_order[self.items.rows.entries(items)])

    def _draw_own_moods(
        self, users: slice, random: np.random.Generator
    ) -> list[tuple[float, float]]:
        entries, factors = self.rows.entries(users), self.users.factors
        # With a 1 in place of the user's bias, the dot product takes in the item's.
        terms = self.users.terms[users].copy()
        biases, terms[:, factors] = terms[:, factors].copy(), 1
        own = terms, biases, self.noise_precision * self.users.weights[users]
        items = self.items.terms, self.items.weights
        _find_errors(self.rows.part(users), own, items, self.residuals.part(entries))
        return [
            mood.draw(self.residuals, entries, mood.calendar.periods.entries(users), random)
            for mood in self._own_moods
        ]

    def _draw_shared(self) -> None:
        """The terms that reach across users, and then the noise."""
        everything = slice(0, None)
        for mood in self.moods:
            if mood not in self._own_moods:
                mood.fit_precision(*mood.draw(self.residuals, everything, everything, self.random))
        self._draw_noise()

    def _draw_noise(self) -> None:
        """A weight is χ²(prior + n) / (prior + its ratings' squared errors, standardised)."""
        users, items, precision = self.users, self.items, self.noise_precision
        errors, item_squares = self.residuals.errors, np.zeros(len(items.weights))
        users.weights[:] = self.random.chisquare(_USER_NOISE_PRIOR + users.rows.sizes)
        weights = users.weights, precision * items.weights
        self.squared_error = _weigh_users(self.rows, errors, weights, item_squares) / len(errors)
        items.weights[:] = self.random.chisquare(_ITEM_NOISE_PRIOR + items.rows.sizes)
        items.weights /= _ITEM_NOISE_PRIOR + precision * item_squares
        drawn = draw_precision(self.random, len(errors), (items.weights * item_squares).sum())
        self.noise_precision = min(float(drawn), _HIGHEST_NOISE_PRECISION)


@kernel
def _find_errors(
    rows: Rows, users: tuple[Floats, Floats, Floats], items: tuple[Floats, Floats], out: Residuals
) -> None:
    (user_terms, biases, user_weights), (item_terms, item_weights) = users, items
    for user in range(len(biases)):
        bias, weight = biases[user], user_weights[user]
        for entry in range(np.uint64(rows.starts[user]), np.uint64(rows.starts[user + 1])):
            item = rows.numbers[entry]
            out.errors[entry] = out.targets[entry] - bias - dot(user_terms, user, item_terms, item)
            out.precisions[entry] = weight * item_weights[item]


@kernel
def _weigh_users(
    rows: Rows, errors: Floats, weights: tuple[Floats, Floats], item_squares: Floats
) -> float:
    """Turn the users' χ² draws into weights, and sum the items' squares under them."""
    (user_weights, item_weights), squares = weights, 0.0
    for user in range(len(user_weights)):
        entries = slice(rows.starts[user], rows.starts[user + 1])
        items, own, weighted = rows.numbers[entries], errors[entries], _USER_NOISE_PRIOR
        for place in range(len(items)):
            weighted += item_weights[items[place]] * own[place] ** 2
            squares += own[place] ** 2
        weight = user_weights[user] = user_weights[user] / weighted
        for place in range(len(items)):
            item_squares[items[place]] += weight * own[place] ** 2
    return squares
