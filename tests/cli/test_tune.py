import pytest

from tests.samples import sample_store


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample_store(users=150).save("store")
    return "store"


def test_the_config_is_read_back_and_a_second_run_fits_nothing(ptree_cli, data, tmp_path):
    command = "tune", data, "-m", "baseline", "-o", "best.toml", "--plot", "search.svg", "--json"
    first, again = ptree_cli(*command).json, ptree_cli(*command).json
    assert first["rmse"] <= first["starting_rmse"]
    assert (first["fits"], again["fits"]) == (len(first["trials"]), 0)
    assert again["trials"] == first["trials"]
    assert "user_shrinkage" in (tmp_path / "search.svg").read_text()
    scanned = ptree_cli(
        "tune", data, "-c", "best.toml", "--scan", "sweeps=3", "--trials", "t", "--json"
    )
    assert scanned.json["starting_rmse"] == first["rmse"]


def test_a_scan_takes_numbers_words_and_models(ptree_cli, data):
    scans = "--scan", "voters=5,10", "--scan", "base=mean,baseline", "--scan", "fisher=true"
    trials = ptree_cli("tune", data, *scans, "-o", "c.toml", "--json").json["trials"][1:]
    assert [(t["voters"], t["base"], t["fisher"]) for t in trials] == [
        (voters, base, True) for voters in (5, 10) for base in ("mean", "baseline")
    ]
    assert "validation rmse" in ptree_cli("tune", data, *scans, "-o", "c.toml").out


def test_a_validation_file_scores_as_evaluate_does(ptree_cli, data):
    assert ptree_cli("split", data, "-o", "parts").code == 0
    options = "--validation", "parts/test.csv", "--scan", "voters=9", "-o", "c.toml", "--json"
    tuned = ptree_cli("tune", data, *options).json
    predicted = ptree_cli("predict", data, "-i", "parts/test.csv", "-c", "c.toml", "--json").json
    assert tuned["rmse"] == predicted["rmse"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "store"], "would be lost"),
        (["-o", "best.txt"], ".toml"),
        (["--trials", "store"], "would be lost"),
        (["--scan", "voters"], "KEY=A,B"),
        (["--step", "2", "--trials", "t"], "between 0 and 1"),
    ],
)
def test_bad_options_exit_2(ptree_cli, data, options, message):
    outcome = ptree_cli("tune", data, *options)
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
