import subprocess
import sys

import numpy as np
import pytest

from ptree.cli.terminal import Terminal
from ptree.predict.comparing import race
from ptree.predict.evaluation.errors import above_water, asymmetric_error
from tests.samples import sample_store


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = sample_store(users=100)
    store.save("data")
    return store


def test_info_describes_the_data(data, ptree_cli):
    facts = ptree_cli("info", "data", "--json", "--verify").json
    assert (facts["ratings"], facts["users"], facts["items"]) == (len(data), 100, 40)
    assert (facts["first_date"], facts["data_hash"]) == ("2001-09-09", data.digest)
    assert f"{len(data):,}" in ptree_cli("info", "data").out


def test_evaluate_gives_a_row_for_each_model_and_config(ptree_cli, tmp_path):
    models = ["-m", "mean", "-m", "baseline", "-m", "item-vote", "-c", "herlocker"]
    report = ptree_cli("evaluate", "data", *models, "--folds", 3, "--plot", "e.svg", "--json").json
    mean, baseline, vote, _ = report["models"]
    assert mean["rmse"] > baseline["rmse"] > vote["rmse"]
    assert mean["above_water"] < baseline["above_water"] == 0 < vote["above_water"]
    assert vote["rmse"] == pytest.approx(np.mean([row["rmse"] for row in report["splits"][2::4]]))
    assert list(report["funnels"]) == ["item-vote", "herlocker"]
    assert "herlocker" in (tmp_path / "e.svg").read_text()


def test_evaluate_ranks_beside_popularity(ptree_cli):
    rows = ptree_cli("evaluate", "data", "-m", "picks", "-m", "baseline", "--json").json["models"]
    assert [row["model"] for row in rows] == ["picks", "baseline", "popularity"]
    assert [row["rmse"] is None for row in rows] == [True, False, True]
    assert all(0 < row["ndcg"] <= 1 for row in rows)


def test_the_measures_by_hand():
    assert asymmetric_error(np.array([5.0, 1]), np.array([1.0, 3])) == np.sqrt((2 * 16 + 4) / 2)
    assert above_water(0.85626, 0.9514) == pytest.approx(10)


def test_explain_shows_titles_as_text(ptree_cli, tmp_path):
    rows = [f"{item},[red]$x_{item}$ \x1b[2J,Drama\n" for item in range(10, 90, 2)]
    (tmp_path / "movies.csv").write_text("movieId,title,genres\n" + "".join(rows))
    arguments = ["explain", "data", "--user", 4, "--item", 12, "--titles", "movies.csv"]
    out = ptree_cli(*arguments, "--plot", "why.png").out
    assert "[red]$x_" in out
    assert "\x1b" not in out
    why = ptree_cli(*arguments, "--json").json
    total = why["base"] + sum(voter["contribution"] for voter in why["voters"])
    assert (total, why["clipping"]) == (pytest.approx(why["prediction"]), 0)


def test_similar_for_one_is_a_part_of_similar_for_all(ptree_cli):
    one, everyone = (
        ptree_cli("similar", "data", *who, "--top", 3, "--by", "pearson", "--json").json[
            "neighbours"
        ]
        for who in (["--user", 4], ["--all", "users"])
    )
    assert len(one) == 3
    assert one == [row for row in everyone if row["user"] == "4"]


def test_a_printed_config_reads_back(ptree_cli):
    assert ptree_cli("config", "-c", "mpp", "--set", "item.bits=5", "-o", "c.toml").code == 0
    settings = ptree_cli("config", "-c", "c.toml", "--json").json["settings"]
    assert (settings["item"]["bits"], settings["user"]["prune_voters"]["count"]) == (5, 50)


def test_compare_times_every_engine_by_phase(ptree_cli):
    report = ptree_cli("compare", "data", "--repeats", 2, "--plot", "c.png", "--json").json
    assert report["agrees"]
    assert [row["engine"] for row in report["engines"]] == ["hpvd", "classic", "vphd", "auto"]
    assert all(row["sums"] > 0 and row["peak_mb"] > 0 for row in report["engines"])
    assert len(report["runs"]) == 8


def test_compare_sweeps_everything(ptree_cli):
    points = ptree_cli(
        "compare", "data", "--sweep", "all", "--repeats", 1, "--plot", "c.pdf", "--json"
    ).json["points"]
    assert {point["sweep"] for point in points} == {"density", "width", "size", "prune", "threads"}
    assert all(point["agrees"] for point in points)


def test_compare_fails_if_an_engine_differs(ptree_cli, monkeypatch):
    monkeypatch.setattr(race.Job, "answer", lambda _, engine: engine.encode())
    assert ptree_cli("compare", "data", "--repeats", 1).code == 1


def test_the_demo_beats_the_baseline(ptree_cli):
    errors = {row["model"]: row["rmse"] for row in ptree_cli("demo", "--json").json["models"]}
    assert max(errors["item-vote"], errors["user-vote"]) < errors["baseline"] < errors["mean"]


def test_long_work_shows_progress(capsys, monkeypatch):
    monkeypatch.setattr("time.monotonic", iter([0, 1, 20]).__next__)
    with Terminal().task("voting", 4) as advance:
        advance(1)
        advance(1)
    monkeypatch.undo()
    assert capsys.readouterr().err == "voting 50%, about 20 s left\n"


def test_help_loads_no_heavy_library(monkeypatch):
    monkeypatch.undo()
    script = "import sys; from ptree.cli.app import run; run(['--help']); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not modules & {"numba", "numpy", "polars", "pydantic", "scipy", "matplotlib"}
