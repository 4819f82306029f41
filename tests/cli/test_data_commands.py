"""synth, build, export and split."""

import errno
import os

import pytest

import ptree
from tests.files import rows_of, written


@pytest.fixture
def folder(ptree_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert ptree_cli("synth", "--ratings", "3k", "--seed", 4, "-o", "data").code == 0
    return tmp_path / "data"


def test_synth_writes_what_it_generates(folder):
    data, store = ptree.synthesize(3000, seed=4), ptree.read(folder)
    assert store.digest == data.store.digest
    assert store.titles.equals(data.store.titles)
    netflix_titles = ptree.read(store, titles=folder / "movie_titles.txt").titles
    assert netflix_titles.drop("genres").equals(store.titles.drop("genres"))
    probe = ptree.read_pairs(folder / "probe.txt")
    assert probe.in_blocks
    assert rows_of(store.completed(probe)) == rows_of(data.probe)


def test_synth_replaces_only_its_own_data(ptree_cli, folder):
    options = "--ratings", 500, "--users", 40, "--items", 30, "--levels", 10, "-o", folder
    report = ptree_cli("synth", *options, "--json").json
    assert (report["ratings"], report["users"], report["items"]) == (500, 40, 30)
    written(folder / "combined_data_2.txt", "1:\n")
    assert "not generated data" in ptree_cli("synth", *options).err


def test_synth_spares_a_lone_netflix_file(ptree_cli, tmp_path):
    real = written(tmp_path / "combined_data_1.txt", "1:\n6,3,2005-09-06\n")
    assert "not generated data" in ptree_cli("synth", "--ratings", 500, "-o", tmp_path).err
    assert real.read_text() == "1:\n6,3,2005-09-06\n"


def test_build_export_split_and_append(ptree_cli, folder):
    digest = ptree_cli("build", folder, "-o", "all.ptree", "--json").json["data_hash"]
    assert ptree_cli("export", "all.ptree", "-o", "all.csv", "--titles-to", "titles.csv").code == 0
    files = ptree_cli("split", "all.csv", "--probe", "data/probe.txt", "-o", "p", "--json").json
    assert [file["ratings"] for file in files["files"]] == [2957, 43]
    ptree_cli("build", "p/train.csv", "--titles", "titles.csv", "-o", "part.ptree")
    grown = ptree_cli("build", "p/test.csv", "-o", "part.ptree", "--append", "--json")
    assert grown.json["data_hash"] == digest
    assert "43 added" in grown.err
    assert ptree.read("part.ptree").titles.equals(ptree.read(folder).titles)


def test_folds_are_numbered(ptree_cli, folder):
    assert ptree_cli("split", folder, "--folds", 2, "--format", "parquet", "-o", "folds").code == 0
    assert ptree.read("folds/train-1.parquet").digest == ptree.read("folds/test-2.parquet").digest


def test_reading_options_reach_the_reader(ptree_cli, folder):
    written(folder / "x.csv", "5,1,3.4,01/02/2004\n6,1,99,01/02/2004\n")
    options = "--columns=item,user,rating,date", "--unrated=99", "--round=0.5", "--date-order=mdy"
    assert ptree_cli("build", folder / "x.csv", *options, "--scale=1..5", "-o", "s").code == 0
    assert rows_of(ptree.read("s")) == [("1", "5", 3.5, "2004-01-02")]
    assert ptree.read("s").rating_range == (1, 5)


@pytest.mark.parametrize(
    "line",
    [
        "build train.csv -o train.csv",
        "export train.csv -o train.csv",
        "split train.csv -o .",
        "build data -o data/combined_data_1.txt",
        "build data -o train.csv --append",
    ],
)
def test_a_source_is_never_overwritten(ptree_cli, folder, line):
    paths = written(folder.parent / "train.csv", "1,1,1\n1,2,2\n1,3,3\n"), *folder.iterdir()
    before = [path.read_bytes() for path in paths]
    assert ptree_cli(*line.split()).code == 2
    assert [path.read_bytes() for path in paths] == before


@pytest.mark.parametrize(
    "line",
    [
        "synth --ratings 900 -o data",
        "build data -o out/train.csv",
        "export data -o out/train.csv",
        "export data -o out/train.csv --format parquet",
        "split data -o out",
    ],
)
def test_a_full_disk_loses_nothing(ptree_cli, folder, monkeypatch, line):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def contents():
        return {path: path.read_bytes() for path in folder.parent.glob("*/*")}

    written(folder.parent / "out/train.csv", "earlier")
    before = contents()
    monkeypatch.setattr(os, "fsync", fail)
    outcome = ptree_cli(*line.split())
    assert (outcome.code, "No space left" in outcome.err) == (2, True)
    assert contents() == before
