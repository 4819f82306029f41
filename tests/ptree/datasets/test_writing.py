import polars as pl
import pytest

import ptree
from ptree.datasets import writing
from ptree.datasets.writing import export, write_titles
from ptree.readers.titles import read_titles
from tests.files import rows_of, written
from tests.samples import sample_store

NAMES = ["r.csv", "r.tsv", "r.CSV.gz", "r.parquet"]


@pytest.mark.parametrize("scale", ["stars", "signed"])
@pytest.mark.parametrize(("name", "format"), [*((n, None) for n in NAMES), ("r.txt", "netflix")])
def test_ratings_read_back(tmp_path, monkeypatch, name, format, scale):
    monkeypatch.setattr(writing, "_ROWS_A_WRITE", 100)
    store = sample_store(scale=scale)
    export(store, tmp_path / name, format)
    assert ptree.read(tmp_path / name).digest == store.digest


@pytest.mark.parametrize("name", NAMES)
def test_odd_ids_marks_and_missing_dates_read_back(tmp_path, name):
    rows = [
        ("=1+1", "a,b", "-0.00001", "2004-01-31"),
        ("007", 'say "x"', "2", None),
        ("NA", "@x", "not-interested", None),
    ]
    store = ptree.read(pl.DataFrame(rows, ["user", "item", "rating", "date"], orient="row"))
    export(store, tmp_path / name)
    again = ptree.read(tmp_path / name)
    assert rows_of(again) == rows_of(store)
    assert list(again.marked(again.number(0, "NA"), 1)) == [again.number(1, "@x")]


def test_the_text_is_plain_and_safe_in_a_spreadsheet(tmp_path):
    export(ptree.read(["=1+1", "2"], [5, 5], [4, 3.5], ["2004-01-31"] * 2), tmp_path / "r.csv")
    lines = ["user,item,rating,date", "2,5,3.5,2004-01-31", "'=1+1,5,4,2004-01-31"]
    assert (tmp_path / "r.csv").read_text().splitlines() == lines


def test_the_netflix_layout(tmp_path):
    export(ptree.read([1, 2, 1], [5, 5, 6], [4, 3, 2]), tmp_path / "r", "netflix")
    assert (tmp_path / "r").read_text() == "5:\n1,4\n2,3\n6:\n1,2\n"
    with pytest.raises(ptree.InputError, match="cannot hold the ID 'a,1'"):
        export(ptree.read(["a,1"], [5], [4]), tmp_path / "r", "netflix")


def test_the_netflix_layout_with_some_dates(tmp_path):
    store = ptree.read([1, 2], [5, 5], [4, 3], [None, "2004-01-31"])
    export(store, tmp_path / "r", "netflix")
    assert ptree.read(tmp_path / "r").digest == store.digest


def test_clicks_are_bare_pairs(tmp_path):
    export(ptree.read([1], [5], [30], clicks=True), tmp_path / "r.csv")
    assert (tmp_path / "r.csv").read_text() == "user,item\n1,5\n"


def test_titles_read_back(tmp_path):
    titles = written(tmp_path / "movies.dat", "5::=Heat, The (1995)::Crime|Drama\n6::Up::\n")
    store = ptree.read([1], [5], [3], titles=titles)
    write_titles(store, tmp_path / "t.csv")
    assert read_titles(tmp_path / "t.csv").equals(store.catalog)


@pytest.mark.parametrize("name", NAMES)
def test_running_out_of_room_midway_keeps_the_earlier_file(tmp_path, name):
    resource = pytest.importorskip("resource")
    store, path = sample_store(users=400), written(tmp_path / name, "earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(ptree.InputError, match="cannot write"):
            export(store, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
