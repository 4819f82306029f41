"""Frames, arrays, matrices and stores as sources."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import ptree
from tests.files import rows_of
from tests.samples import sample_store

COLUMNS = {"user": [0, 0, 2], "item": [1, 4, 1], "rating": [4.1, 3, 1]}
ROWS = [("0", "1", 4.1), ("0", "4", 3), ("2", "1", 1)]
LISTS = tuple(COLUMNS.values())
DENSE = np.full((3, 5), np.nan)
DENSE[LISTS[:2]] = LISTS[2]
SOURCES = {
    "dict": COLUMNS,
    "polars": pl.DataFrame(COLUMNS),
    "lazy": pl.LazyFrame(COLUMNS).cast({"rating": pl.Float32}),
    "categorical": pl.DataFrame(COLUMNS).cast(pl.String).cast(pl.Categorical),
    "pandas": pd.DataFrame(COLUMNS),
    "pandas, filtered": pd.DataFrame(COLUMNS, index=[7, 3, 9]),
    "pandas, nullable": pd.DataFrame(COLUMNS).astype({"user": "Int64", "item": "string"}),
    "pandas, categorical": pd.DataFrame(COLUMNS).astype({"user": "category"}),
    "pandas, indexed": pd.DataFrame(COLUMNS).set_index(["user", "item"]),
    "pandas, unnamed": pd.DataFrame(np.array(LISTS).T),
    "pandas, pivoted": pd.DataFrame(COLUMNS).pivot(index="user", columns="item", values="rating"),
    "lists": LISTS,
    "arrays": [np.array(column) for column in LISTS],
    "rows": list(zip(*LISTS, strict=True)),
    "mixed rows": [(0, "1", 4.1), ("0", 4, "3"), (2.0, 1, 1)],
    "records": pl.DataFrame(COLUMNS).to_dicts(),
    "array of rows": np.array(LISTS).T,
    "structured": pl.DataFrame(COLUMNS).to_numpy(structured=True),
    "dense": DENSE,
    "csr": sparse.csr_array((LISTS[2], LISTS[:2])),
    "coo": sparse.coo_matrix((LISTS[2], LISTS[:2]), dtype=np.float32),
    "pairs": ptree.Pairs.of(*LISTS[:2], ratings=LISTS[2]),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_source(kind):
    assert rows_of(ptree.read(SOURCES[kind])) == ROWS


@pytest.mark.parametrize(
    "dates",
    [
        pd.to_datetime(["2004-01-31 02:00+02:00", None]),
        pl.Series([datetime.date(2004, 1, 31), None]),
        [datetime.datetime(2004, 1, 31), None],
        np.array(["2004-01-31", "NaT"], "datetime64[D]"),
        np.array([1075507200, np.nan]),
    ],
)
def test_dates(dates):
    store = ptree.read([1, 1], [1, 2], [3, 3], dates)
    assert rows_of(store) == [("1", "1", 3, "2004-01-31"), ("1", "2", 3)]


def test_nan_is_refused_unless_it_means_unrated():
    frame = pd.DataFrame({"user": [1, 1], "item": [1, 2], "rating": [3, np.nan]})
    with pytest.raises(ptree.InputError, match=r"row 2: the rating 'nan'"):
        ptree.read(frame)
    assert rows_of(ptree.read(frame, unrated=np.nan)) == [("1", "1", 3)]
    assert rows_of(ptree.read_pairs(frame)) == [("1", "1", 3), ("1", "2", None)]


def test_a_matrix_of_zeros_needs_a_word():
    with pytest.raises(ptree.InputError, match="--unrated 0"):
        ptree.read(np.nan_to_num(DENSE))
    assert rows_of(ptree.read(np.nan_to_num(DENSE), unrated=0)) == ROWS


@pytest.mark.parametrize(
    ("source", "message"),
    [(5, "from a int"), (([1], [1, 2], [3]), "differ in length"), ([(1, 2), (1,)], "one length")],
)
def test_refusal(source, message):
    with pytest.raises(ptree.InputError, match=message):
        ptree.read(source)


def test_stores_are_sources_too(tmp_path):
    store = sample_store(scale="halves")
    store.save(tmp_path / "s")
    assert ptree.read(tmp_path / "s").digest == store.digest
    halves = [store.keep(np.arange(len(store)) % 2 == side) for side in (0, 1)]
    assert ptree.read(*halves).digest == store.digest
    rounded = ptree.read(store, round=1)
    assert np.array_equal(rounded.pairs().ratings, np.floor(store.pairs().ratings + 0.5))
    assert np.array_equal(rounded.dates, store.dates)
    assert ptree.read(tmp_path / "s", clicks=True).values.tolist() == [1]
