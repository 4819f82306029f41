"""Cells as numbers, marks and IDs."""

import polars as pl

from ptree.errors import InputError
from ptree.files.tables import unescaped
from ptree.readers.fields import Batch
from ptree.readers.limits import LONGEST_ID
from ptree.runtime.progress import note
from ptree.store.ids import as_ids
from ptree.store.store import Mark

_MARKS = {
    "notseen": Mark.NOT_SEEN,
    "haventseenit": Mark.NOT_SEEN,
    "notinterested": Mark.NOT_INTERESTED,
}
_DECIMAL_COMMA = r"^([+-]?\d*),(\d+(?:[eE][+-]?\d+)?)$"
_GROUPED = r"^[+-]?[1-9]\d{0,2}(([.,]\d{3}){2,}|( \d{3})+)$"
_MISSING = ["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "NULL", "null", "None", "-"]
# A whole column of IDs as a spreadsheet or a frame may print integers, and what it added.
_NUMBER_FORMATS = {
    r"^(0|-?[1-9]\d*)[.,]0$": r"[.,]0$",
    r"^(0|[1-9]\d{0,2}(,\d{3})*)$": ",",
    r"^(0|[1-9]\d{0,2}([\u00a0\u202f]\d{3})*)$": r"\D",
}


def numbers_among(column: pl.Series) -> pl.Series:
    """Each cell as a float, or null. A comma is a decimal comma."""
    if column.dtype == pl.Float32:
        column = column.cast(pl.String)  # so that 0.1 stays 0.1
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.Float64)
    if column.dtype != pl.String:
        return pl.repeat(None, len(column), dtype=pl.Float64, eager=True)
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count():
        return numbers
    respelt = column.str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)
    is_grouped = respelt.str.contains(_GROUPED).fill_null(False)
    respelt = respelt.str.replace_all(r"[., ]", "").zip_with(is_grouped, respelt)
    return respelt.str.replace(_DECIMAL_COMMA, "${1}.${2}").cast(pl.Float64, strict=False)


def blanked(column: pl.Series) -> pl.Series:
    """Text with null for the words that programs write for a missing value."""
    return column.set(column.is_in(_MISSING).fill_null(False), None)


def marks_among(column: pl.Series) -> pl.Series:
    """Each cell as a `Mark`, or null."""
    words = column.cast(pl.String).str.to_lowercase().str.replace_all(r"[\W_]", "")
    marks = {word: int(mark) for word, mark in _MARKS.items()}
    return words.replace_strict(marks, default=None, return_dtype=pl.UInt16)


def ids_in(batch: Batch, place: int, noun: str) -> pl.Series:
    """A column of IDs as text or as integers, with none missing."""
    column = batch.cells.to_series(place)
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise batch.error(0, f"the {noun} column holds {column.dtype}, and not IDs")
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if column.has_nulls():
        raise batch.error(column.is_null().arg_true()[0], f"the {noun} is missing")
    return column if column.dtype == pl.String or column.dtype.is_integer() else as_ids(column)


def tidy_ids(ids: pl.Series, name: str, from_text: bool) -> pl.Series:
    """IDs as they were before a program wrote them to a file."""
    ids = as_ids(ids)
    if (ids.str.len_chars() > LONGEST_ID).any():
        long = ids.filter(ids.str.len_chars() > LONGEST_ID)[0]
        raise InputError(f"{name}: the ID {long[:30]!r}… is over {LONGEST_ID:,} characters long")
    if not from_text or not ids.str.contains(r"[^0-9A-Za-z]").any():
        return ids
    if len(rounded := ids.filter(ids.str.contains(r"^\d\.\d+E\+\d+$"))):
        note(f"{name} has IDs such as {rounded[0]}, which a spreadsheet may have rounded")
    for pattern, added in _NUMBER_FORMATS.items():
        if ids.str.contains(pattern).all():
            return ids.str.replace_all(added, "")
    return tidy_text(ids)


def tidy_text(column: pl.Series) -> pl.Series:
    """Without our guard against formulas, and with accents and spaces in their usual form."""
    tidy = unescaped(pl.first()).str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    return column.to_frame().select(tidy).to_series().alias(column.name)
