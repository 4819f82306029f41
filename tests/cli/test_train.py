import numpy as np
import pytest

from ptree.predict import SVD, load
from tests.samples import sample_store

SMALL_SVD = ("-m", "svd", "--set", "factors=4")


@pytest.fixture
def data(tmp_path):
    sample_store().save(tmp_path / "ratings.ptree")
    return tmp_path / "ratings.ptree"


def test_the_file_predicts_as_the_same_model_fitted_in_python(ptree_cli, data, tmp_path):
    report = ptree_cli("train", data, *SMALL_SVD, "-o", tmp_path / "m", "--json").json
    saved, fresh = load(tmp_path / "m"), SVD(factors=4).fit(sample_store())
    pairs = fresh.store.pairs()
    assert np.array_equal(saved.answer(pairs).predictions, fresh.answer(pairs).predictions)
    assert saved.learned.history == fresh.learned.history
    assert report["regularisation"] == fresh.learned.history.chosen["regularisation"]
    assert report["curve"][report["epochs"] - 1]["training"] == report["training_rmse"]


def test_the_learning_curve_is_drawn(ptree_cli, data, tmp_path):
    plot = tmp_path / "curve.svg"
    outcome = ptree_cli("train", data, *SMALL_SVD, "-o", tmp_path / "m", "--plot", plot)
    assert "validation rmse" in outcome.out
    assert "validation" in plot.read_text()


def test_a_model_without_epochs_is_saved_but_has_no_curve(ptree_cli, data, tmp_path):
    arguments = "train", data, "-m", "baseline", "-o", tmp_path / "m"
    refused = ptree_cli(*arguments, "--plot", tmp_path / "curve.png")
    assert (refused.code, "no learning curve" in refused.err) == (2, True)
    assert ptree_cli(*arguments).code == 0
    assert load(tmp_path / "m").name == "baseline"


def test_divergence_leaves_the_earlier_file(ptree_cli, data, tmp_path):
    (tmp_path / "m").write_text("earlier")
    outcome = ptree_cli("train", data, *SMALL_SVD, "--set", "rate=50", "-o", tmp_path / "m")
    assert (outcome.code, "diverged in epoch 1" in outcome.err) == (2, True)
    assert (tmp_path / "m").read_text() == "earlier"


def test_held_out_pairs_are_not_learned(ptree_cli, data, tmp_path):
    pairs = sample_store().pairs(np.arange(5))
    lines = [f"{user},{item}" for user, item in zip(pairs.users, pairs.items, strict=True)]
    (tmp_path / "held.csv").write_text("\n".join(["user,item", *lines]))
    held = "--holdout", tmp_path / "held.csv"
    report = ptree_cli("train", data, "-m", "mean", *held, "-o", tmp_path / "m", "--json").json
    assert report["ratings"] == len(sample_store()) - 5


def test_the_ratings_are_not_overwritten_by_the_model(ptree_cli, data):
    before = data.read_bytes()
    assert ptree_cli("train", data, "-m", "mean", "-o", data).code == 2
    assert data.read_bytes() == before


def test_the_calibration_is_saved_only_when_asked_for(ptree_cli, data, tmp_path):
    for asked in ((), ("--confidence",)):
        assert ptree_cli("train", data, "-m", "baseline", *asked, "-o", tmp_path / "m").code == 0
        assert ("calibration" in vars(load(tmp_path / "m"))) == bool(asked)
