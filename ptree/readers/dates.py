"""Dates as people and programs spell them. What is ambiguous is settled over the whole file."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ptree.arrays import Array, Ints
from ptree.errors import InputError, unknown_name
from ptree.readers.fields import Batch
from ptree.readers.values import numbers_among
from ptree.store.dates import NO_DATE, SECONDS_A_DAY

ORDERS = ("dmy", "mdy")

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPELLING = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<joint>[-/., ]+)"
    r"(?P<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(?P<c>\d{1,4})"
    r"(?:(?:t|,? +)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m)?)? ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<ahead>\d\d):?(?P<more>\d\d)?)?$"
)
_NO_DATES = ("null", "na", "n/a", "nan", "nat", "none", "-")
_MOST_DAYS = 75_000  # a smaller number counts days, and is no time on the first day of 1970
_SPREADSHEET_1970 = 25_569
_CALTECH_DAY_0 = (date(1999, 11, 10) - date(1970, 1, 1)).days


class Dates(NamedTuple):
    """One batch's dates, as far as it can tell them."""

    by_order: dict[str, Array | InputError]  # seconds, or why that order cannot be right
    doubt: InputError | None = None  # at the first date that the two orders read differently
    are_numbers: bool = False  # which may yet turn out to be days, or to spell YYYYMMDD


def check_order(order: str | None) -> None:
    if order is not None and order not in (*ORDERS, "ymd"):
        raise unknown_name("date order", order, (*ORDERS, "ymd"))


def looks_like_dates(column: pl.Series) -> bool:
    """Whether most cells are calendar dates, or numbers too large to be ratings."""
    if column.dtype.is_temporal():
        return True
    dated = (numbers_among(column) >= _SPREADSHEET_1970).fill_null(False)
    if column.dtype == pl.String and not dated.all():
        dated |= column.head(len(column)).str.to_lowercase().str.contains(_SPELLING)
    return 2 * dated.sum() > column.count()


def one_date(value: Any) -> int:
    """Seconds since 1970 of a date in any spelling that leaves no doubt."""
    cells = pl.DataFrame({"date": [str(value).strip()]})
    if re.fullmatch(r"\d{1,4}", cells.item()):
        raise InputError(f"give a whole date, such as 2005-01-31, and not {value!r}")
    batch = Batch(cells, pl.Series([0]), lambda _: "the date")
    return int(settled([dates_in(batch, 0)], None)[0][0])


def dates_in(batch: Batch, place: int, order: str | None = None) -> Dates:
    column = batch.cells.to_series(place)
    if column.dtype in (pl.Date, pl.Datetime):
        seconds = _checked(batch, column, column.dt.epoch("s"), column.is_null())
        return Dates(dict.fromkeys(ORDERS, seconds))
    if column.dtype == pl.String and numbers_among(column.drop_nulls().head(1)).has_nulls():
        return _of_text(batch, column, order)
    whole = column.cast(pl.Int64, strict=False) if column.dtype == pl.String else None
    is_whole = whole is not None and whole.null_count() == column.null_count()
    numbers = whole if whole is not None and is_whole else numbers_among(column).fill_nan(None)
    if column.dtype == pl.String and not is_whole and numbers.null_count() > column.null_count():
        return (
            _of_text(batch, column, order)
            if _is_missing(column).sum() != numbers.null_count()
            else _of_numbers(batch, column, numbers)
        )
    return _of_numbers(batch, column, numbers)


def settled(batches: Sequence[Dates], order: str | None, is_caltech: bool = False) -> list[Ints]:
    """Each batch's dates in seconds, under the one reading that suits them all."""
    orders = [order] if order in ORDERS else list(ORDERS)
    errors = {
        o: [d.by_order[o] for d in batches if isinstance(d.by_order[o], InputError)] for o in orders
    }
    possible = [o for o in orders if not errors[o]]
    if not possible:
        raise next(iter(errors.values()))[0]
    if len(possible) > 1 and (doubt := next((d.doubt for d in batches if d.doubt), None)):
        raise doubt
    seconds = [np.asarray(dates.by_order[possible[0]]) for dates in batches]
    if all(dates.are_numbers for dates in batches):
        seconds = _in_their_unit(seconds, is_caltech)
    return [part.astype(np.uint32, copy=False) for part in seconds]


def _is_missing(column: pl.Series) -> pl.Series:
    return column.is_null() | column.cast(pl.String).str.to_lowercase().is_in(_NO_DATES)


