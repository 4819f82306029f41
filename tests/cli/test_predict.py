import io
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from ptree.predict import ItemVote
from ptree.store.build import store_of
from tests.samples import sample_columns


@pytest.fixture
def ratings(tmp_path, monkeypatch):
    """ratings.csv, and probe.txt with every ninth pair in the Netflix layout."""
    monkeypatch.chdir(tmp_path)
    users, items, values, _ = sample_columns()
    table = pl.DataFrame({"user": users, "item": items, "rating": values}).with_row_index()
    table = table.with_columns(asked=pl.col("index") % 9 == 0).drop("index")
    table.drop("asked").write_csv("ratings.csv")
    write_probe(table.filter("asked"), tmp_path / "probe.txt")
    return table


def write_probe(pairs, path):
    blocks = pairs.sort("item", "user").group_by("item", maintain_order=True).agg("user")
    path.write_text(
        "".join(f"{i}:\n" + "".join(f"{u}\n" for u in us) for i, us in blocks.iter_rows())
    )


def table_of(outcome):
    assert outcome.code == 0, outcome.err
    return pl.read_csv(
        io.StringIO(outcome.out), schema_overrides={"user": pl.String, "item": pl.String}
    )


def test_the_probe_is_held_out_predicted_and_scored(ratings, ptree_cli):
    outcome = ptree_cli("predict", "ratings.csv", "-i", "probe.txt", "-n", 16, "--format", "csv")
    asked, rest = ratings.filter("asked").sort("item", "user"), ratings.filter(~pl.col("asked"))
    expected = ItemVote().fit(store_of(*rest.drop("asked"))).predict(asked["user"], asked["item"])
    table = table_of(outcome)
    assert table.columns == ["user", "item", "prediction", "flag", "rating"]
    assert table["prediction"].to_list() == expected.tolist()
    assert table["rating"].equals(asked["rating"])
    assert (
        f"RMSE {np.sqrt(np.mean((expected - asked['rating'].to_numpy()) ** 2)):.4f}" in outcome.err
    )
    assert "mean funnel" in outcome.err


@pytest.mark.parametrize("model", ["item-vote", "user-vote", "svd"])
def test_the_probes_own_ratings_change_nothing(model, ratings, ptree_cli):
    wild = pl.when("asked").then(pl.col("rating") * np.pi + 70).otherwise("rating")
    ratings.select("user", "item", rating=wild).write_csv("changed.csv")
    first, second = (
        ptree_cli("predict", f, "-i", "probe.txt", "-m", model)
        for f in ("ratings.csv", "changed.csv")
    )
    assert first.out == second.out
    assert first.out.startswith("10:\n")


def test_parts_of_the_probe_concatenate_to_the_whole(ratings, ptree_cli, tmp_path):
    write_probe(ratings.filter("asked", pl.col("item") < 40), tmp_path / "a.txt")
    write_probe(ratings.filter("asked", pl.col("item") >= 40), tmp_path / "b.txt")
    a, b, whole = (
        ptree_cli("predict", "ratings.csv", "-i", part, "--holdout", "probe.txt").out
        for part in ("a.txt", "b.txt", "probe.txt")
    )
    assert a + b == whole
    assert len(whole.splitlines()) == len((tmp_path / "probe.txt").read_text().splitlines())


def test_holding_out_most_of_the_data_is_refused(ratings, ptree_cli):
    refused = ptree_cli("predict", "ratings.csv", "-i", "ratings.csv")
    assert (refused.code, refused.out) == (2, "")
    assert "--holdout" in refused.err
    seen = ptree_cli(
        "predict", "ratings.csv", "-i", "ratings.csv", "--holdout", "none", "--json"
    ).json
    assert seen["seen_in_training"] == len(ratings)
    assert "rmse" not in seen


def test_a_saved_model_is_scored_only_on_pairs_that_it_has_not_seen(ratings, ptree_cli):
    for holdout, is_scored in ("none", False), ("test.csv", True):
        ratings.filter("asked").drop("asked").write_csv("test.csv")
        assert ptree_cli("train", "ratings.csv", "-o", "model", "--holdout", holdout).code == 0
        assert (
            "rmse" in ptree_cli("predict", "model", "-i", "test.csv", "--json").json
        ) == is_scored


def test_rows_keep_their_order_ids_and_flags_and_stay_text(ratings, ptree_cli, tmp_path):
    (tmp_path / "pairs.csv").write_text("user,item\n4,12\n004,12\n4,=1+1\nNA,[red]x\n4,12\n")
    table = table_of(ptree_cli("predict", "ratings.csv", "-i", "pairs.csv"))
    assert table["user"].to_list() == ["4", "004", "4", "NA", "4"]
    assert table["item"].to_list() == ["12", "12", "'=1+1", "[red]x", "12"]
    assert table["flag"].to_list() == [None, "unknown-user", "unknown-item", "unknown-both", None]
    assert table["prediction"].is_finite().all()


def test_marks_are_reported_and_are_never_ratings(ratings, ptree_cli, tmp_path):
    marks = "900,10,not-interested\n900,12,Haven't seen it\n"
    (tmp_path / "marked.csv").write_text((tmp_path / "ratings.csv").read_text() + marks)
    (tmp_path / "pairs.csv").write_text("user,item\n900,10\n900,12\n4,12\n")
    plain, marked = (
        table_of(ptree_cli("predict", f, "-i", "pairs.csv")) for f in ("ratings.csv", "marked.csv")
    )
    assert marked["mark"].to_list() == ["not-interested", "not-seen", None]
    assert marked.drop("mark").equals(plain)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "item-voet"], "nearest is 'item-vote'"),
        (["-m", "picks"], "only ranks"),
        (["--set", "votrs=3"], "nearest is 'voters'"),
        (["-c", "herloker"], "nearest is 'herlocker'"),
        (["--engnie", "hpvd"], "--engine"),
        (["--confidence", "--format", "netflix"], "--format csv"),
        (["--known", "x" * 300], "too long"),
        (["--holdout", "missing.txt"], "missing.txt"),
    ],
)
def test_bad_input_exits_2_and_leaves_the_output(arguments, message, ratings, ptree_cli, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    outcome = ptree_cli("predict", "ratings.csv", "-i", "probe.txt", "-o", "out.csv", *arguments)
    assert (outcome.code, (tmp_path / "out.csv").read_text()) == (2, "earlier")
    assert message in outcome.err


@pytest.mark.parametrize("command", ["predict -i probe.txt", "similar --all items"])
def test_the_output_never_replaces_an_input(command, ratings, ptree_cli, tmp_path):
    before = (tmp_path / "ratings.csv").read_bytes()
    assert ptree_cli(*command.split(), "ratings.csv", "-o", "ratings.csv").code == 2
    assert (tmp_path / "ratings.csv").read_bytes() == before


def test_ctrl_c_stops_cleanly():
    command = [sys.executable, "-m", "ptree", "demo", "--ratings", "5000000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
