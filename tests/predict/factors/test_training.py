"""What the models do with unset settings, awkward data and mistakes."""

import numpy as np
import pytest

from ptree import InputError
from ptree.predict import SVD, Content, TimeSVDpp, make_model
from ptree.predict.factors.penalties import likeliest_shrinkage
from ptree.predict.factors.training import _searched, _Trial
from ptree.store.build import store_of
from ptree.store.dates import NO_DATE
from ptree.store.rows import Axis
from tests.samples import sample_columns, sample_store

SMALL = {
    "svd": {"factors": 4},
    "svd++": {"factors": 4},
    "timesvd++": {"factors": 4},
    "als": {"factors": 4},
    "bayes": {"factors": 4, "sweeps": 20},
    "rbm": {"hidden": 8},
}


def small(name, threads=None, **settings):
    return make_model({"model": name, **SMALL[name], **settings}, threads=threads)


def own_scores(model):
    return model.score(model.store.entries()[0])


@pytest.mark.parametrize("name", ["svd", "svd++", "timesvd++", "rbm"])
def test_divergence_names_the_epoch_and_the_rate(name):
    with pytest.raises(InputError, match=r"diverged in epoch 1 at learning rate 50\b"):
        small(name, rate=50).fit(sample_store())


@pytest.mark.parametrize("name", ["svd", "als", "rbm"])
def test_the_chosen_settings_give_the_same_model_without_trials(name):
    model = small(name).fit(sample_store())
    again = small(name, **model.learned.history.chosen).fit(model.store)
    assert model.learned.history.validation
    assert not again.learned.history.validation
    assert np.array_equal(own_scores(model), own_scores(again))


def test_training_stops_where_the_validation_error_is_least():
    users, items, ratings, _ = sample_columns(users=150, items=100)
    noise = store_of(users, items, np.random.default_rng(0).permutation(ratings))
    history = SVD(factors=16, regularisation=1e-4, decay=1).fit(noise).learned.history
    assert len(history.training) < len(history.validation) < SVD.most_epochs
    assert history.summary["validation_rmse"] == pytest.approx(min(history.validation), rel=3e-4)


@pytest.mark.parametrize("best", [0.26, 1, 2.7])
def test_the_search_finds_a_penalty_on_either_side_and_across_a_plateau(best):
    def attempt(penalty):
        return _Trial(penalty, [1 + min(abs(np.log(penalty / best)), 0.8 if best < 1 else 9)], 1)

    assert _searched(attempt, 1.0).regularisation == pytest.approx(best, rel=0.05)


@pytest.mark.parametrize("name", SMALL)
def test_many_pieces_give_the_same_bytes_on_any_number_of_threads(name, monkeypatch):
    for size in ("strata._FEWEST_A_BLOCK", "squares._COST_A_TASK", "gibbs._ENTRIES_A_TASK"):
        monkeypatch.setattr(f"ptree.predict.factors.{size}", 100)
    monkeypatch.setattr("ptree.predict.factors.contrastive._ENTRIES_A_TASK", 20)
    store, brief = sample_store(users=150, items=80), {"epochs": 4, "regularisation": 0.05}
    one, many = (small(name, n, **({} if name == "bayes" else brief)).fit(store) for n in (1, 5))
    assert np.array_equal(own_scores(one), own_scores(many))


@pytest.mark.parametrize("name", SMALL)
def test_the_scale_changes_nothing(name):
    users, items, ratings, dates = sample_columns()
    stars, points = (store_of(users, items, r, dates) for r in (ratings, 64 * ratings - 1000))
    expected = 64 * own_scores(small(name).fit(stars)) - 1000
    np.testing.assert_allclose(own_scores(small(name).fit(points)), expected, atol=0.5)


