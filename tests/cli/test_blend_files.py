from pathlib import Path

import numpy as np
import polars as pl
import pytest

from ptree.predict.evaluation.errors import rmse
from tests.samples import sample_store

FILES = "baseline.csv", "item-vote.csv"


@pytest.fixture
def errors(ptree_cli, tmp_path, monkeypatch):
    """The RMSEs of two files of predictions of parts/test.csv."""
    monkeypatch.chdir(tmp_path)
    sample_store(users=150).save("store")
    ptree_cli("split", "store", "-o", "parts")
    command = "predict", "store", "-i", "parts/test.csv", "--json"
    return [ptree_cli(*command, "-m", name[:-4], "-o", name).json["rmse"] for name in FILES]


def test_ratings_come_from_the_files_a_probe_or_the_data(ptree_cli, errors):
    own = ptree_cli("blend", *FILES, "-o", "out.csv", "--json").json
    ratings = pl.read_csv(FILES[0])["rating"]
    assert rmse(
        pl.read_csv("out.csv")["prediction"].to_numpy(), ratings.to_numpy()
    ) == pytest.approx(own["rmse"])
    assert own["rmse"] <= min(errors)
    ratings.to_frame().write_csv("bare.txt", include_header=False)
    for name in FILES:
        pl.read_csv(name).drop("rating").write_csv(name)
    assert "no known rating" in ptree_cli("blend", *FILES).err
    for source in (["--probe", "parts/test.csv"], ["--probe", "bare.txt"], ["--data", "store"]):
        assert ptree_cli("blend", *FILES, *source, "--json").json["weights"] == own["weights"]


def test_a_quiz_from_two_constants_states_its_optimism(ptree_cli, errors):
    ratings = pl.read_csv(FILES[0])["rating"].to_numpy()
    quiz = "blend", *FILES, "--rmse", ",".join(map(str, errors))
    given = ptree_cli(*quiz, "--mean", ratings.mean(), "--variance", ratings.var(), "--json").json
    constants = [part for c in (1, 5) for part in ("--constant", f"{c}={rmse(c, ratings)}")]
    assert ptree_cli(*quiz, *constants, "--json").json["weights"] == pytest.approx(given["weights"])
    assert given["optimism"] == pytest.approx(4 * given["rmse"] ** 2 / len(ratings))
    assert "optimism" in ptree_cli(*quiz, *constants).out


def test_weights_apply_to_submissions_in_their_layout(ptree_cli, errors):
    Path("a.txt").write_text("1:\n3\n4\n2:\n2\n")
    Path("b.txt").write_text("3.5\n9\n1\n")
    found = ptree_cli(
        "blend", *FILES, "--apply", "a.txt", "--apply", "b.txt", "-o", "c", "--json"
    ).json
    lines = Path("c").read_text().split()
    expected = np.array([[3, 3.5], [4, 5], [2, 1]]) @ found["weights"] + found["constant"]
    assert (lines.pop(3), lines.pop(0)) == ("2:", "1:")
    assert list(map(float, lines)) == pytest.approx(expected.clip(1, 5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--probe", "parts/train.csv"], "first at pair"),
        (["--rmse", "0.9", "--mean", "3", "--variance", "1"], "2 files of predictions but 1 RMSEs"),
        (["--rmse", "0.9,0.9"], "--mean and --variance"),
        (["--rmse", "0.9,0.9", "--data", "store"], "not on both"),
        (["--apply", FILES[0], "-o", "out"], "as many files"),
        (["-o", FILES[0]], "would be lost"),
        (["--ridge", "-1"], "0 or more"),
    ],
)
def test_bad_options_exit_2(ptree_cli, errors, options, message):
    outcome = ptree_cli("blend", *FILES, *options)
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
