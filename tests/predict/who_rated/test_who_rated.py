import numpy as np
import polars as pl
import pytest

from ptree.errors import InputError
from ptree.predict.who_rated.features import History
from ptree.predict.who_rated.forecast import WhoRated
from ptree.predict.who_rated.network import Network
from ptree.predict.who_rated.periods import Period, period_of
from ptree.predict.who_rated.report import _measures, who_rated_report
from ptree.predict.who_rated.sampling import Sample, contest_sample, uniform_sample
from ptree.runtime.threads import use_threads
from ptree.store.build import store_of
from ptree.store.pairs import Pairs

DAY = 86_400
START = 12_000 * DAY
CUTOFF, END = START + 300 * DAY, START + 400 * DAY


@pytest.fixture(scope="module")
def columns():
    """Users keep mostly to the items of their own third of the catalogue."""
    random = np.random.default_rng(0)
    is_alike = np.arange(300)[:, None] % 3 == np.arange(150) % 3
    chances = np.where(is_alike, 0.5, 0.02) * random.uniform(0.3, 1.5, 150)
    users, items = np.nonzero(random.random(chances.shape) < chances)
    days = random.integers(0, 400, len(users))
    return users, items, random.integers(1, 6, len(users)), START + DAY * days


@pytest.fixture(scope="module")
def store(columns):
    return store_of(*columns)


@pytest.fixture(scope="module")
def forecast(store):
    return WhoRated(store, CUTOFF, 100, pairs=10_000)


@pytest.fixture(scope="module")
def asked():
    return Pairs.of(*np.random.default_rng(1).integers(0, [310, 160], (500, 2)).T)


def test_ratings_after_the_cutoff_change_no_feature_and_no_chance(columns, forecast, asked):
    """The other future has new IDs that change the ID order, and ratings off the scale."""
    later = [
        ("a", 3, 77, CUTOFF),
        (305, "b", -1, END),
        *((305, item, 0.5, CUTOFF + item) for item in range(160)),
    ]
    earlier = [row for row in zip(*columns, strict=True) if row[3] < CUTOFF]
    for rows in (earlier, earlier + later):
        store = store_of(*zip(*rows, strict=True))
        assert History(store, CUTOFF).features(asked).equals(forecast.history.features(asked))
    assert WhoRated(store, CUTOFF, 100, pairs=10_000).answer(asked).equals(forecast.answer(asked))
    assert not History(store, CUTOFF + 1).features(asked).equals(forecast.history.features(asked))


def test_features_follow_their_definitions(columns, forecast):
    users, items, ratings, dates = (column[columns[3] < CUTOFF] for column in columns)
    found = forecast.history.features(Pairs.of([5, 999], 8))
    raters = [set(users[items == item]) for item in range(150)]
    cosines = [
        len(raters[8] & raters[item]) / np.sqrt(len(raters[8]) * len(raters[item]))
        for item in items[users == 5]
    ]
    expected = {
        "user_count": np.log((users == 5).sum()),
        "user_recency": np.log1p((CUTOFF - dates[users == 5].max()) / DAY),
        "item_age": np.log1p((CUTOFF - dates[items == 8].min()) / DAY),
        "item_mean": ratings[items == 8].mean(),
        "mean_similarity": np.sqrt(np.mean(cosines)),
        "highest_similarity": max(cosines),
    }
    assert found.select(list(expected)).row(0, named=True) == pytest.approx(expected, 1e-5)
    assert [name for name in found.columns if found[name][1] is not None] == [
        name for name in found.columns if name.startswith("item_") and "cluster" not in name
    ]


@pytest.mark.parametrize("name", ["low_rank", "taste", "user_cluster_lift", "item_cluster_lift"])
def test_pair_features_find_the_planted_groups(forecast, name):
    users = np.arange(100)
    alike, unlike = (forecast.history.features(Pairs.of(users, users + k))[name] for k in (0, 1))
    assert (alike > unlike).mean() > 0.7


