"""Each step of the Gibbs sampler, repeated alone, settles on its exact conditional."""

import numpy as np
import pytest

from ptree.predict.factors import populations
from ptree.predict.factors.bayes import Bayes
from ptree.predict.factors.calendars import Calendar
from ptree.predict.factors.moods import Mood, Residuals
from ptree.predict.factors.sampling import draw_normals, draw_precision
from ptree.runtime.vectors import matrix_of
from ptree.store.build import store_of
from ptree.store.dates import SECONDS_A_DAY
from ptree.store.pairs import Cells
from ptree.store.rows import Axis
from tests.samples import sample_store

DRAWS = 4000


@pytest.fixture
def sampler():
    sampler = Bayes(factors=2).sampler(sample_store(users=8, items=6, density=0.7), None)
    sampler.sweep()
    return sampler


def assert_normal(draws, precision, pull):
    """Draws from the normal with this precision matrix, whose mean solves precision·x = pull."""
    covariance = np.linalg.inv(precision)
    scales = np.sqrt(np.diag(covariance))
    assert np.abs((np.mean(draws, axis=0) - covariance @ pull) / scales).max() < 0.08
    assert np.abs((np.cov(draws, rowvar=False) - covariance) / np.outer(scales, scales)).max() < 0.2


def test_the_quick_normals_are_normal():
    normals = draw_normals(np.random.default_rng(0), 500, 999).ravel()
    assert normals.std() == pytest.approx(1, abs=0.01)
    quantiles = np.quantile(normals, [0.025, 0.5, 0.8413])
    np.testing.assert_allclose(quantiles, [-1.96, 0, 1], atol=0.03)


def test_a_precision_is_about_one_over_the_mean_square():
    assert draw_precision(np.random.default_rng(0), 10**6, 250_000.0) == pytest.approx(4, rel=0.01)


def test_a_members_terms(sampler):
    users, items, draws = sampler.users, sampler.items, []
    targets = np.linspace(-2, 2, len(sampler.rows.codes), dtype=np.float32)
    for _ in range(DRAWS):
        users.draw_terms(items, lambda _: targets, 3.0)
        draws.append(users.terms[2, :3].copy())
    met = sampler.rows.numbers[sampler.rows.extent(2)]
    design = np.column_stack([items.terms[met, :2], np.ones(len(met))])
    weighted = design.T * 3 * users.weights[2] * items.weights[met]
    wanted, prior = targets[sampler.rows.extent(2)] - items.terms[met, 2], users.precisions[:3]
    pull = weighted @ wanted + prior * users.centres[2, :3]
    assert_normal(draws, weighted @ design + np.diag(prior), pull)


def test_the_implicit_terms(sampler, monkeypatch):
    monkeypatch.setattr(populations, "draw_precision", lambda *_: 5.0)
    users, random, draws = sampler.users, np.random.default_rng(0), []
    chosen = np.zeros((8, 6))
    chosen[sampler.rows.owners(), sampler.rows.numbers] = 1
    chosen /= np.sqrt(chosen.sum(axis=1, keepdims=True).clip(1))
    tastes, precision = random.normal(size=(8, 16)), users.precisions[0]
    own = matrix_of(tastes - chosen @ users.implicit)
    for _ in range(DRAWS):
        users._draw_implicit(slice(0, 16), own, random)
        draws.append(users.implicit[:, 0].copy())
    gram = precision * chosen.T @ chosen + 5 * np.eye(6)
    assert_normal(draws[50:], gram, precision * chosen.T @ tastes[:, 0])
    np.testing.assert_allclose(own, tastes - chosen @ users.implicit, atol=1e-3)


def test_time_terms():
    store, random, draws = sample_store(users=4, items=20), np.random.default_rng(0), []
    mood = Mood(store, Calendar.of(store, Axis.USER, 200 * SECONDS_A_DAY))
    errors, precisions = random.uniform(1, 30, (2, len(store))).astype(np.float32)
    residuals, everything = Residuals(errors.copy(), errors.copy(), precisions), slice(0, None)
    for _ in range(DRAWS):
        mood.draw(residuals, everything, everything, random)
        draws.append(mood.terms.copy())
    evidence, pull = (np.bincount(mood.slots, w) for w in (precisions, precisions * errors))
    assert_normal(draws[50:], np.diag(evidence + mood.precision), pull)
    np.testing.assert_allclose(residuals.targets, errors - mood.terms[mood.slots], atol=1e-2)


def test_the_residuals_stay_those_of_the_whole_model():
    store = sample_store()
    sampler, (cells, ratings) = Bayes(factors=2).sampler(store, None), store.entries()
    for _ in range(3):
        sampler.sweep()
    users, items = sampler.users.terms[cells.users], sampler.items.terms[cells.items]
    fitted = (users[:, :2] * items[:, :2]).sum(axis=1) + users[:, 2] + items[:, 2]
    fitted += sum(mood.terms[mood.slots] for mood in sampler.moods)
    errors = (ratings - store.mean) / store.deviation - fitted
    np.testing.assert_allclose(sampler.residuals.errors, errors, atol=1e-4)
    assert sampler.squared_error == pytest.approx(np.mean(errors**2), rel=1e-4)


def test_the_evidence_knows_who_is_erratic_and_who_is_little_known():
    random = np.random.default_rng(0)
    users, items = np.nonzero(random.random((90, 100)) < np.repeat([0.9, 0.9, 0.04], 30)[:, None])
    noise = np.repeat([0.5, 1.5, 1], 30)[users] * random.normal(size=len(users))
    ratings = random.normal(size=90)[users] + random.normal(size=100)[items] + noise
    model = Bayes(factors=2).fit(store_of(users, items, ratings.round(2)))
    everyone = np.arange(len(model.store.users))
    spread, deviation = model.estimate(Cells.of(everyone, everyone)).evidence.T
    assert deviation[:30].mean() == pytest.approx(0.5, rel=0.2)
    assert deviation[30:60].mean() == pytest.approx(1.5, rel=0.2)
    assert spread[60:].mean() > 2 * spread[:30].mean()
