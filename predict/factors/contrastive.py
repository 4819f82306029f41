"""One step of contrastive divergence on a batch of users.

Users are independent given the weights, and items' gradients are independent given the users. So
threads share out first the one and then the other, and no sum depends on how many there are.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.factors.levels import Priors
from ptree.predict.factors.machine import (
    Machine,
    activate,
    expected_rating,
    first_row,
    gather_inputs,
)
from ptree.predict.factors.vectors import LANES, blank, read, write, zeros
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import parallel, weighted_chunks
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
    squares = parallel(lambda run: _dream(machine, batch.users, run.start, run.stop, phases), runs)
    return phases, sum(squares)


def update_items(machine: Machine, batch: Batch, phases: Phases, step: Step) -> None:
    def update(run: slice) -> None:
        gradient = blank(len(machine.levels) + 1, machine.units)
        _update(machine, batch, phases, step, (run.start, run.stop), gradient)

    parallel(update, _tasks(batch.item_starts))


def _tasks(starts: Ints) -> list[slice]:
    return weighted_chunks(starts, _ENTRIES_A_TASK)


@kernel
def _dream(machine: Machine, users: Rows, first: int, stop: int, phases: Phases) -> float:
    given, sampled, chances, dreamt = phases
    squares = 0.0
    for user in range(first, stop):
        (items, codes), start = row(users, user), users.starts[user]
        gather_inputs(machine, items, codes, given, user)
        activate(given[user], machine.units)
        for unit in range(machine.units):
            sampled[user, unit] = (sampled[user, unit] < given[user, unit] + 0.5) - 0.5
        for place in range(len(items)):
            own = chances[start + place]
            if codes[place] == len(machine.levels):
                own[-1] = 1  # a hidden rating is a condition, and is not reconstructed
            else:
                expected = expected_rating(machine, sampled, user, items[place], own[:-1])
                squares += (expected - machine.levels[codes[place]]) ** 2
        _gather_dream(machine, items, chances[start:], dreamt, user)
        activate(dreamt[user], machine.units)
    return squares


@inline
def _gather_dream(
    machine: Machine, items: Ints, chances: Floats, inputs: Floats, user: int
) -> None:
    """As `gather_inputs`, with each level's weights counted by its chance."""
    weights, levels = machine.weights, len(machine.levels)
    for column in range(0, weights.shape[1], LANES):
        write(inputs, user, column, read(machine.hidden_biases, 0, column))
    for place in range(len(items)):
        first = first_row(machine, items[place])
        for column in range(0, weights.shape[1], LANES):
            sent = zeros()
            for level in range(levels + 1):
                sent += chances[place, level] * read(weights, first + level, column)
            write(inputs, user, column, read(inputs, user, column) + sent)


@kernel
def _update(
    machine: Machine,
    batch: Batch,
    phases: Phases,
    step: Step,
    run: tuple[int, int],
    gradient: Floats,
) -> None:
    for place in range(*run):
        item, first, stop = (
            batch.items[place],
            batch.item_starts[place],
            batch.item_starts[place + 1],
        )
        for at in range(first, stop):
            entry, user = batch.entries[at], batch.raters[at]
            code, chances = batch.users.codes[entry], phases.chances[entry]
            _add_gradient(phases, user, code, chances, gradient)
            _move_biases(machine.level_biases[item], step, item, code, chances)
        _move_weights(
            machine, step, item, step.penalties[item] * np.float32(stop - first), gradient
        )


@inline
def _add_gradient(phases: Phases, user: int, code: int, chances: Floats, gradient: Floats) -> None:
    """⟨v·h⟩ under the data, less the same under the reconstruction."""
    for column in range(0, gradient.shape[1], LANES):
        dreamt = read(phases.dreamt, user, column)
        for level in range(len(chances)):
            write(gradient, level, column, read(gradient, level, column) - chances[level] * dreamt)
        write(
            gradient, code, column, read(gradient, code, column) + read(phases.given, user, column)
        )


@inline
def _move_biases(biases: Floats, step: Step, item: int, code: int, chances: Floats) -> None:
    rate, penalty, usual = step.rates[item], step.penalties[item], step.priors.level_biases[item]
    for level in range(len(biases)):
        surprise = np.float32(level == code) - chances[level]
        biases[level] += rate * (surprise - penalty * (biases[level] - usual[level]))


@inline
def _move_weights(
    machine: Machine, step: Step, item: int, penalty: float, gradient: Floats
) -> None:
    """Leaves the gradient at 0 for the next item."""
    rate, (covariances, tilts, shared, _) = step.rates[item], step.priors
    for column in range(0, gradient.shape[1], LANES):
        for level in range(len(gradient)):
            place = first_row(machine, item) + level
            weights = read(machine.weights, place, column)
            push = penalty * (tilts[item, level] * read(shared, 0, column) - weights)
            for other in range(len(gradient)):
                push += covariances[item, level, other] * read(gradient, other, column)
            velocity = step.momentum * read(step.velocities, place, column) + rate * push
            write(step.velocities, place, column, velocity)
            write(machine.weights, place, column, weights + velocity)
        for level in range(len(gradient)):
            write(gradient, level, column, zeros())
