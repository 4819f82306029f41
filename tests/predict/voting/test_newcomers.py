"""Newcomers who are folded in together never meet, whatever the settings."""

import numpy as np
import pytest

from ptree.engines.engine import Engine
from ptree.predict import ItemVote, UserVote
from ptree.predict.models.model import Newcomer
from ptree.store.build import store_of
from ptree.store.pairs import Cells
from ptree.store.rows import Axis
from tests.predict.voting.test_against_reference import NAMES, random_settings
from tests.samples import sample_columns


@pytest.fixture(autouse=True, params=[False, True], ids=["listing", "sweeping"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(Engine, "_sweep_is_cheaper", lambda *_: request.param)


def as_newcomer(store, user):
    rated = store.rows(Axis.USER).part(slice(user, user + 1))
    return Newcomer(rated.numbers.astype(np.int64), store.values[rated.codes])


@pytest.mark.parametrize("seed", range(0, 6 * len(NAMES), 3))
def test_together_is_alone(seed):
    store = store_of(*sample_columns(34, 28, 0.5, "stars", seed))
    model = [UserVote, ItemVote][seed % 2](**random_settings(seed)).fit(store)
    newcomers, items = [as_newcomer(store, user) for user in (3, 3, 8)], np.arange(28)
    for newcomer, scores in zip(
        newcomers, model.score_newcomers(newcomers, [items] * 3), strict=True
    ):
        assert np.array_equal(scores, model.score_newcomer(newcomer, items))


@pytest.mark.parametrize("kind", [UserVote, ItemVote])
def test_a_newcomer_votes_as_a_user_of_the_store_would(kind):
    """With a constant base, leaving a user out changes nothing that the user's own votes need."""
    store = store_of(*sample_columns(34, 28, 0.5, "stars", 1))
    settings = {"base": "mean", "similarity": "pearson", "vote": "raw", "damping": 0, "voters": 4}
    newcomer = as_newcomer(store, 5)
    unseen = np.setdiff1d(np.arange(28), newcomer.items)
    expected = kind(**settings).fit(store).estimate(Cells.of(np.full_like(unseen, 5), unseen))
    without = kind(**settings).fit(store.keep(store.rows(Axis.USER).owners() != 5))
    assert expected.answered.all()
    assert without.score_newcomer(newcomer, unseen) == pytest.approx(expected.scores)
