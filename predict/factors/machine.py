"""A conditional restricted Boltzmann machine: its weights, and a pass each way through them.

An item has a softmax unit with a state for each of L levels, and L + 1 rows of weights to the
hidden units. Row L is the conditional term d_i, which is all that a hidden rating sends. Row l is
w_il + d_i: a softmax ignores what its states share, so one row serves in both directions.
"""

import math
from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.factors.terms import scores_of
from ptree.predict.factors.vectors import LANES, blank, dot, read, write
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import parallel
from ptree.store.pairs import Cells
from ptree.store.rows import Rows, row


class Machine(NamedTuple):
    weights: Floats  # a padded matrix; item i's rows start at i·(L + 1)
    level_biases: Floats  # a row for each item
    hidden_biases: Floats  # a padded matrix of one row
    units: int
    levels: Floats  # the rating that each stands for

    def hidden(self, users: Rows) -> Floats:
        """The chance that each unit is on, less ½. A row's codes are levels, or L if hidden."""
        hidden = blank(users.height, self.units)
        parallel(lambda run: _hidden(self, users.part(run), hidden[run]), users.tasks())
        return hidden

    def score(self, hidden: Floats, cells: Cells) -> Floats:
        """The expected rating, given the users' hidden units."""

        def fill(part: Cells, scores: Floats) -> None:
            chances = np.empty(len(self.levels), np.float32)
            _score(self, hidden, (part.users, part.items), chances, scores)

        return scores_of(cells, fill)


@inline
def first_row(machine: Machine, item: int) -> int:
    return int(np.int64(item) * (len(machine.levels) + 1))


@inline
def gather_inputs(machine: Machine, items: Ints, codes: Ints, inputs: Floats, user: int) -> None:
    """What a user's ratings send to the hidden units."""
    weights = machine.weights
    for column in range(0, weights.shape[1], LANES):
        sums = read(machine.hidden_biases, 0, column)
        for place in range(len(items)):
            sums += read(weights, first_row(machine, items[place]) + codes[place], column)
        write(inputs, user, column, sums)


@inline
def activate(inputs: Floats, units: int) -> None:
    """The logistic function, less ½. Centred units keep the weights out of the biases' job."""
    for unit in range(units):
        inputs[unit] = np.float32(1) / (np.float32(1) + math.exp(-inputs[unit])) - np.float32(0.5)


@inline
def expected_rating(
    machine: Machine, hidden: Floats, user: int, item: int, chances: Floats
) -> float:
    """Leaves the chance of each level in `chances`."""
    first, highest = first_row(machine, item), np.float32(-np.inf)
    for level in range(len(chances)):
        support = dot(hidden, user, machine.weights, first + level)
        chances[level] = machine.level_biases[item, level] + support
        highest = max(highest, chances[level])
    summed, expected = np.float32(0), 0.0
    for level in range(len(chances)):
        chances[level] = math.exp(chances[level] - highest)
        summed += chances[level]
    for level in range(len(chances)):
        chances[level] *= np.float32(1) / summed
        expected += chances[level] * (machine.levels[level] - machine.levels[0])
    return float(machine.levels[0] + expected)


@kernel
def _hidden(machine: Machine, users: Rows, hidden: Floats) -> None:
    for user in range(len(hidden)):
        items, codes = row(users, user)
        gather_inputs(machine, items, codes, hidden, user)
        activate(hidden[user], machine.units)


@kernel
def _score(
    machine: Machine, hidden: Floats, cells: tuple[Ints, Ints], chances: Floats, scores: Floats
) -> None:
    users, items = cells
    for cell in range(len(scores)):
        scores[cell] = expected_rating(machine, hidden, users[cell], items[cell], chances)
