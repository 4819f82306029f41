import numpy as np
import pytest

import ptree
from ptree.store.rows import Axis, blank_rows
from ptree.synth.choices import OPEN, Urns, choose
from ptree.synth.effects import FIRST_DAY, LAST_DAY, NOISE
from ptree.synth.shape import item_counts, shape_of, user_counts

NETFLIX = 100_480_507, 480_189, 17_770


@pytest.fixture(scope="module")
def data():
    return ptree.synthesize(300_000, seed=1)


def visits_of(data):
    """Each entry's position in the effects' days."""
    cells, effects = data.store.entries()[0], data.effects
    owners = np.repeat(np.arange(len(data.store.users)), np.diff(effects.day_starts))
    keys = cells.users.astype(int) << 20 | cells.dates // 86_400
    visits = np.searchsorted(owners << 20 | effects.days, keys)
    assert np.array_equal(effects.days[visits], cells.dates // 86_400)
    return visits


def test_the_benchmark_shapes():
    assert shape_of(10**7, None, None) == (69_878, 10_677)
    assert shape_of(10**8, None, None) == shape_of(NETFLIX[0], None, None) == NETFLIX[1:]


@pytest.mark.parametrize(
    ("counts_of", "quantiles", "squares"),
    [
        (user_counts, [1, 96, 541, 1_390, 17_653], 6.5e10),
        (item_counts, [3, 561, 12_304, 97_128, 232_944], 5.6e12),
    ],
)
def test_counts_at_full_size_are_netflixs(counts_of, quantiles, squares):
    counts = counts_of(*NETFLIX, skew=1)
    assert counts.sum() == NETFLIX[0]
    assert np.quantile(counts, [0, 0.5, 0.9, 0.99, 1]) == pytest.approx(quantiles, rel=0.03)
    assert (counts**2).sum() == pytest.approx(squares, rel=0.02)


def test_items_get_about_their_planned_counts(data):
    sizes = np.sort(data.store.sizes(Axis.ITEM))
    planned = item_counts(len(data.store), len(data.store.users), len(sizes), skew=1)
    shares = [0.5, 0.9, 0.99]
    assert np.quantile(sizes, shares) == pytest.approx(np.quantile(planned, shares), 0.1, 4)


@pytest.mark.parametrize(
    ("ratings", "shape"),
    [
        (1, {}),
        (57, {}),
        (600, {"users": 20, "items": 30}),
        (5_000, {"users": 5_000}),
        (5_000, {"items": 3, "levels": 2}),
        (5_000, {"skew": 0, "levels": 1_000}),
        (5_000, {"skew": 3}),
    ],
)
def test_any_shape_is_exact(ratings, shape):
    store = ptree.synthesize(ratings, **shape).store
    cells, values = store.entries()
    assert len(set(zip(cells.users, cells.items, strict=True))) == len(store) == ratings
    for axis in Axis:
        assert store.sizes(axis).min() >= 1
        assert len(store.ids(axis)) == shape.get(f"{axis.noun}s", len(store.ids(axis)))
    assert 1 <= values.min() <= values.max() <= shape.get("levels", 5)
    assert ptree.read(store.pairs()).digest == store.digest


@pytest.mark.parametrize(
    "shape", [{"users": 2, "items": 2}, {"users": 0}, {"levels": 1}, {"skew": -1}, {"seed": -1}]
)
def test_impossible_shapes(shape):
    with pytest.raises(ptree.InputError):
        ptree.synthesize(100, **shape)


def test_stars_and_dates(data):
    shares = 100 * data.store.histogram / len(data.store)
    assert shares == pytest.approx([4.6, 10.1, 28.7, 33.6, 23.1], abs=0.2)
    assert FIRST_DAY <= data.effects.days.min() <= data.effects.days.max() <= LAST_DAY


def test_the_seed_alone_decides(data):
    with ptree.use_threads(1):
        again = ptree.synthesize(300_000, seed=1)
    assert again.store.digest == data.store.digest
    assert again.probe.users.equals(data.probe.users)
    assert ptree.synthesize(999, seed=1).store.digest != ptree.synthesize(999, seed=2).store.digest


def test_the_probe_is_among_each_users_last_nine(data):
    store, rows = data.store, data.store.rows(Axis.USER)
    cells = store.cells(data.probe)
    assert len(set(store.find(cells))) == cells.size == pytest.approx(0.014 * len(store), rel=0.01)
    assert np.array_equal(store.entries(store.find(cells))[1], data.probe.ratings)
    for user, day in zip(cells.users, cells.dates, strict=True):
        assert (store.dates[rows.extent(user)] > day).sum() < 9


def test_every_planted_effect_shows_in_the_ratings(data):
    (cells, ratings), effects, visits = data.store.entries(), data.effects, visits_of(data)
    users, items, days = cells.users, cells.items, effects.days[visits]
    away = days - effects.mean_days[users]
    terms = [
        effects.user_biases[users],
        effects.item_biases[items],
        (effects.user_factors[users] * effects.item_factors[items]).sum(axis=1),
        effects.day_biases[visits],
        effects.user_drifts[users] * np.sign(away) * np.abs(away) ** 0.4,
        effects.item_drifts[items] * np.interp(days, [FIRST_DAY, LAST_DAY], [-1, 1]),
    ]
    assert effects.scores(users, items, visits) == pytest.approx(sum(terms), abs=1e-4)
    design = np.column_stack([*terms, np.ones(len(ratings))])
    weights = np.linalg.lstsq(design, ratings)[0]
    assert weights[:-1] == pytest.approx(0.92, abs=0.08)  # the scale's ends flatten them a little
    assert (ratings - design @ weights).std() == pytest.approx(NOISE, abs=0.05)


def test_tastes_shape_choices_and_genres(data):
    cells, effects = data.store.entries()[0], data.effects
    liking = (effects.user_factors[cells.users] * effects.item_factors[cells.items]).sum(axis=1)
    assert liking.mean() > 0.05
    genres = data.store.titles["genres"].list
    action, romance = (genres.contains(genre).to_numpy() for genre in ("Action", "Romance"))
    assert effects.item_factors[romance, 0].max() < effects.item_factors[action, 0].min()
    assert data.store.titles["title"].is_unique().all()


def test_drawing_matches_numpys_without_replacement():
    weights, users = np.array([[50, 20, 10, 5, 2, 1, 1, 1.0]]), 4_000
    rows = blank_rows(np.full(users, 5))
    rows.numbers[:] = OPEN
    choose(rows, np.zeros(users, int), Urns(weights, weights.cumsum(axis=1)), seed=3)
    random, chances = np.random.default_rng(0), weights[0] / weights.sum()
    expected = np.concatenate([random.choice(8, 5, False, chances) for _ in range(users)])
    assert np.bincount(rows.numbers) == pytest.approx(np.bincount(expected), abs=0.035 * users)
