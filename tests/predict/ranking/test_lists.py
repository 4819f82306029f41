import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ptree
from ptree.errors import InputError
from ptree.predict import Picks, make_model
from ptree.predict.models.model import Newcomer
from ptree.predict.ranking import best, causes
from ptree.predict.ranking.lists import recommend_all
from ptree.predict.ranking.measures import popularity_measures, ranking_measures
from ptree.predict.ranking.names import item_numbers
from ptree.predict.ranking.newcomers import read_answers
from ptree.store.build import store_of
from ptree.store.catalog import SCHEMA
from ptree.store.pairs import Pairs
from ptree.store.rows import Axis
from tests.samples import sample_columns, sample_store

TITLES = {
    "10": "Long Road, The (1990)",
    "12": "Amélie's Kite (Le cerf-volant) (1991)",
    "14": "Twins (1992)",
    "16": "Twins (1993)",
}


@pytest.fixture(scope="module")
def store():
    store = sample_store()
    rows = [
        (item, TITLES.get(item, f"Film {item}"), 1990 + k, ["Drama", "War"][: k % 3])
        for k, item in enumerate(store.items.text)
    ]
    return replace(store, catalog=pl.DataFrame(rows, SCHEMA, orient="row"))


@pytest.fixture(scope="module")
def picks(store):
    return Picks().fit(store)


def ratings_of(store, user):
    pairs = store.pairs()
    return {
        i: r for u, i, r in zip(pairs.users, pairs.items, pairs.ratings, strict=True) if u == user
    }


def ranked(store, scores, user):
    seen = ratings_of(store, user)
    order = sorted(range(len(scores)), key=lambda item: (-scores[item], item))
    return [store.items.text[item] for item in order if store.items.text[item] not in seen]


def named(because):
    return [cause.rpartition(": ")[0] for cause in (because or "").split("; ") if cause]


@given(st.lists(st.integers(-2, 4), max_size=40), st.integers(1, 12))
def test_the_heap_is_a_stable_sort(scores, top):
    found = best.best_entries(np.array([0, len(scores)]), np.array(scores, float), top).numbers[0]
    expected = sorted((k for k, score in enumerate(scores) if score > 0), key=lambda k: -scores[k])
    assert found.tolist() == [*expected, *[-1] * top][:top]


@pytest.mark.parametrize("name", ["picks", "mean", "baseline", "item-vote", "als"])
def test_a_list_is_the_unseen_items_by_unclipped_score(store, name):
    model = make_model(name).fit(store)
    listed = model.recommend(4, top=500)
    assert listed["item"].to_list() == ranked(store, model.score_items(np.array([1]))[0], "4")
    rater = make_model("baseline").fit(store) if name == "picks" else model
    assert listed["prediction"].to_numpy() == pytest.approx(rater.predict(4, listed["item"]), 1e-5)


def test_everyone_in_small_blocks_equals_one_by_one(store, picks, monkeypatch):
    monkeypatch.setattr(best, "_SCORES_A_BLOCK", 100)
    monkeypatch.setattr(causes, "_EFFECTS_A_RUN", 30)
    singly = pl.concat(picks.recommend(user, top=4) for user in store.users.text)
    assert recommend_all(picks, top=4, reasons=3).equals(singly)


def test_a_newcomer_with_a_users_ratings_gets_that_users_list(store, picks):
    columns = ["item", "score", "because"]
    assert picks.recommend(ratings_of(store, "7"))[columns].equals(picks.recommend(7)[columns])


def test_only_not_interested_is_left_out_among_marks(picks):
    first, second, *rest = picks.recommend({10: 5})["item"]
    marked = picks.recommend({10: 5, first: "Not interested", second: "Haven't seen it"}, top=9)
    assert marked["item"].to_list() == [second, *rest]
    users, items, ratings, _ = (column.astype(str).tolist() for column in sample_columns())
    first, second, *rest = picks.recommend(1)["item"]
    columns = [*users, "1", "1"], [*items, first, second], [*ratings, "not-interested", "not-seen"]
    store = ptree.read(pl.DataFrame(dict(zip(("user", "item", "rating"), columns, strict=True))))
    assert Picks().fit(store).recommend(1, top=9)["item"].to_list() == [second, *rest]


