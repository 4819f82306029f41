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
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import parallel
from ptree.runtime.vectors import Vector, Width, blank, read_row, total, width_of, write
from ptree.store.pairs import Cells
from ptree.store.rows import Rows, row


class Layout(NamedTuple):
    """As tuples, whose lengths the compiler knows: loops over levels are too short to guess at."""

    width: Width
    levels: tuple[float, ...]


class Machine(NamedTuple):
    weights: Floats  # a padded matrix; item i's rows start at i·(L + 1)
    level_biases: Floats  # a row for each item
    hidden_biases: Floats  # a padded matrix of one row
    units: int
    levels: Floats  # the rating that each stands for

    @property
    def layout(self) -> Layout:
        return Layout(width_of(self.weights), tuple(self.levels.tolist()))

    def hidden(self, users: Rows) -> Floats:
        """The chance that each unit is on, less ½. A row's codes are levels, or L if hidden."""
        hidden = blank(users.height, self.units)
        parallel(
            lambda run: _hidden(self, users.part(run), hidden[run], self.layout.width),
            users.tasks(),
        )
        return hidden

    def score(self, hidden: Floats, cells: Cells) -> Floats:
        """The expected rating, given the users' hidden units."""

        def fill(part: Cells, scores: Floats) -> None:
            chances = np.empty(len(self.levels), np.float32)
            _score(self, hidden, (part.users, part.items), chances, scores, self.layout)

        return scores_of(cells, fill)


@inline
def first_row(machine: Machine, item: int) -> int:
    return int(np.int64(item) * (len(machine.levels) + 1))


@inline
def gathered_inputs(machine: Machine, items: Ints, codes: Ints, width: Width) -> Vector:
    """What a user's ratings send to the hidden units."""
    inputs = read_row(machine.hidden_biases, 0, width)
    for place in range(len(items)):
        inputs += read_row(machine.weights, first_row(machine, items[place]) + codes[place], width)
    return inputs


@inline
def activate(inputs: Floats, units: int) -> None:
    """The logistic function, less ½. Centred units keep the weights out of the biases' job."""
    for unit in range(units):
        inputs[unit] = np.float32(1) / (np.float32(1) + math.exp(-inputs[unit])) - np.float32(0.5)


@inline
def expected_rating(
    machine: Machine, hidden: Vector, item: int, chances: Floats, layout: Layout
) -> float:
    """Leaves the chance of each level in `chances`."""
    width, levels = layout
    first, highest = first_row(machine, item), np.float32(-np.inf)
    for level in range(len(levels)):
        support = total(hidden * read_row(machine.weights, first + level, width))
        chances[level] = machine.level_biases[item, level] + support
        highest = max(highest, chances[level])
    summed, expected = np.float32(0), 0.0
    for level in range(len(levels)):
        chances[level] = math.exp(chances[level] - highest)
        summed += chances[level]
    for level in range(len(levels)):
        chances[level] *= np.float32(1) / summed
        expected += chances[level] * (levels[level] - levels[0])
    return float(levels[0] + expected)


@kernel
def _hidden(machine: Machine, users: Rows, hidden: Floats, width: Width) -> None:
    for user in range(len(hidden)):
        items, codes = row(users, user)
        write(hidden, user, 0, gathered_inputs(machine, items, codes, width))
        activate(hidden[user], machine.units)


@kernel
def _score(
    machine: Machine,
    hidden: Floats,
    cells: tuple[Ints, Ints],
    chances: Floats,
    scores: Floats,
    layout: Layout,
) -> None:
    users, items = cells
    for cell in range(len(scores)):
        units = read_row(hidden, users[cell], layout.width)
        scores[cell] = expected_rating(machine, units, items[cell], chances, layout)
