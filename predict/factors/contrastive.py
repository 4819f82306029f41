"""One step of contrastive divergence on a batch of users.

Users are independent given the weights, and items' gradients are independent given the users. So
threads share out first the one and then the other, and no sum depends on how many there are.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.factors.levels import Priors
from ptree.predict.factors.machine import (
    Layout,
    Machine,
    activate,
    expected_rating,
    first_row,
    gathered_inputs,
)
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import parallel, weighted_chunks
from ptree.runtime.vectors import Vector, add_to_row, blank, read_row, write, zeros
from ptree.store.rows import Rows, row

_ENTRIES_A_TASK = 1 << 12


class Batch(NamedTuple):
    users: Rows  # the codes are levels
    items: Ints  # those that occur
    item_starts: Ints  # their runs of the next two
    raters: Ints
    entries: Ints  # positions in `users`

    @classmethod
    def of(cls, users: Rows, width: int) -> "Batch":
        places = np.arange(len(users.codes), dtype=np.uint32)
        starts, raters, entries = users.transpose(width, places)
        items = np.flatnonzero(np.diff(starts))
        return cls(users, items, np.append(starts[items], starts[-1]), raters, entries)


class Phases(NamedTuple):
    """A batch's hidden units given the data, and again given the data's reconstruction."""

    given: Floats
    sampled: Floats
    chances: Floats  # of each entry's levels, given the sampled units
    dreamt: Floats


class Step(NamedTuple):
    velocities: Floats  # of the weights
    rates: Floats  # by item
    penalties: Floats  # by item, for each of its ratings
    priors: Priors
    momentum: np.float32


def phases_of(machine: Machine, batch: Batch, uniforms: Floats) -> tuple[Phases, float]:
    """Also returns the reconstruction's squared error."""
    given, sampled, dreamt = (blank(batch.users.height, machine.units) for _ in range(3))
    sampled[:, : machine.units] = uniforms
    chances = np.zeros((len(batch.entries), len(machine.levels) + 1), np.float32)
    phases, runs = Phases(given, sampled, chances, dreamt), _tasks(batch.users.starts)
    squares = parallel(
        lambda run: _dream(machine, batch.users, (run.start, run.stop), phases, machine.layout),
        runs,
    )
    return phases, sum(squares)


def update_items(machine: Machine, batch: Batch, phases: Phases, step: Step) -> None:
    def update(run: slice) -> None:
        gradient = blank(len(machine.levels) + 1, machine.units), machine.layout
        _update(machine, batch, phases, step, (run.start, run.stop), gradient)

    parallel(update, _tasks(batch.item_starts))


def _tasks(starts: Ints) -> list[slice]:
    return weighted_chunks(starts, _ENTRIES_A_TASK)


@kernel
def _dream(
    machine: Machine, users: Rows, run: tuple[int, int], phases: Phases, layout: Layout
) -> float:
    given, sampled, _, dreamt = phases
    squares, width, hidden_code = 0.0, layout.width, len(layout.levels)
    for user in range(*run):
        (items, codes), chances = row(users, user), phases.chances[users.starts[user] :]
        write(given, user, 0, gathered_inputs(machine, items, codes, width))
        activate(given[user], machine.units)
        for unit in range(machine.units):
            sampled[user, unit] = (sampled[user, unit] < given[user, unit] + 0.5) - 0.5
        units, inputs = read_row(sampled, user, width), read_row(machine.hidden_biases, 0, width)
        for place in range(len(items)):
            item, own = items[place], chances[place]
            if codes[place] == hidden_code:
                own[hidden_code] = 1  # a hidden rating is a condition, and is not reconstructed
            else:
                expected = expected_rating(machine, units, item, own, layout)
                squares += (expected - machine.levels[codes[place]]) ** 2
            inputs += _mixed(machine.weights[first_row(machine, item) :], own, layout)
        write(dreamt, user, 0, inputs)
        activate(dreamt[user], machine.units)
    return squares


@inline
def _mixed(rows: Floats, shares: Floats, layout: Layout) -> Vector:
    """Σ share · row over an item's L + 1 rows."""
    mixed = zeros(layout.width)
    for place in range(len(layout.levels) + 1):
        mixed += shares[place] * read_row(rows, place, layout.width)
    return mixed


@kernel
def _update(
    machine: Machine,
    batch: Batch,
    phases: Phases,
    step: Step,
    run: tuple[int, int],
    scratch: tuple[Floats, Layout],
) -> None:
    """The gradient is ⟨v·h⟩ under the data, less the same under the reconstruction."""
    gradient, layout = scratch
    width, states = layout.width, len(layout.levels) + 1
    for place in range(*run):
        item, first, stop = (
            batch.items[place],
            batch.item_starts[place],
            batch.item_starts[place + 1],
        )
        for level in range(states):
            write(gradient, level, 0, zeros(width))
        for at in range(first, stop):
            entry, user = batch.entries[at], batch.raters[at]
            code, chances = batch.users.codes[entry], phases.chances[entry]
            dreamt = read_row(phases.dreamt, user, width)
            for level in range(states):
                add_to_row(gradient, level, -chances[level] * dreamt, width)
            add_to_row(gradient, code, read_row(phases.given, user, width), width)
            _move_biases(machine.level_biases[item], step, item, code, chances, layout)
        _move_weights(machine, step, item, stop - first, gradient, layout)


@inline
def _move_biases(
    biases: Floats, step: Step, item: int, code: int, chances: Floats, layout: Layout
) -> None:
    rate, penalty, usual = step.rates[item], step.penalties[item], step.priors.level_biases[item]
    for level in range(len(layout.levels)):
        surprise = np.float32(level == code) - chances[level]
        biases[level] += rate * (surprise - penalty * (biases[level] - usual[level]))


@inline
def _move_weights(
    machine: Machine, step: Step, item: int, raters: int, gradient: Floats, layout: Layout
) -> None:
    covariances, tilts, shared, _ = step.priors
    penalty, width = step.penalties[item] * np.float32(raters), layout.width
    for level in range(len(layout.levels) + 1):
        place = first_row(machine, item) + level
        weights = read_row(machine.weights, place, width)
        push = _mixed(gradient, covariances[item, level], layout)
        push += penalty * (tilts[item, level] * read_row(shared, 0, width) - weights)
        velocity = step.momentum * read_row(step.velocities, place, width) + step.rates[item] * push
        write(step.velocities, place, 0, velocity)
        write(machine.weights, place, 0, weights + velocity)