def test_a_user_without_ratings_gets_the_most_liked_items_and_a_flag(store):
    training = store.without(np.arange(store.sizes(Axis.USER)[0]))
    model, (cells, ratings) = Picks().fit(training), training.entries()
    expected = ranked(training, np.bincount(cells.items, ratings >= 4), "nobody")[:10]
    for listed in (model.recommend("nobody"), model.recommend({}), recommend_all(model).head(10)):
        assert listed["item"].to_list() == expected
        assert listed["fallback"].all()
    assert not model.recommend(4)["fallback"].any()


def test_filters_keep_the_order_of_what_passes(store, picks):
    table = store.titles.with_columns(support=store.sizes(Axis.ITEM))
    whole = picks.recommend(1, top=99).join(table, on="item", maintain_order="left")
    is_war, year = pl.col("genres").list.contains("War"), pl.col("year")
    for filters, passes in [
        ({"genre": "war"}, is_war),
        ({"genre": ["War", "Drama"]}, pl.col("genres").list.len() > 0),
        ({"year": (2000, None), "genre": "War"}, (year >= 2000) & is_war),
        ({"year": whole["year"][3]}, year == whole["year"][3]),
        ({"among": range(10, 40, 2)}, pl.col("item").cast(int) < 40),
        ({"among": store.user(4).support}, pl.col("item").is_in(list(ratings_of(store, "4")))),
        ({"min_support": 22}, pl.col("support") >= 22),
    ]:
        expected = whole.filter(passes)["item"].to_list()
        assert 0 < len(expected) < len(whole)
        assert picks.recommend(1, top=99, **filters)["item"].to_list() == expected
    assert picks.recommend(1, year=1800).is_empty()


def test_a_rating_model_passes_over_an_item_with_one_rater():
    users, items, ratings, _ = sample_columns(users=400, items=100)
    model = make_model({"model": "baseline", "item_shrinkage": 0})
    model.fit(store_of([*users, 1], [*items, 999], [*ratings, 9]))
    assert model.recommend(4, min_support=1)["item"][0] == "999"
    assert "999" not in model.recommend(4, top=200)["item"]


@pytest.mark.parametrize("name", ["picks", "als", "user-vote"])
def test_causes_are_the_ratings_whose_loss_costs_most(store, name):
    model, said = make_model(name).fit(store), dict(list(ratings_of(store, "7").items())[:6])
    listed, items = model.recommend(said, top=3, reasons=2), store.items.numbers(list(said))
    picked, ratings = store.items.numbers(listed["item"]), np.array(list(said.values()))
    without = [Newcomer(np.delete(items, k), np.delete(ratings, k)) for k in range(len(items))]
    losses = listed["score"].to_numpy() - [model.score_newcomer(rest, picked) for rest in without]
    assert listed["because"].count()
    for loss, because in zip(losses.T, listed["because"], strict=True):
        strongest = [int(items[k]) for k in np.argsort(-loss, kind="stable")[:2] if loss[k] > 1e-7]
        assert named(because) == store.titles["title"][strongest].to_list()


@pytest.mark.parametrize("name", ["picks", "item-vote", "vote", "als"])
def test_a_heavy_users_cause_is_the_picks_twin(name):
    users, items, ratings, _ = sample_columns(users=200, items=120, density=0.3)
    random, own = np.random.default_rng(0), np.arange(10, 200, 2)
    fans, twins = np.unique(users)[:100], random.choice([1, 5], 100)
    store = store_of(
        [*users, *fans, *fans, *[0] * 96],
        [*items, *[500] * 100, *[501] * 100, *own, 500],
        [*ratings, *twins, *twins, *[3] * 95, 5],
    )
    model = make_model(name).fit(store)
    for user in (0, ratings_of(store, "0")):
        assert model.recommend(user, among=[501], reasons=1)["because"].to_list() == ["500: 5"]


