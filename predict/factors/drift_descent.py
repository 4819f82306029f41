"""Stochastic gradient descent on timeSVD++, a rating at a time.

The loss is that of `descent`, plus half of each time term's square times its kind's penalty.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.factors.descent import Loss, Rates, look_ahead
from ptree.predict.factors.drift import Moment, TimeTerms, item_bias_at, standard_score, taste_at
from ptree.predict.factors.strata import Block
from ptree.predict.factors.terms import Factors
from ptree.predict.factors.vectors import LANES, prefetch_row, read, write
from ptree.runtime.jit import inline, kernel

_ONE = np.float32(1)


class Kinds(NamedTuple):
    """A float32 for each kind of time term."""

    slope: float
    day_bias: float
    bin_bias: float
    scale: float
    day_scale: float
    frequency_bias: float
    slope_vector: float
    day_vector: float


class TimeLoss(NamedTuple):
    days: Ints  # the slot of each entry
    bins: Ints
    deviations: Floats  # by user-day
    # One over the ratings that each term has, among which its penalty is spread.
    user_shares: Floats
    day_shares: Floats
    bin_shares: Floats
    frequency_shares: Floats
    penalties: Kinds


class Problem(NamedTuple):
    steady: Factors
    terms: TimeTerms
    loss: Loss
    time: TimeLoss
    rates: Rates
    time_rates: Kinds  # 0 where the variant lacks a kind


@kernel
def descend_in_time(problem: Problem, block: Block) -> float:
    """Step through a block. Returns the sum of the squared errors met."""
    steady, terms, loss, time, _, _ = problem
    squares = 0.0
    for place in range(len(block.starts)):
        user = np.uint64(block.first_user + place)
        look_ahead(steady, loss, block, place)
        _fetch_days(terms.day_vectors, time.days, block, min(place + 1, len(block.starts) - 1))
        for entry in range(np.uint64(block.starts[place]), np.uint64(block.stops[place])):
            day = time.days[entry]
            at = Moment(user, loss.rows.numbers[entry], day, time.bins[entry], time.deviations[day])
            error = loss.values[loss.rows.codes[entry]] - standard_score(steady, terms, at)
            _step_biases(problem, at, error)
            _step_vectors(problem, at, error)
            squares += error * error
    return squares


@inline
def _fetch_days(day_vectors: Floats, days: Ints, block: Block, place: int) -> None:
    """The vectors of the next user's days lie far beyond any cache."""
    if len(day_vectors):
        for entry in range(block.starts[place], block.stops[place]):
            prefetch_row(day_vectors, days[entry])


@inline
def _nudge(terms: Floats, at: int, rate: float, pull: float, penalty: float) -> None:
    """Dividing, and not subtracting, lets no penalty overshoot 0, however few ratings bear it."""
    terms[at] = (terms[at] + rate * pull) / (_ONE + rate * penalty)


@inline
def _step_biases(problem: Problem, at: Moment, error: float) -> None:
    steady, terms, loss, time, (_, rate), rates = problem
    (user, item, day, bin, deviation), penalties = at, time.penalties
    item_bias, scale = item_bias_at(steady, terms, at)
    _nudge(steady.users.biases, user, rate, error, loss.users.biases[user])
    _nudge(steady.items.biases, item, rate, error * scale, loss.items.biases[item])
    share = time.user_shares[user]
    _nudge(terms.slopes, user, rates.slope, error * deviation, penalties.slope * share)
    _nudge(terms.scales, user, rates.scale, error * item_bias, penalties.scale * share)
    share = time.day_shares[day]
    _nudge(terms.day_biases, day, rates.day_bias, error, penalties.day_bias * share)
    _nudge(terms.day_scales, day, rates.day_scale, error * item_bias, penalties.day_scale * share)
    share = time.bin_shares[bin]
    _nudge(terms.bin_biases, bin, rates.bin_bias, error * scale, penalties.bin_bias * share)
    frequency = terms.frequencies[day]
    penalty = penalties.frequency_bias * time.frequency_shares[item, frequency]
    _nudge(terms.frequency_biases[item], frequency, rates.frequency_bias, error, penalty)


@inline
def _step_vectors(problem: Problem, at: Moment, error: float) -> None:
    steady, terms, loss, time, (rate, _), rates = problem
    user, item, day, _, deviation = at
    users, items = steady.users.vectors, steady.items.vectors
    slope_penalty = time.penalties.slope_vector * time.user_shares[user]
    slope_kept = _ONE / (_ONE + rates.slope_vector * slope_penalty)
    day_kept = _ONE / (_ONE + rates.day_vector * time.penalties.day_vector * time.day_shares[day])
    for column in range(0, users.shape[1], LANES):
        taste, traits = taste_at(steady, terms, at, column), read(items, item, column)
        write(
            items, item, column, traits + rate * (error * taste - loss.items.vectors[item] * traits)
        )
        pull, usual = error * traits, read(users, user, column)
        own = usual - read(loss.anchors, user, column)
        write(users, user, column, usual + rate * (pull - loss.users.vectors[user] * own))
        if len(terms.slope_vectors):
            moved = read(terms.slope_vectors, user, column) + rates.slope_vector * deviation * pull
            write(terms.slope_vectors, user, column, slope_kept * moved)
        if len(terms.day_vectors):
            moved = read(terms.day_vectors, day, column) + rates.day_vector * pull
            write(terms.day_vectors, day, column, day_kept * moved)
