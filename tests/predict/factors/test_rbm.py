"""The machine against its energy function, and a training step against NumPy."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit, softmax

from ptree.predict.factors.contrastive import Batch, phases_of, update_items
from ptree.predict.factors.levels import binned
from ptree.predict.factors.rbm import RBM
from ptree.predict.factors.training import Lesson
from ptree.store.build import store_of
from ptree.store.pairs import Cells
from tests.samples import sample_store

UNITS, LEVELS = 3, 5


@pytest.fixture
def trainer():
    random = np.random.default_rng(0)
    users, items = np.nonzero(random.random((12, 9)) < 0.6)
    store = store_of(users, items, random.integers(1, 6, len(users)))
    known = Cells.of(*random.integers(9, size=(2, 15)))
    trainer = RBM(hidden=UNITS).trainer(Lesson(store, known, 0.2, 0))
    assert len(trainer.machine.levels) == LEVELS
    for matrix in (trainer.machine.weights, trainer.machine.hidden_biases):
        matrix[:, :UNITS] = random.normal(0, 0.5, (len(matrix), UNITS))
    trainer.machine.level_biases[:] += random.normal(0, 0.5, (9, LEVELS))
    return trainer


def by_item(weights):
    return weights[:, :UNITS].reshape(9, LEVELS + 1, UNITS).astype(float)


def visible(rows):
    states = np.zeros((rows.height, 9, LEVELS + 1))
    states[rows.owners(), rows.numbers, rows.codes] = 1
    return states


def inputs(machine, states):
    return np.einsum("uil,ilh->uh", states, by_item(machine.weights)) + machine.hidden_biases[0, :3]


def level_chances(machine, hidden):
    support = np.einsum("uh,ilh->uil", hidden, by_item(machine.weights)[:, :LEVELS])
    return softmax(support + machine.level_biases, axis=2)


def test_hidden_units_are_their_mean_over_every_state(trainer):
    states = np.array(list(product([-0.5, 0.5], repeat=UNITS)))
    chances = softmax(inputs(trainer.machine, visible(trainer.rows)) @ states.T, axis=1)
    hidden = trainer.machine.hidden(trainer.rows)
    np.testing.assert_allclose(hidden[:, :UNITS], chances @ states, atol=1e-5)


def test_a_score_is_the_expected_level(trainer):
    machine, cells = trainer.machine, Cells.of(*np.indices((12, 9)).reshape(2, -1))
    expected = level_chances(machine, machine.hidden(trainer.rows)[:, :UNITS]) @ machine.levels
    np.testing.assert_allclose(trainer.score(cells), expected.ravel(), atol=1e-5)


def test_a_step_is_contrastive_divergence(trainer):
    machine, step, data = trainer.machine, trainer.unit_step, visible(trainer.rows)
    assert data[:, :, LEVELS].any()
    random, priors = np.random.default_rng(1), step.priors
    uniforms = random.random((12, UNITS), np.float32)
    step.velocities[:, :UNITS] = random.normal(size=(len(step.velocities), UNITS))
    given, dream = expit(inputs(machine, data)), data.copy()
    is_rated = data[:, :, :LEVELS].sum(axis=2, keepdims=True)
    dream[:, :, :LEVELS] = is_rated * level_chances(machine, (uniforms < given) - 0.5)
    dreamt = expit(inputs(machine, dream))
    gradient = np.einsum("uil,uh->ilh", data, given - 0.5)
    gradient -= np.einsum("uil,uh->ilh", dream, dreamt - 0.5)
    weights, penalties = by_item(machine.weights), step.penalties * data.sum(axis=(0, 2))
    away = weights - priors.tilts[:, :, None] * priors.shared[0, :UNITS]
    push = priors.covariances @ gradient - penalties[:, None, None] * away
    expected = weights + 0.5 * by_item(step.velocities) + step.rates[:, None, None] * push
    biases = machine.level_biases.copy()
    bias_push = (data - dream).sum(axis=0)[:, :LEVELS]
    bias_push -= penalties[:, None] * (biases - priors.level_biases)

    batch = Batch.of(trainer.rows, 9)
    phases, _ = phases_of(machine, batch, uniforms)
    update_items(machine, batch, phases, step)
    np.testing.assert_allclose(by_item(machine.weights), expected, atol=1e-4)
    machine.level_biases[:] = biases
    update_items(machine, batch, phases, step._replace(rates=np.full(9, 1e-3, np.float32)))
    np.testing.assert_allclose((machine.level_biases - biases) / 1e-3, bias_push, atol=0.1)


def test_a_fine_scale_is_binned_and_a_coarse_one_is_kept():
    assert binned(sample_store(), 6)[0].tolist() == [1, 2, 3, 4, 5]
    store = sample_store(scale="signed")
    (levels, bounds), ratings = binned(store, 6), store.entries()[1]
    rounded = levels[np.searchsorted(bounds, ratings)]
    assert len(levels) == 6
    assert rounded.mean() == pytest.approx(store.mean, abs=0.02)
    assert np.mean((rounded - ratings) ** 2) < 0.06 * ratings.var()
