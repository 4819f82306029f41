"""Stochastic gradient descent on μ + b_u + b_i + q_i·p_u.

The loss is half of Σe² + Σ λ(n + 25)(|p_u − anchor_u|² + |q_i|²) + 5Σb². A member's penalty is
spread evenly over its n ratings. The anchors are 0 unless implicit terms move them.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.factors.penalties import BIAS_PENALTY, vector_penalties
from ptree.predict.factors.strata import Block
from ptree.predict.factors.terms import Factors
from ptree.predict.factors.vectors import LANES, dot, read, write, zeros
from ptree.runtime.jit import inline, kernel
from ptree.runtime.words import prefetch
from ptree.store.rows import Rows

# A user's ratings share one step, since steps one by one would each wait for the last.
BATCH = 12

_USERS_AHEAD = 3
_ONE = np.float32(1)


class Shares(NamedTuple):
    """The part of each member's penalties that one of its ratings bears."""

    vectors: Floats
    biases: Floats

    @classmethod
    def of(cls, regularisation: float, sizes: Ints) -> "Shares":
        ratings = np.maximum(sizes, 1).astype(np.float32)
        return cls(vector_penalties(regularisation, sizes) / ratings, BIAS_PENALTY / ratings)


class Loss(NamedTuple):
    rows: Rows  # by user
    values: Floats  # the standard score of each code
    anchors: Floats  # a row for each user, or one for all
    users: Shares
    items: Shares


class Rates(NamedTuple):
    vectors: np.float32
    biases: np.float32


def descend(factors: Factors, loss: Loss, rates: Rates, block: Block) -> float:
    """Step through a block. Returns the sum of the squared errors met."""
    return _descend(factors, loss, rates, block, np.empty((2, BATCH), np.float32))


@kernel
def _descend(factors: Factors, loss: Loss, rates: Rates, block: Block, scratch: Floats) -> float:
    squares, last = 0.0, len(block.starts) - 1
    for place in range(last + 1):
        coming = block.starts[min(place + _USERS_AHEAD, last)]
        prefetch(loss.rows.numbers, coming)
        prefetch(loss.rows.numbers, coming + 16)
        prefetch(loss.rows.codes, coming)
        user = np.uint64(block.first_user + place)
        first, stop = np.uint64(block.starts[place]), np.uint64(block.stops[place])
        while first < stop:
            batch = first, min(first + np.uint64(BATCH), stop)
            squares += _step_biases(factors, loss, rates, user, batch, scratch)
            _step_vectors(factors, loss, rates.vectors, user, batch, scratch)
            first = batch[1]
    return squares


@inline
def _step_biases(
    factors: Factors, loss: Loss, rates: Rates, user: int, batch: tuple[int, int], scratch: Floats
) -> float:
    """Leaves for each rating its error times the rate, and the share of q_i that is kept."""
    _, users, items = factors
    bias, errors, squares = users.biases[user], np.float32(0), np.float32(0)
    for entry in range(*batch):
        item = loss.rows.numbers[entry]
        item_bias = items.biases[item]
        error = loss.values[loss.rows.codes[entry]] - bias - item_bias
        error -= dot(users.vectors, user, items.vectors, item)
        items.biases[item] += rates.biases * (error - loss.items.biases[item] * item_bias)
        scratch[0, entry - batch[0]] = rates.vectors * error
        scratch[1, entry - batch[0]] = _ONE - rates.vectors * loss.items.vectors[item]
        errors += error
        squares += error * error
    size = np.float32(batch[1] - batch[0])
    users.biases[user] += rates.biases * (errors - size * loss.users.biases[user] * bias)
    return float(squares)


@inline
def _step_vectors(
    factors: Factors, loss: Loss, rate: float, user: int, batch: tuple[int, int], scratch: Floats
) -> None:
    _, users, items = factors
    anchor = min(np.int64(user), len(loss.anchors) - 1)
    pull = rate * np.float32(batch[1] - batch[0]) * loss.users.vectors[user]
    for column in range(0, users.vectors.shape[1], LANES):
        taste, step = read(users.vectors, user, column), zeros()
        for entry in range(*batch):
            item = loss.rows.numbers[entry]
            error, kept = scratch[0, entry - batch[0]], scratch[1, entry - batch[0]]
            traits = read(items.vectors, item, column)
            step += error * traits
            write(items.vectors, item, column, kept * traits + error * taste)
        own = taste - read(loss.anchors, anchor, column)
        write(users.vectors, user, column, taste + step - pull * own)
