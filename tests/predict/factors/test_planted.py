"""Each model finds those of the generator's effects that it has a term for."""

from functools import cache

import numpy as np
import pytest

import ptree
from ptree.predict import make_model
from ptree.predict.models.model import Newcomer
from ptree.store.dates import SECONDS_A_DAY
from ptree.store.pairs import Cells
from ptree.store.rows import Axis
from ptree.synth.effects import FIRST_DAY, LAST_DAY

USERS, ITEMS = 600, 400
SETTINGS = {
    "svd": {"factors": 16},
    "svd++": {"factors": 16},
    "timesvd++": {"factors": 15},
    "als": {"factors": 14},
    "bayes": {"factors": 14, "sweeps": 60},
    "rbm": {"hidden": 64},
    "content": {},
}


@cache
def synthetic():
    return ptree.synthesize(72_000, users=USERS, items=ITEMS, skew=0.3)


@cache
def fitted(name):
    return make_model({"model": name, **SETTINGS[name]}).fit(synthetic().store)


def correlation(found, planted):
    return np.corrcoef(np.ravel(found), np.ravel(planted))[0, 1]


def interactions(table):
    return table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()


def all_scores(model, users):
    """Unlike `score_items`, of rated items too."""
    cells = Cells.of(np.repeat(users, ITEMS), np.tile(np.arange(ITEMS), len(users)))
    return model.score(cells).reshape(len(users), ITEMS)


def planted_table():
    effects = synthetic().effects
    tastes = effects.user_factors @ effects.item_factors.T
    return effects.user_biases[:, None] + effects.item_biases + tastes


def table_on(name, days):
    """Every score, on one day or on a day for each user."""
    dates = np.repeat(np.broadcast_to(days, USERS).astype(np.uint32) * SECONDS_A_DAY, ITEMS)
    cells = Cells.of(*np.indices((USERS, ITEMS)).reshape(2, -1), dates)
    return fitted(name).score(cells).reshape(USERS, ITEMS)


@pytest.mark.parametrize("name", SETTINGS)
def test_biases_and_tastes(name):
    found, planted = all_scores(fitted(name), np.arange(USERS)), planted_table()
    assert correlation(found.mean(axis=0), planted.mean(axis=0)) > 0.95
    assert correlation(found.mean(axis=1), planted.mean(axis=1)) > 0.93
    least = 0.55 if name == "content" else 0.68
    assert correlation(interactions(found), interactions(planted)) > least


@pytest.mark.parametrize("name", ["timesvd++", "bayes"])
def test_day_biases(name):
    effects = synthetic().effects
    users = np.repeat(np.arange(USERS), np.diff(effects.day_starts))
    cells = Cells.of(users, np.zeros_like(users), effects.days.astype(np.uint32) * SECONDS_A_DAY)
    found = fitted(name).score(cells) - fitted(name).score(
        cells._replace(dates=cells.dates + SECONDS_A_DAY)
    )
    assert correlation(found, effects.day_biases) > 0.3


@pytest.mark.parametrize("name", ["timesvd++", "bayes"])
def test_the_drift_of_users_and_items(name):
    effects = synthetic().effects
    first, last = effects.days[effects.day_starts[:-1]], effects.days[effects.day_starts[1:] - 1]
    users = (table_on(name, last - 1) - table_on(name, first + 1)).mean(axis=1)
    late, early = np.linspace(LAST_DAY, FIRST_DAY, 25).reshape(5, 5)[[0, 2]]
    items = sum(table_on(name, b) - table_on(name, a) for a, b in zip(early, late, strict=True))
    assert correlation(users, effects.user_drifts) > 0.3
    assert correlation(items.mean(axis=0), effects.item_drifts) > 0.2


@pytest.mark.parametrize("name", ["svd++", "timesvd++", "bayes", "rbm"])
def test_known_choices_alone_reveal_tastes(name):
    """A tenth of the users keep one rating, and the rest of theirs are only known to exist."""
    store, shy = synthetic().store, np.arange(0, USERS, 10)
    cells = store.entries()[0]
    hidden = np.isin(cells.users, shy)
    hidden[store.rows(Axis.USER).starts[:-1]] = False
    model = make_model({"model": name, **SETTINGS[name]})
    found = model.fit(store.keep(~hidden), known=cells.take(hidden)).score_items(shy)
    assert correlation(interactions(found), interactions(planted_table()[shy])) > 0.3


@pytest.mark.parametrize("name", SETTINGS)
def test_a_newcomer_with_a_users_ratings_gets_that_users_scores(name):
    model, store, users = fitted(name), synthetic().store, np.arange(20)
    rows = store.rows(Axis.USER)
    ratings = [
        (rows.numbers[run], store.values[rows.codes[run]]) for run in map(rows.extent, users)
    ]
    folded = np.array([model.score_newcomer(Newcomer(*own), np.arange(ITEMS)) for own in ratings])
    trained = all_scores(model, users)
    assert np.abs(folded - trained).mean() < 0.1
    assert correlation(interactions(folded), interactions(trained)) > 0.95


@pytest.mark.parametrize("name", SETTINGS)
def test_items_lie_close_if_their_planted_factors_do(name):
    found, planted = fitted(name).item_factors(), synthetic().effects.item_factors
    pairs = np.triu_indices(ITEMS, 1)
    assert correlation((found @ found.T)[pairs], (planted @ planted.T)[pairs]) > 0.4
