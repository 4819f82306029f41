"""Stochastic gradient descent on μ + b_u + b_i + q_i·p_u.

The loss is half of Σe² + Σ λ(n + 25)(|p_u − anchor_u|² + |q_i|²) + κΣb². A member's penalty is
spread evenly over its n ratings. The anchors are 0 unless implicit terms move them.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.factors.penalties import vector_penalties
from ptree.predict.factors.strata import Block
from ptree.predict.factors.terms import Factors
from ptree.runtime.jit import inline, kernel
from ptree.runtime.vectors import (
    Index,
    Width,
    prefetch_row,
    read_row,
    total,
    width_of,
    write,
)
from ptree.runtime.words import prefetch
from ptree.store.rows import Rows

# A user's ratings share one step, since steps one by one would each wait for the last.
BATCH = 32

_USERS_AHEAD = 4
_ONE = np.float32(1)


class Shares(NamedTuple):
    """The part of each member's penalties that one of its ratings bears."""

    vectors: Floats
    biases: Floats

    @classmethod
    def of(cls, regularisation: float, shrinkage: float, sizes: Ints) -> "Shares":
        ratings = np.maximum(sizes, 1).astype(np.float32)
        return cls(vector_penalties(regularisation, sizes) / ratings, shrinkage / ratings)


class Loss(NamedTuple):
    rows: Rows  # by user
    values: Floats  # the standard score of each code
    anchors: Floats  # a row for each user, or one for all
    users: Shares
    items: Shares


class Rates(NamedTuple):
    vectors: np.float32
    biases: np.float32


class Scratch(NamedTuple):
    products: Floats  # q_i·p_u for each rating of a batch
    width: Width


def descend(factors: Factors, loss: Loss, rates: Rates, block: Block) -> float:
    """Step through a block. Returns the sum of the squared errors met."""
    scratch = Scratch(np.empty(BATCH, np.float32), width_of(loss.anchors))
    return _descend(factors, loss, rates, block, scratch)


@inline
def look_ahead(factors: Factors, loss: Loss, block: Block, place: int, width: Width) -> None:
    """A visit to a user is too short for the processor to see by itself what comes next."""
    place = min(place + _USERS_AHEAD, len(block.starts) - 1)
    user, entry = block.first_user + place, block.starts[place]
    for ahead in (0, 16, 32):
        prefetch(loss.rows.numbers, entry + ahead)
        prefetch(loss.rows.codes, entry + ahead)
    prefetch_row(factors.users.vectors, user, width)
    prefetch_row(loss.anchors, min(user, len(loss.anchors) - 1), width)


@kernel
def _descend(factors: Factors, loss: Loss, rates: Rates, block: Block, scratch: Scratch) -> float:
    squares = 0.0
    for place in range(len(block.starts)):
        look_ahead(factors, loss, block, place, scratch.width)
        user = np.uint64(block.first_user + place)
        first, stop = np.uint64(block.starts[place]), np.uint64(block.stops[place])
        while first < stop:
            batch = slice(first, min(first + np.uint64(BATCH), stop))
            ratings = loss.rows.numbers[batch], loss.rows.codes[batch]
            squares += _step(factors, loss, rates, user, ratings, scratch)
            first += np.uint64(BATCH)
    return squares


@inline
def _step(
    factors: Factors,
    loss: Loss,
    rates: Rates,
    user: Index,
    batch: tuple[Ints, Ints],
    scratch: Scratch,
) -> float:
    (_, users, items), (numbers, codes), (products, width) = factors, batch, scratch
    taste, bias = read_row(users.vectors, user, width), users.biases[user]
    for place in range(len(numbers)):
        products[place] = total(taste * read_row(items.vectors, numbers[place], width))
    size, errors, squares = np.float32(len(numbers)), np.float32(0), np.float32(0)
    own = taste - read_row(loss.anchors, min(np.int64(user), len(loss.anchors) - 1), width)
    moved = taste - rates.vectors * size * loss.users.vectors[user] * own
    for place in range(len(numbers)):
        item = numbers[place]
        traits, item_bias = read_row(items.vectors, item, width), items.biases[item]
        error = loss.values[codes[place]] - bias - item_bias - products[place]
        pull, kept = rates.vectors * error, _ONE - rates.vectors * loss.items.vectors[item]
        write(items.vectors, item, 0, pull * taste + kept * traits)
        items.biases[item] = item_bias + rates.biases * (
            error - loss.items.biases[item] * item_bias
        )
        moved += pull * traits
        errors += error
        squares += error * error
    write(users.vectors, user, 0, moved)
    users.biases[user] = bias + rates.biases * (errors - size * loss.users.biases[user] * bias)
    return float(squares)
