from datetime import date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from ptree import InputError, Table
from tests.samples import sample_store

FRAME = pl.DataFrame(
    {
        "count": [3, None, -2, 3],
        "price": [1.5, 0.25, None, 1.5],
        "exact": [Decimal("1.50"), Decimal("2.00"), None, Decimal("-0.01")],
        "day": [date(2001, 1, 1), date(1960, 5, 5), None, date(2001, 1, 1)],
        "moment": pl.Series([datetime(2001, 1, 1, 5)] * 4).dt.replace_time_zone("Europe/Oslo"),
        "wait": [timedelta(seconds=90), None, timedelta(0), timedelta(days=-1)],
        "<b>town": ["<i>Oslo", "Rome", None, "<i>Oslo"],
        "size": pl.Series(["S", "L", "S", "S"], dtype=pl.Enum(["S", "M", "L"])),
        "sold": [True, False, None, True],
        "nothing": pl.Series([None] * 4, dtype=pl.String),
    }
)


@pytest.mark.parametrize("rows", [4, 0])
def test_saved_and_opened(backend, rows, tmp_path):
    Table(FRAME.head(rows), backend).save(tmp_path / "table")
    table = Table.open(tmp_path / "table")
    assert_frame_equal(table.to_frame(), FRAME.head(rows))
    assert table["price"].backend == backend


def test_damage_is_an_error_and_never_another_table(backend, tmp_path):
    path = tmp_path / "table"
    Table(FRAME[:, :2], backend).save(path)
    data = path.read_bytes()
    for place in range(0, len(data), 3):
        path.write_bytes(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :])
        with pytest.raises(InputError):
            Table.open(path).to_frame()


def test_tuples(backend):
    table = Table(FRAME, backend)
    assert table.where({"<b>town": "<i>Oslo"}, count=3, day="2001-01-01").ids() == [0, 3]
    assert table.where(size="S", sold=False).ids() == []
    assert table.to_frame(table["size"] == "S", ["count"])["count"].to_list() == [3, -2, 3]


cells = st.none() | st.integers(-2, 2)


@given(st.lists(st.tuples(cells, cells, cells, cells)), st.sampled_from([0, 10, 30, 61]))
def test_grouped_counts_equal_polars(backend, rows, width):
    frame = pl.DataFrame(rows, dict.fromkeys("abcm", pl.Int64), orient="row")
    frame = frame.with_columns(pl.col("b") * 2**width + (pl.col("m") == 1), pl.col("c").cast(str))
    table = Table(frame, backend)
    expected = frame.filter(pl.col("m") >= 0).group_by("a", "b", "c").len()
    expected = expected.sort("a", "b", pl.col("c").cast(int), nulls_last=True)
    assert table.group_counts(["a", "b", "c"], table["m"] >= 0).rows() == expected.rows()


def test_grouping_by_every_kind(backend):
    for name in FRAME.columns:
        expected = FRAME.group_by(name).len().sort(name, nulls_last=True)
        assert Table(FRAME, backend).group_counts(name).rows() == expected.rows()


def test_from_pandas_and_from_a_mapping():
    import pandas as pd

    data = {"a": [1, 2], "b": ["x", None], "c": [1 / 3, 0.5]}
    for source in (data, pd.DataFrame(data), pd.DataFrame(data).astype({"b": "category"})):
        assert Table(source, decimals={"c": 1}).to_frame().rows() == [(1, "x", 0.3), (2, None, 0.5)]


def test_a_table_of_items_keeps_its_users(tmp_path):
    store = sample_store()
    Table({"first": store.item(10), "second": store.item(12)}).save(tmp_path / "table")
    assert (Table.open(tmp_path / "table")["first"] > 3).ids() == (store.item(10) > 3).ids()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: Table(FRAME)["prize"], "nearest is 'price'"),
        (lambda: Table({"a": [1], "b": [1, 2]}), "'b' has 2 rows, not 1"),
        (lambda: Table({"a": [1 / 3]}), "column 'a': .*decimals"),
        (lambda: Table({}), "at least one column"),
        (lambda: Table([1]), "frame or a mapping"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse()


def test_text_stays_text_in_a_notebook():
    table = Table(FRAME)
    for shown in (table, table["<b>town"]):
        assert "<i>Oslo" in repr(shown)
        assert "&lt;i&gt;Oslo" in shown._repr_html_()
        assert "<b>town" not in shown._repr_html_()
