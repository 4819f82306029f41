import tomllib

import numpy as np
import pytest

from ptree.errors import InputError
from ptree.predict import make_model
from ptree.predict.evaluation.errors import rmse
from ptree.predict.evaluation.holdout import validation_part
from ptree.predict.models.baseline import Baseline
from ptree.predict.models.registry import MODELS
from ptree.predict.tuning import trials
from ptree.predict.tuning.knobs import knobs_of, usual_knobs
from ptree.predict.tuning.search import tune
from tests.samples import sample_store


@pytest.fixture(scope="module")
def store():
    return sample_store(users=150, items=60)


def tried(tuning, key):
    return tuning.table[key].to_list()


def test_apt2_keeps_a_step_that_helps_and_shortens_one_that_fails(store, monkeypatch):
    monkeypatch.setattr(trials, "_score", lambda m, _: 1 + abs(m.settings.user_shrinkage - 19))
    tuning = tune("baseline", store, "user_shrinkage", passes=1, tries=4)
    shorter = 0.5**0.9
    expected = [5, 2.5, 10, 20, 40, 20 * shorter, 20 / shorter]
    assert tried(tuning, "user_shrinkage") == pytest.approx(expected, rel=1e-3)
    assert tuning.model.settings.user_shrinkage == 20


def test_an_integer_moves_by_one_and_a_zero_tries_a_little(store):
    model = Baseline(sweeps=1, item_shrinkage=0)
    tuning = tune(model, store, ["sweeps", "item_shrinkage"], passes=1, tries=1, step=0.99)
    assert tried(tuning, "sweeps")[:2] == [1, 2]
    assert 0 < tried(tuning, "item_shrinkage")[2] <= 0.1


@pytest.mark.parametrize(
    "start", [{"regularisation": 30}, {"regularisation": 0.001, "rate": 0.0005}, {"rate": 50}]
)
def test_poor_and_diverging_starts_reach_the_default(store, start):
    plain = {"model": "svd", "factors": 4, "epochs": 30}
    default = tune(make_model(plain), store, scan={"factors": [4]}).best.score
    tuning = tune(make_model(plain | start), store, ["regularisation", "rate"])
    assert (tuning.trials[0].score or np.inf) > default + 0.1
    assert tuning.best.score < default + 0.01


def test_a_scan_tries_the_grid_and_its_config_gives_the_best_score(store):
    tuning = tune("item-vote", store, scan={"voters": [2, 20], "similarity": ["cosine", "pearson"]})
    assert tried(tuning, "voters")[1:] == [2, 2, 20, 20]
    assert tuning.best.score == tuning.table["rmse"][1:].min()
    training, pairs = validation_part(store, 0)
    model = make_model(tomllib.loads(tuning.config)).fit(training)
    assert rmse(model.answer(pairs).predictions, pairs.ratings) == tuning.best.score
    assert len(tuning.plot().axes) == 3


def test_an_interrupted_search_resumes_without_repeating_a_trial(store, tmp_path, monkeypatch):
    whole, scored, score = tune("baseline", store), [], trials._score

    def interrupted(model, pairs):
        scored.append(model.recipe)
        if len(scored) == 8:
            raise KeyboardInterrupt
        return score(model, pairs)

    monkeypatch.setattr(trials, "_score", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tune("baseline", store, journal=tmp_path / "trials")
    resumed = tune("baseline", store, journal=tmp_path / "trials")
    assert resumed.fits == whole.fits - 7 == len(scored) - 8
    assert resumed.table.drop("seconds").equals(whole.table.drop("seconds"))


def test_trials_of_other_data_or_seeds_are_kept_but_not_used(store, tmp_path):
    searches = [(Baseline(), store), (Baseline(seed=1), store), (Baseline(), sample_store())]
    fits = [tune(*s, scan={"sweeps": [1]}, journal=tmp_path / "t").fits for s in searches * 2]
    assert fits == [2, 2, 2, 0, 0, 0]


def test_another_file_is_not_taken_for_a_journal(store, tmp_path):
    (path := tmp_path / "notes").write_text("1,2,3\n")
    with pytest.raises(InputError, match="line 1: not a trial"):
        tune("baseline", store, journal=path)
    assert path.read_text() == "1,2,3\n"


def test_keys_reach_into_sides_bases_and_members(store):
    blend = make_model({"model": "blend", "members": ["mean", "vote"], "sessions": False})
    tuning = tune(blend, store, "members.1.item.base.user_shrinkage", passes=1, tries=1)
    assert tuning.table["rmse"].n_unique() == 3


def test_a_model_that_only_ranks_is_tuned_for_the_highest_ndcg(store):
    tuning = tune("picks", store, scan={"penalty": [0.01, 100]})
    assert tuning.best.score == tuning.table["ndcg"][1:].max() > tuning.table["ndcg"][1:].min()


@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"mean", "blend"}))
def test_every_model_has_usual_settings(name):
    model = make_model(name)
    assert 0 < len(usual_knobs({k.key: k for k in knobs_of(model.settings)}, model.recipe)) < 12


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("svd", {"vary": "factor"}, "nearest is 'factors'"),
        ("svd", {"vary": "biases"}, "not a number"),
        ("svd", {"scan": {"factors": [4, 0]}}, "factors = 0"),
        ("svd", {"scan": {"rate": [90.0]}}, "every trial failed.*diverged"),
        ("svd", {"validation": 0.9}, "share"),
        ("picks", {"vary": "penalty"}, "not set"),
        ("mean", {}, "no usual settings"),
    ],
)
def test_bad_searches_are_named(store, model, options, message):
    with pytest.raises(InputError, match=message):
        tune(model, store, **options)


def test_a_search_that_loses_to_the_defaults_starts_again_from_them(store, monkeypatch):
    def two_valleys(model, _):
        shrinkage = model.settings.user_shrinkage
        return min(1 + abs(shrinkage - 10) / 10, 2 + abs(shrinkage - 1000) / 1000)

    monkeypatch.setattr(trials, "_score", two_valleys)
    trapped = Baseline(user_shrinkage=1000)
    assert tune(trapped, store, "user_shrinkage").best.score == 2
    assert tune(trapped, store).best.score == 1


def test_an_unset_setting_starts_at_the_value_in_use(store):
    damping = make_model("item-vote").settings.resolved_damping
    tuning = tune("item-vote", store, "damping", passes=1, tries=1)
    assert tried(tuning, "damping")[-3:] == [damping, damping / 2, damping * 2]
