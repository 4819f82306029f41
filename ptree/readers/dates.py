"""A document's date column. What one batch leaves in doubt is settled over all of them."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ptree.arrays import Array, Ints
from ptree.errors import InputError, unknown_name
from ptree.readers.fields import Batch
from ptree.readers.spellings import ORDERS, are_spelt_dates, doubt_about, readings
from ptree.readers.values import blanked, numbers_among
from ptree.store.dates import NO_DATE, SECONDS_A_DAY

_MOST_DAYS = 75_000  # a smaller number counts days, and is no time on the first day of 1970
_LEAST_MILLISECONDS = 10**11
_SPREADSHEET_1970 = 25_569
_CALTECH_DAY_0 = (date(1999, 11, 10) - date(1970, 1, 1)).days


class Dates(NamedTuple):
    """One batch's dates, as far as it can tell them."""

    by_order: dict[str, Array]  # seconds, under each order of day and month that suits them all
    doubt: tuple[str, str] | None = None  # the place and text of a date that the orders differ on
    are_numbers: bool = False  # which may yet turn out to be days, or to spell YYYYMMDD


def check_order(order: str | None) -> None:
    if order is not None and order not in ORDERS:
        raise unknown_name("date order", order, ORDERS)


def looks_like_dates(column: pl.Series) -> bool:
    """Whether most cells are calendar dates, or numbers too large to be ratings."""
    if column.dtype.is_temporal():
        return True
    numbers = numbers_among(column)
    dated = int((numbers >= _SPREADSHEET_1970).sum())
    if column.dtype == pl.String and numbers.count() < column.count():
        dated += int(are_spelt_dates(column).sum())
    return 2 * dated > column.count()


def one_date(value: Any) -> int:
    """Seconds since 1970 of a date in any spelling that leaves no doubt."""
    cells = pl.DataFrame({"date": [str(value).strip()]})
    seconds = NO_DATE
    if not re.fullmatch(r"\d{0,4}", cells.item()):
        dates = dates_in(Batch(cells, pl.Series([0]), lambda _: "--since"), 0)
        seconds = int(settled([dates])[0][0]) if _is_sure(dates) else NO_DATE
    if seconds == NO_DATE:
        raise InputError(f"give a whole date, such as 2005-01-31, and not {value!r}")
    return seconds


def dates_in(batch: Batch, place: int, order: str | None = None) -> Dates:
    column = batch.cells.to_series(place)
    if column.dtype in (pl.Date, pl.Datetime):
        return Dates(dict.fromkeys(ORDERS, _checked(batch, column, column.dt.epoch("s"))))
    if column.dtype != pl.String:
        numbers = column if column.dtype.is_integer() else numbers_among(column).fill_nan(None)
        return _of_numbers(
            batch, column.fill_nan(None) if column.dtype.is_float() else column, numbers
        )
    if not (whole := column.cast(pl.Int64, strict=False)).has_nulls():
        return _of_numbers(batch, column, whole)
    column = blanked(column)
    if numbers_among(column.drop_nulls().head(1)).has_nulls():
        return _of_text(batch, column, order)
    return _of_numbers(batch, column, numbers_among(column))


def settled(batches: Sequence[Dates], is_caltech: bool = False) -> list[Ints]:
    """Each batch's dates in seconds, under the one reading that suits them all."""
    possible = [order for order in ORDERS if all(order in dates.by_order for dates in batches)]
    for dates in batches:
        if dates.doubt and not (possible and _is_sure(dates, possible)):
            place, text = dates.doubt
            mixed = f"the date {text!r} and others do not agree on the order of day and month"
            raise InputError(f"{place}: {doubt_about(text) if possible else mixed}")
    seconds = [dates.by_order[possible[0]] for dates in batches]
    if all(dates.are_numbers for dates in batches):
        seconds = _in_their_unit(seconds, is_caltech)
    return [part.astype(np.uint32, copy=False) for part in seconds]