def test_titles_are_matched_loosely_and_never_guessed(store):
    names = ["12", "the long road", "LONG ROAD, THE (1990)", "amelies kite", "Twins (1993)", "Nil"]
    assert item_numbers(store, names).tolist() == [1, 0, 0, 1, 3, -1]
    with pytest.raises(InputError, match=r"Twins \(1992\) is 14; Twins \(1993\) is 16"):
        item_numbers(store, ["Twins"])


@pytest.mark.parametrize(
    "text",
    [
        "10,5\n12,3\n",
        "item,rating\n10,5\n14,\n12,3\n",
        "Rating;Movie ID;Title\r\n5,0;10;x\r\n3,0;12;y\r\n",
        "9\t10\t5\t978300760\n9\t12\t3\t978300761\n",
        "user,item,rating\nme,10,1\nme,12,3\nme,10,5\n",
        'title,rating\n"Long Road, The (1990)",5\nAmélie\'s Kite,3\n',
        "The Long Road,5\nAmelie's Kite (1991),3\n",
    ],
)
def test_a_newcomers_file_in_any_ordinary_form(picks, tmp_path, text):
    (tmp_path / "me.csv").write_bytes(text.encode())
    said = read_answers(tmp_path / "me.csv")
    assert picks.recommend(said).equals(picks.recommend({10: 5, 12: 3}))


@pytest.mark.parametrize(
    ("user", "options", "message"),
    [
        ({10: 6}, {}, "outside the data's scale"),
        ({10: "good"}, {}, "not a rating"),
        ({10: math.nan}, {}, "not a rating"),
        ({"Long Rod": 4}, {}, "nearest is 'Long Road"),
        (1, {"genre": "Dram"}, "nearest is 'Drama'"),
        (1, {"year": (2000, 1990)}, "backwards"),
        (1, {"top": 0}, "at least 1"),
        ([1, 4], {}, "one user"),
    ],
)
def test_bad_input_is_named(picks, user, options, message):
    with pytest.raises(InputError, match=message):
        picks.recommend(user, **options)


def test_a_score_that_is_no_number_is_an_error(store):
    model = make_model("mean").fit(store)
    with pytest.raises(InputError, match="not a number"):
        model.restore(store, model.learned._replace(mean=math.nan)).recommend(1)


def slow_measures(lists, hits, top):
    rows = []
    for user, wanted in hits.items():
        ranks = [rank for rank, item in enumerate(lists(user)[:top], 1) if item in wanted]
        ideal = sum(1 / math.log2(rank + 2) for rank in range(min(len(wanted), top)))
        gain = sum(1 / math.log2(rank + 1) for rank in ranks)
        rows.append((len(ranks) / top, len(ranks) / len(wanted), gain / ideal))
    return dict(zip(("precision", "recall", "ndcg"), np.mean(rows, axis=0), strict=True))


@pytest.mark.parametrize("top", [1, 5, 100])
@pytest.mark.parametrize("clicks", [False, True])
def test_measures_follow_their_definitions(top, clicks):
    users, items, ratings, _ = sample_columns()
    held = (np.arange(len(users)) % 4 == 0) | (users == 7) | (items == 12)
    training = store_of(users[~held], items[~held], 1 if clicks else ratings[~held])
    training, test = (
        replace(training, clicks=clicks),
        Pairs.of(users[held], items[held], None, ratings[held]),
    )
    model, (cells, given), hits = Picks().fit(training), training.entries(), {}
    for user, item, rating in zip(test.users, test.items, test.ratings, strict=True):
        if clicks or rating >= 4:
            hits.setdefault(user, set()).add(item)
    likes = np.bincount(cells.items, clicks | (given >= 4))
    expected = slow_measures(lambda user: model.recommend(user, top)["item"], hits, top)
    assert ranking_measures(model, test, top) == pytest.approx(expected)
    expected = slow_measures(lambda user: ranked(training, likes, user), hits, top)
    assert popularity_measures(training, test, top) == pytest.approx(expected)


def test_measures_need_a_hit(picks):
    with pytest.raises(InputError, match=r"no rating of 3\.8 or more"):
        ranking_measures(picks, Pairs.of(1, 10, None, 2), 10)
