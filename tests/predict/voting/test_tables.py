"""A table of every user and item holds the very bytes that a vote on each pair gives."""

import numpy as np
import pytest

from ptree.predict import ItemVote, UserVote, Vote, recommend_all
from ptree.predict.voting import seating, slates, tables
from ptree.store.build import store_of
from ptree.store.pairs import Cells
from ptree.store.rows import Axis
from tests.predict.voting.test_against_reference import NAMES, random_settings
from tests.samples import sample_columns

VOTES = ["residual", "scaled-residual", "raw", "shifted", "z-score"]


def sample_store(seed):
    scale = ["stars", "halves", "tens"][seed % 3]
    store = store_of(*sample_columns(70, 45, [0.5, 0.15][seed // 2 % 2], scale, seed))
    return store.keep(store.rows(Axis.USER).numbers != 4)  # an item that nobody has rated


def assert_tabulates_its_pairs(model):
    store = model.store
    users = np.flatnonzero(store.sizes(Axis.USER))[::-1]
    assert model.shares_work
    table, places = model.score_items(users), np.arange(len(users) * len(store.items))
    cells = Cells.of(users[places // len(store.items)], places % len(store.items))
    asked = store.knows_both(cells) & ~store.holds(cells)
    np.testing.assert_array_equal(table.ravel()[asked], model.score(cells.take(asked)))


@pytest.mark.parametrize("seed", range(2 * len(NAMES)))
def test_one_side(seed, monkeypatch):
    monkeypatch.setattr(tables, "_KEPT_PAIRS", 1500 * (seed % 3))
    monkeypatch.setattr(tables, "_PAIRS_A_SWEEP", 0)
    monkeypatch.setattr(seating, "_VOTERS_A_BAND", 20)
    monkeypatch.setattr(slates, "_MOST_IN_16_BITS", 30)
    settings = random_settings(seed // 2) | {
        "vote": VOTES[seed % 5],
        "neighbours": seed % 7 // 6 * 9,
    }
    kind = [UserVote, ItemVote][seed % 2]
    model = kind(threads=1 + seed % 3, **settings).fit(sample_store(seed))
    assert_tabulates_its_pairs(model)
    assert_tabulates_its_pairs(model)  # now from what was kept


def test_both_sides_on_a_base_that_knows_dates():
    side = {"base": {"model": "bayes", "sweeps": 5}, "voters": 3}
    assert_tabulates_its_pairs(Vote(item=side, user=side).fit(sample_store(0)))


@pytest.mark.parametrize("settings", [{}, {"vote": "co-shifted"}, {"prune_voters": {"count": 4}}])
def test_everyones_lists_are_each_ones_own(settings):
    model = ItemVote(**settings).fit(sample_store(0))
    lists = recommend_all(model, min_support=1)
    for user in model.store.users.text[:5]:
        own = model.recommend(user, reasons=0, min_support=1)
        assert len(own)
        assert own.equals(lists.filter(user=user))
