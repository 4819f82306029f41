"""Calendar dates as people spell them."""

import polars as pl

ORDERS = ("dmy", "mdy", "ymd")

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPELLING = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<first>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<joint>[-/., ]+)"
    r"(?P<middle>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(?P<last>[0-9]{4}|[0-9]{1,2})"
    r"(?:(?:t|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2})(?:[.,][0-9]+)?)? ?(?P<half>[ap]m)?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<ahead>[0-9]{2}):?(?P<more>[0-9]{2})?)?$"
)
_ISO_SPELLINGS = ("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S")


def are_spelt_dates(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().str.contains(_SPELLING)


def doubt_about(text: str) -> str:
    return f"the date {text!r} can be read in two ways: give --date-order dmy, mdy or ymd"


def readings(texts: pl.Series, order: str | None) -> dict[str, pl.Series]:
    """Seconds since 1970 under the order given, or under each. Null where a text is no such date.

    The orders differ only on dates such as 01/02/2003 and 01-02-03.
    """
    orders = [order] if order else ORDERS
    if (seconds := _iso_seconds(texts)) is not None:
        return dict.fromkeys(orders, seconds)
    distinct = texts.unique().drop_nulls()
    parts = distinct.str.normalize("NFKC").str.to_lowercase().str.extract_groups(_SPELLING)
    table = parts.struct.unnest().select(
        (_midnight(one, is_given=order is not None) + _time_of_day()).alias(one) for one in orders
    )
    places = texts.cast(pl.Enum(distinct)).to_physical()
    return {one: table[one].gather(places) for one in orders}


def _iso_seconds(texts: pl.Series) -> pl.Series | None:
    """The usual spellings, which polars reads much faster than the pattern can."""
    if not (texts.str.slice(4, 1) == "-").all():
        return None
    for spelling in _ISO_SPELLINGS:
        if not texts.drop_nulls().head(1).str.to_datetime(spelling, strict=False).has_nulls():
            seconds = texts.str.to_datetime(spelling, strict=False).dt.epoch("s")
            return seconds if seconds.null_count() == texts.null_count() else None
    return None


def _midnight(order: str, is_given: bool) -> pl.Expr:
    first, middle, last = (
        pl.col(n).cast(pl.Int64, strict=False) for n in ("first", "middle", "last")
    )
    first_month, middle_month = _month_named("first"), _month_named("middle")
    has_long_year = first.is_not_null() & (pl.col("first").str.len_chars() == 4)
    is_open = first.is_not_null() & middle.is_not_null() & ~has_long_year
    is_possible = pl.lit(True)
    if not is_given:  # 01.02.03 has the day first, and only dashes follow a short year
        is_open &= ~pl.col("joint").str.starts_with(".")
        may_start_with_year = (pl.col("joint") == "-") & (pl.col("last").str.len_chars() == 2)
        is_possible = ~is_open | may_start_with_year | (order != "ymd")
    year_first = has_long_year | is_open & (order == "ymd")
    month_first = first_month.is_not_null() | is_open & (order == "mdy")
    year = pl.when(year_first).then(first).otherwise(last)
    year += pl.when(year < 70).then(2000).when(year < 100).then(1900).otherwise(0)
    month = pl.coalesce(first_month, middle_month, pl.when(month_first).then(first), middle)
    day = pl.when(year_first).then(last).when(month_first).then(middle).otherwise(first)
    days = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)
    return pl.when(is_possible).then(days.dt.epoch("s"))


def _month_named(part: str) -> pl.Expr:
    numbers = {name: place + 1 for place, name in enumerate(_MONTHS)}
    return pl.col(part).str.head(3).replace_strict(numbers, default=None, return_dtype=pl.Int64)


def _time_of_day() -> pl.Expr:
    """In seconds, in UTC."""
    names = ("hour", "minute", "second", "ahead", "more")
    hour, minute, second, ahead, more = (pl.col(n).cast(pl.Int64).fill_null(0) for n in names)
    is_valid = (hour <= 24) & (minute < 60) & (second <= 60)
    hour = (hour % 12 + 12 * (pl.col("half") == "pm")).fill_null(hour)
    offset = (60 * ahead + more) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return pl.when(is_valid).then(60 * (60 * hour + minute - offset) + second)
