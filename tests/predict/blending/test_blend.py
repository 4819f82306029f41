import numpy as np
import pytest

from ptree.errors import InputError
from ptree.predict import load, make_model
from ptree.predict.blending.blend import Blend
from ptree.predict.blending.mixing import Mixture
from ptree.predict.blending.probes import probe_of
from ptree.predict.blending.sessions import REACHES, Diary
from ptree.predict.evaluation.errors import rmse
from ptree.predict.evaluation.holdout import validation_part
from ptree.predict.factors.svd import SVD
from ptree.predict.factors.terms import Units
from ptree.predict.models.biases import fit_biases
from ptree.predict.models.model import Newcomer
from ptree.store.build import store_of
from ptree.store.pairs import Cells
from tests.samples import SCALES, sample_columns, sample_store

QUICK = ["baseline", {"model": "svd", "factors": 4}, "item-vote"]


@pytest.fixture(scope="module")
def store():
    return sample_store(users=300, items=80)


@pytest.fixture(scope="module")
def blend(store):
    return Blend(members=QUICK).fit(store)


def error_of(model, pairs):
    return rmse(model.answer(pairs).predictions, pairs.ratings)


def test_a_poor_member_does_no_harm(store):
    training, test = validation_part(store, 5, 0.2)
    blend = Blend(members=["mean", *QUICK]).fit(training)
    errors = [error_of(member, test) for member in blend.members]
    assert error_of(blend, test) < min(errors) + 0.005 < np.mean(errors) - 0.05


def test_members_are_scored_without_the_probe_and_refitted_with_it(store, blend):
    rest, cells, ratings = probe_of(store, 0, False, 0.1, 200_000)
    assert not rest.holds(cells).any()
    unseen = make_model("baseline").fit(rest).answer(cells).predictions
    assert blend.report["rmse"][0] == pytest.approx(rmse(unseen, ratings))
    assert all(member.store is store for member in blend.members)


def test_the_report_names_each_part(blend):
    report = {row["member"]: row for row in blend.report.to_dicts()}
    assert list(report)[:4] == ["baseline", "svd", "item-vote", "constant"]
    assert blend.report["weight"].sum() == pytest.approx(1)
    assert report["svd"]["cost"] > 0.01 > abs(report["baseline"]["cost"])
    assert report["blend"]["rmse"] <= report["svd"]["rmse"]


def test_weights_follow_the_support_where_that_helps():
    random = np.random.default_rng(0)
    truth, sizes = random.normal(size=5000), list(random.choice([3, 300], (2, 5000)))
    is_heavy = sizes[0] > 10
    scores = truth + random.normal(size=(2, 5000)) * np.where([is_heavy, ~is_heavy], 0.1, 1)
    flat, tilted = (Mixture.fitted(scores, truth, sizes, [None, p]) for p in (np.inf, None))
    assert rmse(tilted.mix(scores, sizes), truth) < 0.8 * rmse(flat.mix(scores, sizes), truth)
    assert tilted.slopes[0, 0] > 0.1 > -0.1 > tilted.slopes[0, 1]


def test_sessions_find_pages_that_were_given_one_mark():
    users, items, ratings, _ = sample_columns(users=300, items=80)
    pages = np.arange(len(users)) // 5
    is_lazy = np.random.default_rng(0).random(pages.max() + 1)[pages] < 0.5
    ratings = np.where(is_lazy, ratings[pages * 5], ratings)
    training, test = validation_part(store_of(users, items, ratings, 10**9 + 600 * pages), 1)
    plain, corrected = (Blend(members=QUICK, sessions=on).fit(training) for on in (False, True))
    assert error_of(corrected, test) < error_of(plain, test) - 0.05


def test_the_sums_of_each_window_match_a_plain_loop():
    users, items, ratings, _ = sample_columns(users=8)
    random = np.random.default_rng(1)
    store = store_of(users, items, ratings, 10**9 + random.choice([0, 5, 6, 70, 10**6], len(users)))
    units, biases, (cells, ratings) = Units.of(store), fit_biases(store), store.entries()
    guesses = random.normal(size=cells.size)
    sums = Diary.of(store, biases, units).sums(cells, guesses)
    for cell, (user, item, date) in enumerate(zip(*cells, strict=True)):
        for window, reach in enumerate(REACHES):
            near = np.abs(cells.dates.astype(int) - int(date)) <= reach
            held = near & (cells.users == user) & (cells.items != item)
            gaps = (ratings[held] - store.mean) / store.deviation - guesses[cell]
            bell, bias = (1 + gaps**2) ** -2, biases.items[cells.items[held]] / store.deviation
            expected = [held.sum(), *map(sum, (gaps, gaps**2, bell, bell * gaps, bias))]
            assert sums[:, window, cell] == pytest.approx(expected)


