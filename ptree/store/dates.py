"""Dates are unsigned 32-bit seconds since 1970, in UTC."""

from typing import Any

import numpy as np
import polars as pl

from ptree.arrays import Ints
from ptree.errors import InputError
from ptree.store.rows import Rows

NO_DATE = 2**32 - 1
SECONDS_A_DAY = 86_400


def as_dates(values: Any) -> Ints:
    """Dates from seconds since 1970, ISO text, or date objects. A missing one is `NO_DATE`."""
    given = np.atleast_1d(np.asarray(values))
    try:
        moments = given.astype("datetime64[s]")
    except (ValueError, TypeError) as error:
        raise InputError(f"cannot read the dates: {error}") from error
    seconds = np.where(np.isnat(moments), NO_DATE, moments.astype(np.int64))
    outside = (seconds < 0) | (seconds > NO_DATE)
    if outside.any():
        raise InputError(f"the date {given[outside.argmax()]} is not between 1970 and 2105")
    return seconds.astype(np.uint32)


def as_moments(dates: Ints) -> pl.Series:
    """Dates as a column of a frame, with null for `NO_DATE`."""
    return (pl.Series(dates).replace(NO_DATE, None).cast(pl.Int64) * 1000).cast(pl.Datetime("ms"))


def latest_entries(rows: Rows, dates: Ints, count: int, random: np.random.Generator) -> Ints:
    """Each row's last `count` entries by date, but never all of a row. Ties fall at random."""
    shuffled = random.permutation(len(dates))
    keys = rows.owners().astype(np.int64) << 32 | dates
    by_time = shuffled[np.argsort(keys[shuffled], kind="stable")]
    firsts = np.maximum(rows.starts[:-1] + 1, rows.starts[1:] - count)
    return by_time[np.arange(len(dates)) >= np.repeat(firsts, rows.sizes)]
