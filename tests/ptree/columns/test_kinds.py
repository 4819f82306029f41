from datetime import date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptree import Column, InputError

cents = st.lists(st.integers(-70_000, 70_000), min_size=4, max_size=4)


def values(column):
    return column.to_series().to_list()


@given(cents, cents)
def test_floats_are_fixed_decimals(backend, xs, ys):
    x, y = Column([v / 100 for v in xs], backend), Column([v / 10 for v in ys], backend)
    assert values(x) == [v / 100 for v in xs]
    assert x.sum() == sum(xs) / 100
    assert (x >= xs[0] / 100).ids() == [row for row, v in enumerate(xs) if v >= xs[0]]
    assert (x < y).ids() == [row for row in range(4) if xs[row] < 10 * ys[row]]
    assert values(x - y) == [(a - 10 * b) / 100 for a, b in zip(xs, ys, strict=True)]
    assert values(x * y) == [a * b / 1000 for a, b in zip(xs, ys, strict=True)]


@given(cents)
def test_decimals(backend, xs):
    prices = [Decimal(v).scaleb(-2) for v in xs]
    x = Column(prices, backend)
    assert (values(x), x.sum(), x.max()) == (prices, sum(prices), max(prices))
    assert values(x * Decimal("0.15") + 1) == [price * Decimal("0.15") + 1 for price in prices]


def test_floats_without_fixed_decimals_need_rounding():
    with pytest.raises(InputError, match="decimals=N"):
        Column([1 / 3])
    assert values(Column([1 / 3, np.nan], decimals=2)) == [0.33, None]
    assert values(Column(np.array([0.1, 2.7], np.float32))) == [0.1, 2.7]
    assert (Column(np.array([0.1, 2.7], np.float32)) == np.float32(2.7)).ids() == [1]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", ">i4"])
def test_the_ends_of_each_integer_type(dtype):
    ends = [np.iinfo(dtype).min, 1, np.iinfo(dtype).max]
    assert values(Column(np.array(ends, dtype))) == ends


@pytest.mark.parametrize(
    "given",
    [
        np.ma.array([1, 9, 3], mask=[0, 1, 0]),
        np.array([1, None, 3]),
        pd.Series([1, None, 3], dtype="Int64"),
        (value for value in (np.int8(1), None, 3.0)),
    ],
)
def test_each_way_to_write_a_null(given):
    assert values(Column(given)) == [1, None, 3]


@pytest.mark.parametrize(
    "given",
    [
        [2**63],
        np.array([2**63], np.uint64),
        [2**200],
        [1e19],
        [np.inf],
        [1, "a"],
        [[1]],
        np.eye(2),
        5,
    ],
)
def test_what_cannot_be_held_is_refused(given):
    with pytest.raises(InputError):
        Column(given)


def test_booleans(backend):
    x = Column([True, None, False, True], backend)
    assert (values(x), x.sum(), x.mean(), x.max()) == ([True, None, False, True], 2, 2 / 3, True)
    assert values(x + x) == [2, None, 0, 2]


def test_dates(backend):
    days = [date(1969, 7, 20), None, date(2005, 12, 31), date(2000, 2, 29)]
    x = Column(days, backend)
    assert (values(x), x.min(), x.median()) == (days, days[0], days[3])
    for c in ("2000-02-29", days[3], datetime(2000, 2, 29), np.datetime64("2000-02-29", "ns")):
        assert (x >= c).ids() == [2, 3]
    assert (x >= "2000-02-29T00:00:01").ids() == [2]
    assert values(x + timedelta(days=1))[2] == date(2006, 1, 1)
    assert values(x - timedelta(hours=1))[2] == datetime(2005, 12, 30, 23)
    assert values(x - days[3]) == [day and day - days[3] for day in days]
    assert ((x - days[3]) > timedelta(days=1)).ids() == [2]
    assert Column([date(2000, 1, 1), date(2000, 1, 3)], backend).mean() == date(2000, 1, 2)


def test_moments_keep_their_zone_and_take_only_the_slices_that_they_need():
    zone = ZoneInfo("Asia/Tokyo")
    moments = [datetime(2020, 1, 1, hour, tzinfo=zone) for hour in range(8)]
    x = Column(moments)
    assert (values(x), len(x.slices)) == (moments, 3)
    assert (x == "2020-01-01 03:00").ids() == (x == "2019-12-31T18:00Z").ids() == [3]
    seconds = np.array(["2020-01-01T00:00:07", "NaT"], "datetime64[s]")
    assert values(Column(seconds)) == [datetime(2020, 1, 1, 0, 0, 7), None]


@given(st.lists(st.tuples(*[st.none() | st.text("abé", max_size=2)] * 2)), st.text("abé"))
def test_categories(backend, rows, c):
    xs, ys = (pl.Series([row[side] for row in rows], dtype=pl.String) for side in (0, 1))
    x, y = Column(xs, backend), Column(ys.cast(pl.Categorical), backend)
    assert (values(x), x.max()) == (xs.to_list(), xs.max())
    for ours, theirs in [(x == c, xs == c), (x != c, xs != c), (x < c, xs < c), (x >= y, xs >= ys)]:
        assert ours.ids() == theirs.arg_true().to_list()


def test_categories_that_are_numbers_or_have_a_declared_order():
    ids = Column(["10", "9", "007", "7"])
    assert ((ids == 7).ids(), (ids == "007").ids(), (ids > 8).ids()) == ([3], [2], [0, 1])
    assert ((ids >= 7).ids(), (ids <= 7).ids()) == ([0, 1, 3], [2, 3])
    order = pl.Enum(["low", "mid", "high"])
    grades = Column(pl.Series(["high", "low", "mid"], dtype=order))
    assert ((grades > "low").ids(), grades.max()) == ([0, 2], "high")
    assert (grades > Column(["low", "low", "high"])).ids() == [0]
    assert grades.to_series().dtype == order


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: Column([1]) > "1", "integers cannot be used with '1'"),
        (lambda: Column([1]).isin([None]), "support"),
        (lambda: Column(["a"]).sum(), "needs numbers"),
        (lambda: Column(["a"]).isin("a"), "list"),
        (lambda: Column(["a"]) > Column([1]), "cannot compare categories with integers"),
        (lambda: Column([date.min]) + 1, "cannot add integers to dates"),
        (lambda: Column([date.min]) > "soon", "not a date"),
        (lambda: Column([1]) + Column([1, 2]), "1 row with one over 2 rows"),
        (lambda: Column([1]).sum([True]), "a mask is a P-tree"),
        (lambda: Column([1]).quantile(50), "from 0 to 1"),
        (lambda: Column([1, 2]) * 10**400, "overflow"),
        (lambda: Column([1, 2]) * 1e-30, "overflow"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse()