def _of_numbers(batch: Batch, column: pl.Series, numbers: pl.Series) -> Dates:
    """Milliseconds and finer units are told from seconds by their size."""
    largest = numbers.max() or 0
    if (numbers.min() or 0) >= 0 and largest < _MOST_DAYS:  # type: ignore[operator]
        days = numbers.cast(pl.Float64).fill_null(NO_DATE).to_numpy()  # a fraction is a time
        return Dates(dict.fromkeys(ORDERS, days), are_numbers=True)
    for _ in range(3 if largest >= 10**11 else 0):  # type: ignore[operator]
        numbers = (numbers // 1000).zip_with((numbers >= 10**11).fill_null(False), numbers)
    seconds = _checked(batch, column, numbers, numbers.is_null())
    return Dates(dict.fromkeys(ORDERS, seconds), are_numbers=True)


def _in_their_unit(parts: list[Array], is_caltech: bool) -> list[Array]:
    least = min((part.min(initial=NO_DATE) for part in parts), default=NO_DATE)
    most = max((part.max(initial=0, where=part != NO_DATE) for part in parts), default=0)
    day_0 = _CALTECH_DAY_0 if is_caltech else -_SPREADSHEET_1970 * (least >= _SPREADSHEET_1970)
    if most < _MOST_DAYS and (most + day_0) * SECONDS_A_DAY < NO_DATE:
        in_seconds = [np.rint((part + day_0) * SECONDS_A_DAY) for part in parts]
    elif least >= 1970_01_01 and most <= 2105_12_31:
        spelt = [
            pl.Series(part).cast(pl.String).str.to_date("%Y%m%d", strict=False) for part in parts
        ]
        in_seconds = [days.dt.epoch("s").fill_null(-1).to_numpy() for days in spelt]
    else:
        return parts
    converted = [np.where(p == NO_DATE, NO_DATE, s) for p, s in zip(parts, in_seconds, strict=True)]
    return parts if any((part < 0).any() for part in converted) else converted


def _of_text(batch: Batch, column: pl.Series, order: str | None) -> Dates:
    for spelling in ("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S"):
        if not column.drop_nulls().head(1).str.to_datetime(spelling, strict=False).has_nulls():
            seconds = column.str.to_datetime(spelling, strict=False).dt.epoch("s")
            if seconds.null_count() == column.null_count() and (seconds >= 0).all():
                return Dates(
                    dict.fromkeys(ORDERS, _checked(batch, column, seconds, column.is_null()))
                )
    distinct = column.unique().drop_nulls()
    places, missing = column.cast(pl.Enum(distinct)).to_physical(), _is_missing(column)
    by_order: dict[str, Array | InputError] = {}
    for candidate in ORDERS:
        seconds = spelt_seconds(distinct, order or candidate, order is not None).gather(places)
        try:
            by_order[candidate] = _checked(batch, column, seconds, missing)
        except InputError as error:
            by_order[candidate] = error
    day_first, month_first = by_order.values()
    if isinstance(day_first, InputError) or isinstance(month_first, InputError):
        return Dates(by_order)
    if (day_first == month_first).all():
        return Dates(by_order)
    row = int((day_first != month_first).argmax())
    cause = f"{column[row]!r} may have the day or the month first: give --date-order dmy or mdy"
    return Dates(by_order, batch.error(row, cause))


def spelt_seconds(texts: pl.Series, order: str, is_given: bool = False) -> pl.Series:
    """Seconds since 1970 of each spelt date, or null. `order` settles a day and month in digits."""
    parts = texts.str.normalize("NFKC").str.to_lowercase().str.extract_groups(_SPELLING)
    a, b, c = (pl.col(name).cast(pl.Int64, strict=False) for name in "abc")
    numbers = {name: place + 1 for place, name in enumerate(_MONTHS)}
    a_named, b_named = (pl.col(n).str.head(3).replace_strict(numbers, default=None) for n in "ab")
    year_first = (pl.col("a").str.len_chars() == 4) & a.is_not_null() | (order == "ymd")
    dotted = pl.col("joint").str.starts_with(".") & (not is_given)  # always has the day first
    month_first = a_named.is_not_null() | b_named.is_null() & ~year_first & ~dotted & (
        order == "mdy"
    )
    year = pl.when(year_first).then(a).otherwise(c)
    year = year + pl.when(year < 70).then(2000).when(year < 100).then(1900).otherwise(0)
    month = pl.when(month_first).then(pl.coalesce(a, a_named)).otherwise(pl.coalesce(b, b_named))
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    midnight = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)
    return parts.struct.unnest().select(midnight.dt.epoch("s") + _time_of_day()).to_series()


def _time_of_day() -> pl.Expr:
    """In seconds, in UTC."""
    names = ("hour", "minute", "second", "ahead", "more")
    hour, minute, second, ahead, more = (pl.col(n).cast(pl.Int64).fill_null(0) for n in names)
    is_valid = (hour <= 24) & (minute < 60) & (second <= 60)
    hour = (hour % 12 + 12 * (pl.col("half") == "pm")).fill_null(hour)
    offset = (60 * ahead + more) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return pl.when(is_valid).then(60 * (60 * hour + minute - offset) + second)


def _checked(batch: Batch, column: pl.Series, seconds: pl.Series, missing: pl.Series) -> Ints:
    wrong = ~(seconds.is_between(0, NO_DATE - 1).fill_null(False) | missing)
    if wrong.any():
        row = wrong.arg_true()[0]
        raise batch.error(row, f"{str(column[row])!r} is not a date between 1970 and 2105")
    return seconds.cast(pl.UInt32).fill_null(NO_DATE).to_numpy()