def test_a_base_that_is_also_a_member_is_fitted_once_for_each_stage(store, monkeypatch):
    sizes, learn = [], SVD.learn
    monkeypatch.setattr(SVD, "learn", lambda m, s, k: sizes.append(len(s)) or learn(m, s, k))
    voters = [{"model": name, "base": QUICK[1]} for name in ("item-vote", "user-vote")]
    blend = Blend(members=[voters[0], "mean", QUICK[1], voters[1]]).fit(store)
    assert sizes == [len(store) - len(store) // 10, len(store)]
    assert blend.report["member"][0] == "item-vote on svd"


def test_the_same_bytes_saved_singly_and_on_other_threads(store, blend, tmp_path):
    pairs = store.pairs()
    expected = blend.answer(pairs).predictions
    blend.save(tmp_path / "blend")
    for other in (load(tmp_path / "blend"), Blend(members=QUICK, threads=3).fit(store)):
        assert np.array_equal(other.answer(pairs).predictions, expected)
        assert other.report.equals(blend.report)
    assert blend.answer(pairs.take(np.array([17]))).predictions[0] == expected[17]


def test_lists_and_newcomers_agree_with_scores(store, blend):
    items = np.arange(len(store.items))
    scores = blend.score(Cells.of(np.full_like(items, 7), items))
    cells, ratings = store.entries()
    own = Newcomer(cells.items[cells.users == 7], ratings[cells.users == 7])
    unseen = np.setdiff1d(items, own.items)
    assert blend.score_items(np.array([3, 7]))[1, unseen] == pytest.approx(scores[unseen], abs=1e-5)
    assert rmse(blend.score_newcomer(own, unseen), scores[unseen]) < 0.15


@pytest.mark.parametrize("scale", SCALES)
def test_the_default_members_work_on_any_scale_without_dates(scale):
    training, test = validation_part(store_of(*sample_columns(100, scale=scale)[:3]), 0)
    blend = Blend(**{"members.0.sweeps": 20, "members.1.base.sweeps": 20}).fit(training)
    assert "timesvd++" not in blend.report["member"]
    assert error_of(blend, test) < 0.8 * error_of(make_model("baseline").fit(training), test)


@pytest.mark.parametrize("size", [1, 400])
def test_ratings_that_share_nothing_leave_equal_weights(size):
    ids = np.arange(size)
    blend = Blend(members=QUICK).fit(store_of(ids, ids, 1.0 + ids % 5))
    assert blend.report["weight"].to_list() == pytest.approx([1 / 3] * 3)
    assert np.isfinite(blend.predict(ids, ids[::-1])).all()


def test_a_latest_probe_holds_each_users_last_ratings(store):
    rest, cells, _ = probe_of(store, 0, True, 0.1, len(store.users))
    kept = rest.entries()[0]
    assert cells.size > 250
    assert all(d >= kept.dates[kept.users == u].max() for u, _, d in zip(*cells, strict=True))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"members": ["picks"]}, "only ranks"),
        ({"members": ["svdd"]}, "nearest is 'svd'"),
        ({"members": []}, "at least 1"),
        ({"probe": "latest"}, "needs the ratings' dates"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        Blend(**settings).fit(store_of(*sample_columns()[:3]))


def test_a_member_that_is_also_a_base_is_saved_once(store, tmp_path):
    svd = {"model": "svd", "epochs": 1, "regularisation": 0.1}
    blend = Blend(members=[svd, {"model": "item-vote", "base": svd}]).fit(store)
    blend.save(tmp_path / "blend")
    vectors = blend.members[0].factors.users.vectors.tobytes()
    assert (tmp_path / "blend").read_bytes().count(vectors) == 1
    assert load(tmp_path / "blend").predict(1, 2) == blend.predict(1, 2)