def _is_sure(dates: Dates, orders: Sequence[str] = ()) -> bool:
    first, *others = (dates.by_order[order] for order in orders or dates.by_order)
    return all(np.array_equal(first, other) for other in others)


def _of_text(batch: Batch, column: pl.Series, order: str | None) -> Dates:
    by_order = readings(column, order)
    first, *others = by_order.values()
    if all(other is first for other in others):
        return Dates(dict.fromkeys(ORDERS, _checked(batch, column, first)))
    table = pl.DataFrame(by_order).select(
        pl.when(pl.all().is_between(0, NO_DATE - 1)).then(pl.all())
    )
    _checked(batch, column, table.select(pl.coalesce(pl.all())).to_series())
    suited = {s.name: _checked(batch, column, s) for s in table if s.count() == column.count()}
    compared = table.select(list(suited) if len(suited) > 1 else pl.all())
    differ = compared.select(pl.any_horizontal(pl.all().ne_missing(pl.first()))).to_series()
    if not differ.any():
        return Dates(suited)
    row = differ.arg_true()[0]
    return Dates(suited, (batch.locate(batch.lines[row]), column[row]))


def _of_numbers(batch: Batch, column: pl.Series, numbers: pl.Series) -> Dates:
    """Milliseconds and finer units are told from seconds by their size."""
    least, most = (float(end or 0) for end in (numbers.min(), numbers.max()))  # type: ignore[arg-type]
    if least >= 0 and most < _MOST_DAYS and numbers.count() == column.count():
        days = numbers.cast(pl.Float64).fill_null(NO_DATE).to_numpy()  # a fraction is a time
        return Dates(dict.fromkeys(ORDERS, days), are_numbers=True)
    for _ in range(3 if most >= _LEAST_MILLISECONDS else 0):
        is_fine = (numbers >= _LEAST_MILLISECONDS).fill_null(False)
        numbers = (numbers // 1000).zip_with(is_fine, numbers)
    return Dates(dict.fromkeys(ORDERS, _checked(batch, column, numbers)), are_numbers=True)


def _in_their_unit(parts: list[Array], is_caltech: bool) -> list[Array]:
    """Numbers as seconds, unless all of them count days or spell YYYYMMDD."""
    least = min((int(part.min(initial=NO_DATE)) for part in parts), default=NO_DATE)
    if least > 2105_12_31:
        return parts
    most = max(int(part.max(initial=0, where=part != NO_DATE)) for part in parts)
    day_0 = _CALTECH_DAY_0 if is_caltech else -_SPREADSHEET_1970 * (least >= _SPREADSHEET_1970)
    if most < _MOST_DAYS and (most + 1 + day_0) * SECONDS_A_DAY < NO_DATE:
        converted = [_counted_days(part, day_0) for part in parts]
    elif least >= 1970_01_01 and most <= 2105_12_31:
        converted = [_spelt_days(part) for part in parts]
    else:
        return parts
    is_complete = all(
        np.array_equal(old == NO_DATE, new == NO_DATE)
        for old, new in zip(parts, converted, strict=True)
    )
    return converted if is_complete else parts


def _counted_days(days: Array, day_0: int) -> Ints:
    seconds = np.rint((days.astype(float) + day_0) * SECONDS_A_DAY)
    return np.where(days == NO_DATE, NO_DATE, seconds).astype(np.uint32)


def _spelt_days(numbers: Array) -> Ints:
    days = pl.Series(numbers).cast(pl.String).str.to_date("%Y%m%d", strict=False)
    return days.dt.epoch("s").cast(pl.UInt32, strict=False).fill_null(NO_DATE).to_numpy()


def _checked(batch: Batch, column: pl.Series, seconds: pl.Series) -> Ints:
    dates = seconds.cast(pl.UInt32, strict=False)
    if dates.null_count() > column.null_count():
        row = (dates.is_null() & column.is_not_null()).arg_true()[0]
        raise batch.error(row, f"{str(column[row])[:40]!r} is not a date between 1970 and 2105")
    return dates.fill_null(NO_DATE).to_numpy()
