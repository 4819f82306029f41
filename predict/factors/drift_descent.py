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
from ptree.runtime.jit import inline, kernel
from ptree.runtime.vectors import Single, Vector, Width, prefetch_row, read_row, write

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
    width: Width


@kernel
def descend_in_time(problem: Problem, block: Block) -> float:
    """Step through a block. Returns the sum of the squared errors met."""
    steady, terms, loss, time, _, _, width = problem
    squares = 0.0
    for place in range(len(block.starts)):
        user = np.uint64(block.first_user + place)
        look_ahead(steady, loss, block, place, width)
        _fetch_days(problem, block, place + 1)
        for entry in range(np.uint64(block.starts[place]), np.uint64(block.stops[place])):
            day = time.days[entry]
            at = Moment(user, loss.rows.numbers[entry], day, time.bins[entry], time.deviations[day])
            error = loss.values[loss.rows.codes[entry]] - standard_score(steady, terms, at, width)
            _step_biases(problem, at, error)
            _step_vectors(problem, at, error)
            squares += error * error
    return squares


@inline
def _fetch_days(problem: Problem, block: Block, place: int) -> None:
    """The vectors of the next user's days lie far beyond any cache."""
    if len(problem.terms.day_vectors) and place < len(block.starts):
        for entry in range(block.starts[place], block.stops[place]):
            prefetch_row(problem.terms.day_vectors, problem.time.days[entry], problem.width)


@inline
def _nudge(terms: Floats, at: int, rate: Single, pull: float, penalty: Single) -> None:
    """Dividing, and not subtracting, lets no penalty overshoot 0, however few ratings bear it."""
    terms[at] = (terms[at] + rate * pull) / (_ONE + rate * penalty)


@inline
def _nudge_row(
    terms: Floats, at: int, rate: float, pull: Vector, penalty: Single, width: Width
) -> None:
    write(terms, at, 0, _ONE / (_ONE + rate * penalty) * (read_row(terms, at, width) + rate * pull))


@inline
def _step_biases(problem: Problem, at: Moment, error: float) -> None:
    steady, terms, loss, time, (_, rate), rates, _ = problem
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
    steady, terms, loss, time, (rate, _), rates, width = problem
    (user, item, day, _, deviation), (_, users, items) = at, steady
    taste, traits = taste_at(steady, terms, at, width), read_row(items.vectors, item, width)
    write(
        items.vectors, item, 0, traits + rate * (error * taste - loss.items.vectors[item] * traits)
    )
    pull, usual = error * traits, read_row(users.vectors, user, width)
    own = usual - read_row(loss.anchors, user, width)
    write(users.vectors, user, 0, usual + rate * (pull - loss.users.vectors[user] * own))
    if len(terms.slope_vectors):
        penalty = time.penalties.slope_vector * time.user_shares[user]
        _nudge_row(terms.slope_vectors, user, rates.slope_vector, deviation * pull, penalty, width)
    if len(terms.day_vectors):
        penalty = time.penalties.day_vector * time.day_shares[day]
        _nudge_row(terms.day_vectors, day, rates.day_vector, pull, penalty, width)
