"""Any table, with its columns' types recognised."""

from typing import Any

import polars as pl

from ptree.errors import InputError
from ptree.readers.dates import check_order
from ptree.readers.documents import Document, in_files, in_memory, is_path
from ptree.readers.files import File, files_at
from ptree.readers.folders import only_file
from ptree.readers.spellings import are_spelt_dates, doubt_about, readings
from ptree.readers.values import blanked, numbers_among, tidy_text
from ptree.runtime.progress import note
from ptree.store.dates import SECONDS_A_DAY

# Digits that a number would lose, and 12E3, which is more often a code than twelve thousand.
_CODE = r"^[+-]?0\d+$|^\d+E\d+$|^[+-]?\d{19,}$|^\+\d+$"
_PLAIN = r"^-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?$"
_SAMPLE_CELLS = 100
_BOOLEANS = ["true", "false"]
_DECIMAL_COMMA = r"^[+-]?[\d.]+,(\d\d?|\d{4,})$"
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
    columns = _with_plain_numbers(table if separator == "," else _without_point_groups(table))
    return pl.DataFrame([_typed(column, separator, date_order, str(source)) for column in columns])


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
    while table.width > 1 and not given[table.width - 1] and not table[:, -1].count():
        table = table[:, :-1]  # left by separators at the lines' ends
    return table


def _without_point_groups(table: pl.DataFrame) -> pl.DataFrame:
    """In a table that has decimal commas, 12.000 is twelve thousand."""
    head = pl.concat(table.head(_SAMPLE_CELLS).get_columns())
    if not head.str.contains(_DECIMAL_COMMA).any():
        return table
    ungrouped = pl.all().str.replace_all(".", "", literal=True)
    return table.select(
        pl.when(pl.all().str.contains(_POINT_GROUPS)).then(ungrouped).otherwise(pl.all())
    )


def _with_plain_numbers(table: pl.DataFrame) -> pl.DataFrame:
    """The usual numeric columns, all in one pass, since a table may have thousands."""
    are_plain = table.select(pl.all().str.contains(_PLAIN).all() & (pl.all().count() > 0)).row(0)
    have_points = table.select(pl.all().str.contains(".", literal=True).any()).row(0)
    flags = zip(table.columns, are_plain, have_points, strict=True)
    return table.cast({name: pl.Float64 if point else pl.Int64 for name, ok, point in flags if ok})


def _typed(column: pl.Series, separator: str, date_order: str | None, name: str) -> pl.Series:
    """The first cells rule most types out, which spares a long column the attempts."""
    if column.dtype != pl.String:
        return column
    values, place = blanked(column), f"{name}, column {column.name!r}"
    head = values.drop_nulls().head(_SAMPLE_CELLS)
    if not len(head) or head.str.contains(_CODE).any():
        return tidy_text(column)
    converted = None
    if 2 * numbers_among(_ungrouped(head, separator)).count() > len(head):
        converted = _as_numbers(values, separator, place)
    elif are_spelt_dates(head).all():
        converted = _as_dates(values, date_order, place)
    elif head.str.to_lowercase().is_in(_BOOLEANS).all():
        words = values.str.to_lowercase()
        converted = words == "true" if words.is_in(_BOOLEANS).all() else None
    return tidy_text(column) if converted is None else converted.alias(column.name)


def _as_numbers(column: pl.Series, separator: str, place: str) -> pl.Series | None:
    if column.str.contains(_CODE).any():
        return None
    if column.cast(pl.Float64, strict=False).null_count() > column.null_count():
        column = _ungrouped(column, separator)
    numbers, integers = numbers_among(column), column.cast(pl.Int64, strict=False)
    if len(others := column.filter(numbers.is_null()).drop_nulls()):
        note(f"{place} is read as text, because of {others[0][:40]!r}")
        return None
    return integers if integers.count() == numbers.count() else numbers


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


def _as_dates(column: pl.Series, order: str | None, place: str) -> pl.Series | None:
    possible = [s for s in readings(column, order).values() if s.count() == column.count()]
    if not possible:
        note(f"{place} is read as text, because not all of it is dates")
        return None
    for other in possible[1:]:
        if (differ := possible[0] != other).any():
            raise InputError(f"{place}: {doubt_about(column[differ.arg_true()[0]])}")
    moments = (possible[0] * 1_000_000).cast(pl.Datetime("us"))
    return moments if (possible[0] % SECONDS_A_DAY != 0).any() else moments.dt.date()
