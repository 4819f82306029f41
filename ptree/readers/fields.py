"""Lines to columns of text."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import polars as pl

from ptree.errors import InputError
from ptree.readers.limits import LONGEST_LINE, MOST_CELLS_A_BYTE
from ptree.readers.text import Piece

SPACES = " "

_UNEVEN_SPACES = (b"\t", b"  ", b" \n", b"\n ")

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))

Locate = Callable[[int], str]


class Batch(NamedTuple):
    """Some rows of a table. A blank cell is null."""

    cells: pl.DataFrame
    lines: pl.Series  # of each row, for `locate`
    locate: Locate

    @classmethod
    def of(cls, columns: Iterable[pl.Series], lines: pl.Series, locate: Locate) -> "Batch":
        """The columns are named by position, since a header's names may repeat."""
        named = {str(place): column for place, column in enumerate(columns)}
        return cls(pl.DataFrame(named), lines, locate)

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.locate(self.lines[row])}: {cause}")

    def filter(self, kept: pl.Series) -> "Batch":
        return Batch(self.cells.filter(kept), self.lines.filter(kept), self.locate)

    def without_blank_rows(self) -> "Batch":
        if not self.cells.to_series().has_nulls():
            return self
        blank = self.cells.select(pl.all_horizontal(pl.all().is_null())).to_series()
        return self.filter(~blank)


def split_lines(lines: list[str], separator: str) -> dict[int, list[str]]:
    """The cells of each row that has any, by the number of its first line."""
    rows = {n: [cell.strip() for cell in cells] for n, cells in _records(lines, separator)}
    return {number: row for number, row in rows.items() if any(row)}


def split_piece(piece: Piece, separator: str, width: int) -> Batch:
    """The piece's rows in `width` columns. A short row is padded, and a long one refused."""
    if piece.lines * width > MOST_CELLS_A_BYTE * len(piece.data) + (1 << 20):
        raise InputError(
            f"{piece.place(0)}: the lines from here have far fewer than {width} fields"
        )
    schema = pl.Schema({str(place): pl.String for place in range(width)})
    cells = _split_regular(piece, separator, schema)
    if cells is None:
        cells, lines = _split_irregular(piece, separator, schema)
    else:
        lines = pl.int_range(len(cells), dtype=pl.UInt32, eager=True)
    has_spaces = any(space in piece.data for space in {b" ", b"\t", b"\xa0"} - {separator.encode()})
    if has_spaces or b'"' in piece.data:
        cells = cells.select(pl.all().str.strip_chars().replace("", None))
    return Batch(cells, lines, piece.place).without_blank_rows()


def _split_regular(piece: Piece, separator: str, schema: pl.Schema) -> pl.DataFrame | None:
    """By polars, if each line is one row of well-formed fields."""
    data, quote = piece.data, '"' if _has_quoted_cells(piece.data, separator) else None
    if separator == "::":
        data, separator, quote = data.replace(b"::", b"\x1f"), "\x1f", None
    elif separator == SPACES and (data[:1] == b" " or any(run in data for run in _UNEVEN_SPACES)):
        data = re.sub(rb"(?m)^ | $", b"", re.sub(rb"[ \t]+", b" ", data))
    if quote and (separator.encode() + b' "' in data or b'\\"' in data):
        return None
    try:
        cells = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            quote_char=quote,
            schema=schema,
            missing_columns="insert",
            raise_if_empty=False,
        )
    except (pl.exceptions.PolarsError, OSError):  # polars takes some first letters for zlib's
        return None
    return cells if len(cells) == piece.lines else None


def _has_quoted_cells(data: bytes, separator: str) -> bool:
    """A quote within a cell, as in 12" single, is an ordinary letter."""
    starts = (b"\n", b" ", separator.encode())
    return b'"' in data and (data.startswith(b'"') or any(start + b'"' in data for start in starts))


def _split_irregular(
    piece: Piece, separator: str, schema: pl.Schema
) -> tuple[pl.DataFrame, pl.Series]:
    """Line by line, which takes stray quotes and line breaks in cells, and can name a bad line."""
    rows, numbers, width = [], [], len(schema)
    for number, cells in _records(piece.data.decode().split("\n")[:-1], separator):
        if any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{piece.place(number)}: {len(cells)} fields where the table has {width}; "
                f"a value that holds {separator!r} needs quotes around it"
            )
        rows.append([cell or None for cell in cells[:width]] + [None] * (width - len(cells)))
        numbers.append(number)
    return pl.DataFrame(rows, schema=schema, orient="row"), pl.Series(numbers, dtype=pl.UInt32)


def _records(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line and its cells. Quotes that do not pair up are ordinary letters."""
    start = 0
    while start < len(lines):
        line, length = lines[start], 1
        cells = line.split(None if separator == SPACES else separator)
        if '"' in line and separator != "::":
            cells, length = _quoted_record(lines, start, separator) or (cells, 1)
        yield start, cells
        start += length


def _quoted_record(lines: list[str], start: int, separator: str) -> tuple[list[str], int] | None:
    for escape in (None, "\\"):
        following = (lines[number].rstrip(" ") + "\n" for number in range(start, len(lines)))
        reader = csv.reader(
            following, delimiter=separator, escapechar=escape, skipinitialspace=True, strict=True
        )
        try:
            return next(reader), reader.line_num
        except csv.Error:
            continue
    return None