@pytest.mark.parametrize("draw", [contest_sample, uniform_sample])
def test_a_sample_has_the_true_share_of_positives(columns, store, draw):
    users, items, _, dates = columns
    period, when = Period(CUTOFF, END - 30 * DAY), np.full((300, 150), np.inf)
    when[users, items] = dates
    rated = (when >= period.start) & (when < period.stop)
    weights = np.outer(rated.sum(axis=1), rated.sum(axis=0)) if draw is contest_sample else 1
    sample = draw(store, period, 200_000, np.random.default_rng(0))
    cells = store.cells(sample.pairs)
    assert (when[cells.users, cells.items] >= CUTOFF).all()
    assert (rated[cells.users, cells.items] == sample.rated).all()
    expected = np.average(rated, weights=weights * (when >= CUTOFF))
    assert np.average(sample.rated, weights=sample.weights) == pytest.approx(expected, 0.03)


@pytest.mark.parametrize("sampling", ["contest", "uniform"])
def test_the_network_beats_its_rivals_and_is_calibrated(store, sampling):
    report = who_rated_report(WhoRated(store, CUTOFF, sampling=sampling, pairs=20_000))
    network, *rivals = report.measures.to_dicts()
    assert network["rmse"] < min(rival["rmse"] for rival in rivals)
    assert network["auc"] > 0.75
    assert network["calibration_error"] < 0.5 * report.facts["share_rated"]
    assert rivals[-1]["rmse"] == pytest.approx(np.sqrt(report.facts["share_rated"]))


def test_measures_weigh_the_positives():
    sample = Sample(None, np.array([True, True, False, False]), odds=0.5)
    found = _measures(np.array([0.9, 0.4, 0.65, 0.1]), sample, np.array([True, False, False, True]))
    assert found["rmse"] == pytest.approx(np.sqrt((0.005 + 0.18 + 0.4225 + 0.01) / 3))
    assert found["rmse_returning"] == pytest.approx(0.1)
    assert found["auc"] == 0.75
    assert (found["accuracy_0.6"], found["accuracy_0.7"]) == pytest.approx((1.5 / 3, 2.5 / 3))


def test_every_asked_pair_is_answered_and_flagged(columns, forecast):
    user, item = (column[columns[3].argmin()] for column in columns[:2])
    table = forecast.answer(Pairs.of([user, "new", user], [item, item, "new"]))
    assert table.select(pl.col(bool)).to_numpy().tolist() == np.eye(3, dtype=bool).tolist()
    assert table["probability"][0] == 0
    assert table["probability"][1:].is_between(0, 1, closed="none").all()
    assert 0 < forecast.predict("new", "new")[0] < 1
    assert not len(forecast.predict([], []))


def test_the_bytes_depend_on_neither_threads_nor_engine(store, forecast, asked):
    with use_threads(7):
        other = WhoRated(store, CUTOFF, 100, pairs=10_000, engine="vphd")
        assert other.answer(asked).equals(forecast.answer(asked))


def test_periods(store):
    last = END - DAY
    assert period_of(store, "2003-01-02", 2) == (12_054 * DAY, 12_056 * DAY)
    assert period_of(store, CUTOFF, None) == (CUTOFF, last + 1)
    assert period_of(store, None, None).start == last + 1
    assert period_of(store, None, None).length == pytest.approx(40 * DAY, 0.1)


def test_refusals(columns, store):
    with pytest.raises(InputError, match="needs dates"):
        WhoRated(store_of(*columns[:3]))
    with pytest.raises(InputError, match="no rating is before the cut-off"):
        WhoRated(store, "1990-01-01")
    with pytest.raises(InputError, match="too few dates"):
        WhoRated(store, START + 1)
    with pytest.raises(InputError, match="cannot last"):
        WhoRated(store, CUTOFF, days=0)
    with pytest.raises(InputError, match="too little was rated"):
        who_rated_report(WhoRated(store, END, pairs=1000))


def test_what_is_learned_by_heart_is_not_trusted():
    """The features tell the users apart, and say nothing else about their labels."""
    random, users = np.random.default_rng(0), np.repeat(np.arange(90), 50)
    names = ["user_count", "item_count", *(f"noise_{k}" for k in range(30))]
    features, rated = pl.DataFrame(random.normal(size=(90, 32))[users], names), users % 2 == 0
    assert Network(features, rated, users, seed=0).chances(features).std() < 0.1
