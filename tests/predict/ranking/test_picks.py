from dataclasses import replace

import numpy as np
import pytest

from ptree.errors import InputError
from ptree.predict import Picks, load
from ptree.predict.models.model import Newcomer
from ptree.predict.ranking.liking import least_liked
from ptree.predict.ranking.products import support_product
from ptree.predict.ranking.spectrum import support_spectrum
from ptree.store.build import store_of
from ptree.store.pairs import Cells
from ptree.store.rows import Axis
from tests.samples import sample_columns, sample_store

PANELS = {"head": 70, "inputs": 40}


@pytest.fixture(scope="module")
def store():
    return sample_store(users=150, items=150)


def bits_of(store, liked=4):
    cells, ratings = store.entries()
    bits = np.zeros((len(store.users), len(store.items), 2))
    bits[cells.users, cells.items] = np.column_stack([np.ones(cells.size), ratings >= liked])
    return bits


def regressed(bits, target, inputs, penalty, dropout):
    """Every user's score for one item, by a ridge regression of its own."""
    design = bits[:, [item for item in inputs if item != target]].reshape(len(bits), -1)
    gram, kinds = design.T @ design, bits.shape[2]
    same_item = np.kron(np.eye(len(gram) // kinds), np.ones((kinds, kinds)))
    penalised = gram * (1 + same_item * dropout / (1 - dropout)) + penalty * np.eye(len(gram))
    return design @ np.linalg.solve(penalised, design.T @ bits[:, target, -1])


def all_scores(model):
    return model.score_items(np.arange(len(model.store.users)))


@pytest.mark.parametrize("dropout", [0, 0.4])
@pytest.mark.parametrize("shape", [{}, PANELS])
def test_scores_are_those_of_one_regression_for_each_item(store, shape, dropout):
    model = Picks(penalty=9, dropout=dropout, prior=0, **shape).fit(store)
    bits, scores, targets = bits_of(store), all_scores(model), []
    for panel in model.learned.panels:
        targets += panel.items[: panel.targets].tolist()
        for target in panel.items[: panel.targets : 5]:
            expected = regressed(bits, target, panel.items, 9, dropout)
            assert scores[:, target] == pytest.approx(expected, abs=1e-4)
    assert sorted(targets) == list(range(150))
    assert len(model.learned.panels) == (5 if shape else 1)


def test_clicks_have_one_input_an_item():
    users, items, _, _ = sample_columns()
    clicks = replace(store_of(users, items, 1), clicks=True)
    model = Picks(penalty=5, dropout=0, prior=0).fit(clicks)
    expected = regressed(bits_of(clicks)[..., :1], 3, range(40), 5, 0)
    assert all_scores(model)[:, 3] == pytest.approx(expected, abs=1e-4)
    assert "prediction" not in model.recommend(1)


def test_panels_gather_items_with_the_same_audience():
    chances = np.kron(np.eye(4), np.ones((50, 16))) * 0.6 + 0.01
    users, items = np.nonzero(np.random.default_rng(0).random(chances.shape) < chances)
    store = store_of([*users, *range(200)], [*items * 5 % 64, *[64] * 200], 1)
    _, *panels = Picks(head=1, inputs=32).fit(store).learned.panels
    audiences = {frozenset(np.arange(16 * k, 16 * k + 16) * 5 % 64) for k in range(4)}
    assert {frozenset(panel.items[: panel.targets]) for panel in panels} == audiences


def test_effects_and_the_prior_add_up_to_the_score(store):
    model, picks = Picks(**PANELS).fit(store), np.arange(150)
    rated = store.rows(Axis.USER).take(np.full(150, 7))
    effects = model.effects(rated, store.values, picks).reshape(150, -1)
    prior = 0.01 * bits_of(store)[..., 1].mean(axis=0)
    assert effects.sum(axis=1) + prior == pytest.approx(all_scores(model)[7], abs=1e-6)


def test_a_batch_a_single_user_a_newcomer_and_cells_agree(store):
    model, rated = Picks(**PANELS).fit(store), store.rows(Axis.USER).part(slice(9, 10))
    expected, items = all_scores(model)[9], np.arange(150)
    newcomer = Newcomer(rated.numbers.astype(int), store.values[rated.codes])
    assert (model.score_items(np.array([9]))[0] == expected).all()
    assert (model.score_newcomer(newcomer, items) == expected).all()
    assert (model.score(Cells.of(np.full(150, 9), items)) == expected).all()


@pytest.mark.parametrize("run", [{"threads": 8}, {"engine": "hpvd"}, {"engine": "vphd"}])
def test_the_bytes_depend_on_neither_threads_nor_engine(run):
    store, shape = sample_store(users=200, items=700), {"head": 400, "inputs": 256}
    expected = all_scores(Picks(threads=1, **shape).fit(store))
    assert all_scores(Picks(**run, **shape).fit(store)).tobytes() == expected.tobytes()


def test_a_saved_model_gives_the_same_list(store, tmp_path):
    model = Picks(**PANELS).fit(store)
    model.save(tmp_path / "picks")
    assert load(tmp_path / "picks").recommend(4).equals(model.recommend(4))


@pytest.mark.parametrize("change", [{"liked": 3}, {"penalty": 3}, {"prior": 1}, {"head": 20}])
def test_each_setting_changes_the_scores(store, change):
    assert not np.allclose(all_scores(Picks(**change).fit(store)), all_scores(Picks().fit(store)))


@pytest.mark.parametrize(
    ("scale", "liked"), [((1, 5), 4), ((0.5, 5), 4), ((0, 10), 7), ((0, 1), 1), ((3, 3), 3)]
)
def test_liked_is_the_top_of_the_scale(scale, liked):
    grid = np.arange(scale[0], scale[1] + 0.1, 0.5 if scale[0] == 0.5 else 1)
    assert grid[grid >= least_liked(store_of(0, np.arange(len(grid)), grid))][0] == liked


def test_refusals(store):
    with pytest.raises(InputError, match="only ranks"):
        Picks().fit(store).predict(1, 10)
    with pytest.raises(InputError, match="above the highest rating"):
        Picks(liked=6).fit(store)
    with pytest.raises(InputError, match="predicts no rating"):
        Picks(rater="picks")
    with pytest.raises(InputError, match="singular"):
        Picks(penalty=1e-30, dropout=0).fit(store_of(1, [1, 2], 5))


@pytest.mark.parametrize("width", [1, 16, 37])
def test_the_support_product_is_a_matrix_product(store, width):
    table = np.random.default_rng(0).integers(-9, 9, (150, width))
    assert (support_product(store.rows(Axis.USER), table) == bits_of(store)[..., 0] @ table).all()


def test_a_spectrum_of_full_rank_is_the_matrix():
    store = sample_store(items=12)
    users, items = support_spectrum(store, 16, seed=0)
    assert users @ items.T == pytest.approx(bits_of(store)[..., 0], abs=1e-4)
