import zipfile

import numpy as np
import polars as pl
import pytest
from pyroaring import BitMap

from ptree.bench import contest, dense, workloads
from tests.samples import sample_store

SMALL = ["bench", "bitmaps", "--repeats", 2, "--size", 5000, "--rows", 3000, "--bits", 6]


@pytest.fixture(autouse=True)
def short_samples(monkeypatch):
    monkeypatch.setattr(contest, "_SHORTEST_SAMPLE", 1e-9)


def test_generated(ptree_cli, tmp_path):
    shown = ptree_cli(*SMALL, "-o", tmp_path / "all.csv")
    assert shown.code == 0
    assert "We (fused) lose to" in shown.out
    figures = pl.read_csv(tmp_path / "all.csv")
    assert (figures["workload"].n_unique(), figures["contestant"].n_unique()) == (6, 12)
    assert figures["right"].all()


def test_files_and_stores(ptree_cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "sets.zip", "w") as archive:
        archive.writestr("set10.txt", "7, 3,3\r\n70000\n")
        archive.writestr("set2.txt", "")
        archive.writestr("set3.bin", BitMap(range(5, 9)).serialize())
        archive.writestr("README.md", "Words.")
    [sets] = workloads.of_paths([tmp_path / "sets.zip"], 9)
    assert [numbers.tolist() for numbers in sets.members] == [[], [5, 6, 7, 8], [3, 7, 70_000]]
    (tmp_path / "one.txt").write_text("1 2 3")
    sample_store().save(tmp_path / "store")
    paths = [tmp_path / name for name in ("sets.zip", "store", "one.txt")]
    report = ptree_cli(*SMALL, *paths, "--sets", 5, "--json").json
    assert report["all_right"]
    assert [workload["name"] for workload in report["workloads"]] == [
        "sets.zip",
        "store, item supports",
        "store, user supports",
        "store, ratings",
        "one.txt",
    ]


def test_a_wrong_answer_is_caught(ptree_cli, monkeypatch, tmp_path):
    monkeypatch.setattr(dense.Bitarrays, "complement", lambda self, held: held)
    shown = ptree_cli(*SMALL, "--density", 0.1, "--plot", tmp_path / "plot.svg")
    assert shown.code == 1
    assert "WRONG: bitarray disagrees with numpy sorted on COMP." in shown.out
    assert "union of all" in (tmp_path / "plot.svg").read_text()


def test_a_vast_universe_leaves_dense_contestants_out(ptree_cli, tmp_path):
    (tmp_path / "far.txt").write_text("1,4294967295")
    shown = ptree_cli(*SMALL, tmp_path / "far.txt", "--memory", 0.1)
    assert "numpy booleans, bitarray, fused." in shown.out


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"1,2\n3,-4", "line 2: '-'"),
        (b"1.5", "line 1: '.'"),
        (b"4294967296", "not below 2^32"),
        (b"", "no integers"),
        (BitMap([1, 9]).serialize()[:-1], "not a 32-bit portable"),
        (BitMap(range(2**30)).serialize(), "over 200,000,000 integers"),
    ],
    ids=range(6),
)
def test_bad_files(ptree_cli, tmp_path, data, message):
    (tmp_path / "set").write_bytes(data)
    code, _, err = ptree_cli(*SMALL, tmp_path / "set")
    assert (code, message in err) == (2, True)


def test_an_archive_that_unpacks_too_far(ptree_cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "sets.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("set.txt", b" " * (60 << 20))
    assert "unpacks to over" in ptree_cli(*SMALL, tmp_path / "sets.zip").err


@pytest.mark.parametrize("run_length", [1, 50])
def test_generated_sets_have_the_shape_asked_for(run_length):
    [numbers] = workloads.generated_sets(1_000_000, 0.1, run_length, 1, seed=0).members
    assert len(numbers) == pytest.approx(100_000, rel=0.1)
    assert len(numbers) / (np.diff(numbers) > 1).sum() == pytest.approx(run_length, rel=0.15)
