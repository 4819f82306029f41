"""Any table, with its columns' types recognised."""

from typing import Any

import polars as pl

from ptree.errors import InputError
from ptree.readers.dates import ORDERS, check_order, spelt_seconds
from ptree.readers.documents import Document, in_files, in_memory, is_path
from ptree.readers.files import File, files_at
from ptree.readers.folders import only_file
from ptree.readers.values import numbers_among, tidy_text
from ptree.store.dates import SECONDS_A_DAY

# Digits that a number would lose, and 12E3, which is more often a code than twelve thousand.
_CODE = r"^[+-]?0\d|^\d+E\d+$|^[+-]?\d{19,}$|^\+\d+$"
_MISSING = ["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "#N/A"]
_COMMA_GROUPS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
_POINT_GROUPS = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"


def read_table(
    source: Any, *, date_order: str | None = None, as_text: bool = False
) -> pl.DataFrame:
    """A file or a frame. Without a header, the columns are `column_1` and so on.

    A column of a text file becomes integers, decimals, dates or booleans if every cell is one,
    unless `as_text` is set. IDs with leading zeros stay text.
    """
    check_order(date_order)
    if not is_path(source):
        return _whole(in_memory(source))
    table, separator = table_in(only_file(files_at(source), str(source)), expect_header=True)
    if separator is None or as_text:
        return table
    return pl.DataFrame([_typed(column, separator, date_order, str(source)) for column in table])


def table_in(file: File, expect_header: bool) -> tuple[pl.DataFrame, str | None]:
    """A file's cells as they stand, and its separator if it is text."""
    (found,) = [(_whole(d), d.separator) for d in in_files([file], expect_header)]
    return found


def _whole(document: Document) -> pl.DataFrame:
    table = pl.concat(document.map(lambda batch: batch.cells))
    given = pl.Series(document.header or [""] * table.width, dtype=pl.String)
    names: dict[str, None] = {}
    for place, name in enumerate(tidy_text(given)):
        if name in names:
            raise InputError(f"{document.name} has two columns named {name!r}")
        names[name or f"column_{place + 1}"] = None
    table.columns = list(names)
    padding = [c.name for c, name in zip(table, given, strict=True) if not name and not c.count()]
    return table.drop(padding) if len(table) else table


def _typed(column: pl.Series, separator: str, date_order: str | None, name: str) -> pl.Series:
    """The first cells rule most types out, which spares a long column the attempts."""
    for convert in (_as_integers, _as_numbers, _as_booleans, _as_dates):
        if column.count() and convert(column.drop_nulls().head(100), separator, "any") is not None:
            try:
                converted = convert(column, separator, date_order)
            except InputError as error:
                raise InputError(f"{name}, column {column.name!r}: {error}") from None
            if converted is not None and converted.count():
                return converted.alias(column.name)
    return tidy_text(column)


def _as_integers(column: pl.Series, *_: Any) -> pl.Series | None:
    integers = column.cast(pl.Int64, strict=False)
    if integers.null_count() > column.null_count():
        return None
    return (
        None
        if (column.str.len_bytes() != integers.cast(pl.String).str.len_bytes()).any()
        else integers
    )


def _as_numbers(column: pl.Series, separator: str, _: Any) -> pl.Series | None:
    if column.str.contains(_CODE).any():
        return None
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count():
        return numbers.fill_nan(None)
    column = _ungrouped(column.replace(_MISSING, None), separator)
    numbers = numbers_among(column)
    if numbers.null_count() > column.null_count():
        return None
    integers = _as_integers(column)
    return numbers if integers is None else integers


def _ungrouped(column: pl.Series, separator: str) -> pl.Series:
    """Without thousands marks. Where commas separate fields, a comma before three digits is one."""
    column = column.str.replace_all(r"(\d)[\u00a0\u202f](\d{3})", "${1}${2}")
    with_commas = column.filter(column.str.contains(",", literal=True))
    has_points = column.str.contains(".", literal=True).any()
    if with_commas.str.contains(_COMMA_GROUPS).all() and (separator == "," or has_points):
        return column.str.replace_all(",", "", literal=True)
    with_points = column.filter(column.str.contains(".", literal=True))
    if len(with_commas) and with_points.str.contains(_POINT_GROUPS).all():
        return column.str.replace_all(".", "", literal=True)
    return column


def _as_booleans(column: pl.Series, *_: Any) -> pl.Series | None:
    words = column.str.to_lowercase()
    return words == "true" if words.is_in(["true", "false"]).all() else None


def _as_dates(column: pl.Series, _: str, order: str | None) -> pl.Series | None:
    column = column.replace(_MISSING, None)
    distinct, is_given = column.unique().drop_nulls(), order not in (None, "any")
    readings = [
        spelt_seconds(distinct, o, is_given) for o in ([str(order)] if is_given else ORDERS)
    ]
    possible = [seconds for seconds in readings if not seconds.has_nulls()]
    if not possible:
        return None
    if order is None and (differ := possible[0] != possible[-1]).any():
        doubtful = distinct.filter(differ).min()
        raise InputError(
            f"{doubtful!r} may have the day or the month first: give --date-order dmy or mdy"
        )
    seconds = possible[0].gather(column.cast(pl.Enum(distinct)).to_physical())
    moments = (seconds * 1_000_000).cast(pl.Datetime("us"))
    return moments if (possible[0] % SECONDS_A_DAY != 0).any() else moments.dt.date()
