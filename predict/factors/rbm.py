"""A conditional restricted Boltzmann machine with softmax visible units."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from ptree.arrays import Floats, Ints
from ptree.predict.factors.contrastive import Batch, Step, phases_of, update_items
from ptree.predict.factors.descent import Shares
from ptree.predict.factors.history import History
from ptree.predict.factors.implicit import chosen_rows, inverse_roots
from ptree.predict.factors.levels import binned, priors_for
from ptree.predict.factors.machine import Machine
from ptree.predict.factors.penalties import noise_level
from ptree.predict.factors.terms import Units
from ptree.predict.factors.training import DescentSettings, Lesson, Trained, Trainer
from ptree.predict.models.model import Newcomer
from ptree.runtime.threads import parallel, weighted_chunks
from ptree.runtime.vectors import blank, matrix_of
from ptree.store.pairs import Cells
from ptree.store.rows import Axis, Rows, starts_of
from ptree.store.store import Store

_START = 0.02
_WEIGHT_ASTRAY = 20.0
_FEWEST_BATCHES = 32
_MOST_A_BATCH = 200_000  # ratings


class RBMSettings(DescentSettings):
    rate: float = Field(0.004, gt=0, le=100, description="The learning rate of the first epoch.")
    hidden: int = Field(96, ge=1, le=1024, description="Hidden units.")
    levels: int = Field(
        6, ge=2, le=64, description="The most states of an item's unit. A finer scale is binned."
    )
    momentum: float = Field(0.5, ge=0, lt=1, description="The share of a step that the next keeps.")


class Network(NamedTuple):
    machine: Machine
    hidden: Floats  # of each user
    bounds: Floats  # the ratings between one level and the next
    history: History


class RBMTrainer(Trainer):
    def __init__(self, lesson: Lesson, settings: RBMSettings) -> None:
        store = self.store = lesson.store
        self.settings, self.random = settings, np.random.default_rng(lesson.seed)
        levels, self.bounds = binned(store, settings.levels)
        rows, level_of = store.rows(Axis.USER), np.searchsorted(self.bounds, store.values)
        rated = rows._replace(codes=level_of.astype(np.uint16)[rows.codes])
        self.rows = chosen_rows(rated, lesson.known, len(levels))
        self.priors = priors_for(lesson, rated, levels, settings.hidden, self.random)
        self.machine, self.batches = self._first_machine(levels), self._batches()
        self.unit_step = self._unit_step(lesson)

    def _first_machine(self, levels: Floats) -> Machine:
        units, priors = self.settings.hidden, self.priors
        weights = matrix_of(priors.tilts.reshape(-1, 1) * priors.shared)
        weights[:, :units] += _START * self.random.standard_normal(
            (len(weights), units), np.float32
        )
        return Machine(weights, priors.level_biases.copy(), blank(1, units), units, levels)

    def _batches(self) -> list[Batch]:
        users = self.random.permutation(np.flatnonzero(self.rows.sizes))
        size = min(len(self.store) / _FEWEST_BATCHES, _MOST_A_BATCH)
        runs, width = (
            weighted_chunks(starts_of(self.rows.sizes[users]), size),
            len(self.store.items),
        )
        return parallel(lambda run: Batch.of(self.rows.take(users[run]), width), runs)

    def _unit_step(self, lesson: Lesson) -> Step:
        sizes = np.bincount(self.rows.numbers, minlength=len(self.store.items)).clip(1)
        # The gradient of a popular item is a long sum, so its steps are damped.
        paces = inverse_roots(1 + sizes // len(self.batches))
        penalties = Shares.of(lesson.regularisation, lesson.shrinkage, sizes).vectors
        velocities = blank(*self.machine.weights.shape)
        return Step(velocities, paces, penalties, self.priors, np.float32(self.settings.momentum))

    def step(self, epoch: int) -> float:
        machine, rate, squares = self.machine, self.settings.rate_at(epoch), 0.0
        step = self.unit_step._replace(rates=rate * self.unit_step.rates)
        for batch in (self.batches[place] for place in self.random.permutation(len(self.batches))):
            uniforms = self.random.random((batch.users.height, machine.units), np.float32)
            phases, batch_squares = phases_of(machine, batch, uniforms)
            update_items(machine, batch, phases, step)
            machine.hidden_biases[0] += rate * (phases.given - phases.dreamt).mean(axis=0)
            squares += batch_squares
        self._refit_shared()
        # A softmax keeps every error in range, so only the weights show divergence.
        has_diverged = not np.abs(machine.weights).max() < _WEIGHT_ASTRAY
        return np.inf if has_diverged else squares / len(self.store) / self._variance

    @property
    def _variance(self) -> float:
        return Units.of(self.store).deviation ** 2

    def _refit_shared(self) -> None:
        """Move the prior's centre to where the items are, trusting the better known more."""
        tilts = self.priors.tilts
        trusted = tilts * np.sqrt(self.store.sizes(Axis.ITEM), dtype=np.float32)[:, None]
        if squares := (trusted * tilts).sum():
            self.priors.shared[0] = (
                np.einsum("r,rh->h", trusted.ravel(), self.machine.weights) / squares
            )

    def score(self, cells: Cells) -> Floats:
        return self.machine.score(self.machine.hidden(self.rows), cells)

    def learned(self, history: History) -> Network:
        return Network(self.machine, self.machine.hidden(self.rows), self.bounds, history)


class RBM(Trained[RBMSettings, Network]):
    """The expected rating under a machine whose hidden units are set by the user's ratings."""

    name = "rbm"
    Settings = RBMSettings
    Learned = Network
    most_epochs = 30
    patience = 4
    most_to_search = 0  # the error is flat in the penalty, and an epoch is dear

    def trainer(self, lesson: Lesson) -> RBMTrainer:
        return RBMTrainer(lesson, self.settings)

    def first_regularisation(self, store: Store) -> float:
        return noise_level(store)

    def score(self, cells: Cells) -> Floats:
        return self.learned.machine.score(self.learned.hidden, cells)

    def score_newcomer(self, newcomer: Newcomer, items: Ints) -> Floats:
        machine, _, bounds, _ = self.learned
        codes = np.searchsorted(bounds, newcomer.ratings).astype(np.uint16)
        ratings = Rows(starts_of(np.array([len(codes)])), newcomer.items.astype(np.uint32), codes)
        return machine.score(machine.hidden(ratings), Cells.of(np.zeros_like(items), items))

    def item_factors(self) -> Floats:
        """How far each hidden unit tilts the item towards its higher levels."""
        weights, _, _, units, levels = self.learned.machine
        by_level = weights.reshape(-1, len(levels) + 1, weights.shape[1])[:, :-1, :units]
        tilts: Floats = np.einsum("ilh,l->ih", by_level, levels - levels.mean())
        return tilts