@pytest.mark.parametrize("name", SMALL)
def test_awkward_stores(name):
    users, items, ratings, dates = sample_columns()
    constant = small(name).fit(store_of(users, items, 0 * ratings + 3, dates))
    assert np.abs(own_scores(constant) - 3).max() < 0.1
    single = small(name).fit(store_of([1], [1], [4], [10**9]))
    assert single.predict(1, 1) == 4
    store = store_of(users, items, ratings, np.where((users + items) % 3 == 0, NO_DATE, dates))
    cells = store.entries()[0]
    gappy = small(name).fit(store.keep((cells.users % 5 > 0) & (cells.items % 7 > 0)))
    assert np.corrcoef(own_scores(gappy), gappy.store.entries()[1])[0, 1] > 0.6


@pytest.mark.parametrize("spread", [0.3, 0.7])
def test_the_shrinkage_is_the_ratio_of_the_planted_variances(spread):
    random = np.random.default_rng(0)
    users, items = np.nonzero(random.random((800, 800)) < 0.02)
    biases = spread * random.normal(size=(2, 800))
    ratings = biases[0, users] + biases[1, items] + random.normal(size=len(users))
    store = store_of(users, items, ratings.round(2))
    assert likeliest_shrinkage(store) == pytest.approx(spread**-2, rel=0.2)


def test_without_biases_there_are_none():
    factors = SVD(factors=4, biases="none").fit(sample_store()).factors
    assert not factors.users.biases.any()
    assert not factors.items.biases.any()


def test_under_item_means_an_unknown_user_gets_the_items_mean():
    users, items, ratings, _ = sample_columns()
    model = SVD(factors=4, biases="item-mean").fit(store_of(users, items, ratings))
    assert model.predict("stranger", 10) == pytest.approx(ratings[items == 10].mean())


def test_a_time_model_asks_for_dates():
    with pytest.raises(InputError, match="needs the ratings' dates"):
        TimeSVDpp().fit(store_of(*sample_columns()[:3]))


@pytest.mark.parametrize("name", ["timesvd++", "bayes"])
def test_an_undated_cell_keeps_the_bias_of_a_user_who_came_on_one_day(name):
    users, items, ratings, _ = sample_columns(users=100)
    model = small(name).fit(store_of(users, items, ratings, 10**9 + 86_400 * users))
    cells = model.store.entries()[0]
    shifts = model.score(cells) - model.score(cells._replace(dates=cells.dates * 0 + NO_DATE))
    assert np.abs(np.bincount(cells.users, shifts) / model.store.sizes(Axis.USER)).mean() < 0.02


def test_content_asks_for_features():
    with pytest.raises(InputError, match="--titles FILE"):
        Content().fit(sample_store())


@pytest.fixture
def coloured(tmp_path):
    """Even users like red items, and odd ones heavy items."""
    random, path = np.random.default_rng(0), tmp_path / "items.csv"
    is_red, weights = np.arange(60) % 2, random.uniform(0, 2, 60)
    colours = np.where(is_red, "red|dark", "blue|dark")
    lines = [f"{i:03},{colours[i]},{weights[i]},Title {i}" for i in range(60)]
    path.write_text("\n".join(["id,colour,weight,title", *lines[::-1], "999,green,1,Unrated"]))
    users, items = np.nonzero(random.random((40, 60)) < 0.7)
    ratings = np.where(users % 2, weights[items], 2 * is_red[items]).round(1)
    return store_of(users, [f"{item:03}" for item in items], ratings), str(path)


def test_content_reads_labels_and_numbers_from_a_table(coloured):
    store, path = coloured
    model = Content(features=path).fit(store)
    assert model.learned.features == ["colour=blue", "colour=red", "weight"]
    assert np.abs(own_scores(model) - store.entries()[1]).mean() < 0.15


def test_content_scores_an_item_without_ratings_by_its_features(coloured):
    store, path = coloured
    model = Content(features=path).fit(store.keep(store.entries()[0].items > 1))
    blue, red = model.predict(0, ["000", "001"])
    assert red > blue + 0.5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,size\na,1\nb,2", "must hold item IDs"),
        ("id,size\n001,1\n001,2", "more than one row"),
        ("id,size\n001,1\n002,1", "no column that tells"),
    ],
)
def test_a_useless_table_of_features_is_refused(coloured, tmp_path, text, cause):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        Content(features=str(tmp_path / "bad.csv")).fit(coloured[0])
