"""What every model promises."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

from ptree import InputError, Pairs
from ptree.predict import Baseline, explain, load, make_model
from ptree.predict.configs.printing import as_toml
from ptree.predict.configs.resolve import read_config
from ptree.predict.models.model import Newcomer
from ptree.predict.models.registry import MODELS
from ptree.store.build import store_of
from ptree.store.catalog import SCHEMA
from ptree.store.pairs import Cells
from tests.samples import sample_columns

RECIPES = {name: {"model": name} for name in MODELS if name != "picks"} | {
    "votes on svd": {"model": "item-vote", "base": "svd"},
    "votes on days": {"model": "user-vote", "base": "timesvd++"},
    "kept neighbours": {"model": "item-vote", "neighbours": 12},
    "clusters": {"model": "user-vote", "candidates": {"clusters": 2, "genres": "found"}},
}

every_model = pytest.mark.parametrize("name", RECIPES)


def with_genres(store):
    rows = [(i, f"Film {i}", 1980 + int(i) % 30, [f"g{int(i) % 3}"]) for i in store.items.text]
    return replace(store, catalog=pl.DataFrame(rows, SCHEMA, orient="row"))


@cache
def data():
    whole = with_genres(store_of(*sample_columns(120, 60, 0.4)))
    held = np.arange(0, len(whole), 10)
    return whole.without(held), whole.pairs(held)


@cache
def fitted(name):
    return make_model(RECIPES[name], threads=1).fit(data()[0])


def predicted(model):
    return model.answer(data()[1]).predictions


@every_model
def test_it_predicts_within_the_scale_and_beats_guessing(name):
    (store, test), predictions = data(), predicted(fitted(name))
    assert ((predictions >= 1) & (predictions <= 5)).all()
    error = np.sqrt(np.mean((predictions - test.ratings) ** 2))
    assert error < store.deviation * (1.1 if name == "mean" else 0.97)


@every_model
def test_an_unknown_id_gets_the_baseline_with_what_is_known(name):
    pairs = Pairs.of(["new", "1", "new", "1"], ["10", "new", "new", "10"])
    answers = fitted(name).answer(pairs)
    assert answers.has_user.tolist() == [False, True, False, True]
    assert answers.has_item.tolist() == [True, False, False, True]
    assert not answers.answered[:3].any()
    fallback = fitted("mean") if name == "mean" else Baseline().fit(data()[0])
    assert answers.predictions[:3] == pytest.approx(
        fallback.answer(pairs).predictions[:3], abs=0.25
    )


@every_model
def test_a_batch_equals_its_single_pairs(name):
    model, test = fitted(name), data()[1]
    singles = [
        model.answer(test.take(np.array([i]))).predictions[0] for i in range(0, len(test), 20)
    ]
    assert singles == predicted(model)[::20].tolist()


@every_model
def test_a_seed_gives_the_same_bytes_on_any_number_of_threads(name):
    model = make_model(RECIPES[name], threads=8).fit(data()[0])
    assert predicted(model).tobytes() == predicted(fitted(name)).tobytes()


@every_model
def test_a_saved_model_predicts_the_same(name, tmp_path):
    fitted(name).save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.recipe == fitted(name).recipe
    assert predicted(loaded).tobytes() == predicted(fitted(name)).tobytes()
    assert loaded.predict("new", "10") == fitted(name).predict("new", "10")


@every_model
def test_its_printed_settings_read_back(name, tmp_path):
    (tmp_path / "c.toml").write_text(as_toml(fitted(name)), encoding="utf-8")
    assert make_model(read_config(tmp_path / "c.toml")).recipe == fitted(name).recipe


@every_model
def test_scores_of_all_items_are_those_of_the_pairs(name):
    model, cells = fitted(name), Cells.of(np.full(60, 7), np.arange(60))
    unseen = cells.take(~model.store.holds(cells))
    for users in (np.array([7, 3]), np.arange(7, 50)):
        scores = model.score_items(users)[0, unseen.items]
        assert scores == pytest.approx(model.score(unseen), abs=1e-4)


@every_model
def test_a_newcomer_who_likes_everything_scores_above_one_who_does_not(name):
    rated, asked = np.arange(20), np.arange(20, 60)
    low, high = (
        fitted(name).score_newcomer(Newcomer(rated, np.full(20, rating)), asked).mean()
        for rating in (1.0, 5.0)
    )
    assert high == low if name == "mean" else high > low + 0.3


@every_model
def test_an_explanation_adds_up_to_the_prediction(name):
    test = data()[1]
    for user, item in [(test.users[0], test.items[0]), ("new", "10")]:
        why = explain(fitted(name), user, item)
        assert why.prediction == fitted(name).predict(user, item)[0]
        unclipped = why.base + why.voters["contribution"].sum()
        assert np.clip(unclipped, 1, 5) == pytest.approx(why.prediction, abs=1e-12)


@every_model
@pytest.mark.parametrize("rating", [3.3, 0.0])
def test_constant_ratings_are_predicted_as_they_are(name, rating):
    users, items, _, dates = sample_columns(30, 20)
    store = with_genres(store_of(users, items, np.full(len(users), rating), dates))
    assert (make_model(RECIPES[name]).fit(store).predict(users[:9], items[9:18]) == rating).all()


@every_model
def test_nothing_asked_is_nothing_answered(name):
    assert len(fitted(name).predict([], [])) == 0


def test_fitting_again_forgets_the_first_store():
    model = make_model("item-vote").fit(store_of(*sample_columns(seed=5)))
    model.predict(["new", 1], [10, 10])
    assert np.array_equal(predicted(model.fit(data()[0])), predicted(fitted("item-vote")))


def test_an_unfitted_model_says_so():
    with pytest.raises(InputError, match="not fitted"):
        make_model("baseline").predict(1, 10)


@every_model
def test_newcomers_score_together_as_each_does_alone(name):
    random = np.random.default_rng(0)
    orders = [random.permutation(60) for _ in range(4)]
    newcomers = [
        Newcomer(np.sort(order[:size]), random.integers(1, 6, size).astype(float))
        for order, size in zip(orders, (25, 0, 1, 30), strict=True)
    ]
    asked = [order[40:] for order in orders]
    together = fitted(name).score_newcomers(newcomers, asked)
    for newcomer, items, scores in zip(newcomers, asked, together, strict=True):
        assert np.array_equal(scores, fitted(name).score_newcomer(newcomer, items))
