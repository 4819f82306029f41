"""From a file's first lines: its separator, where its table starts, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from ptree.errors import InputError
from ptree.readers.fields import SPACES, split_lines
from ptree.readers.limits import MOST_COLUMNS
from ptree.readers.names import plain, roles_named
from ptree.readers.text import Piece

WIDEST_TABLE = 4  # user, item, rating and date

_SEPARATORS = ("::", "\t", ";", "|", ",")
_ONE_COLUMN = "\x1f"  # a separator that no text holds
_SAMPLE_LINES = 60
_SAMPLE_BYTES = 1 << 18
_COMMENT = re.compile(r"#( |$)")
_VALUE = re.compile(
    r"[-+−]?[.,]?\d[-+\d.,:/ eTZ]*|nan|-?inf(inity)?|n/a|#\S+"
    r"|not.seen|not.interested|haven.t seen it",
    re.IGNORECASE,
)

Row = Sequence[str]


class Layout(NamedTuple):
    separator: str
    skipped: int  # lines above the data, with the header
    header: list[str] | None
    width: int


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a mark, and so not like a column's name."""
    return _VALUE.fullmatch(cell) is not None


def layout_of(piece: Piece, expect_header: bool, names: Sequence[str]) -> Layout:
    """Of a table that is text throughout, the first row is a header if it has names that we
    know or that `names` gives, and otherwise only if one is expected.
    """
    separator, numbered = _first_rows(_first_lines(piece))
    numbers, rows = list(numbered), list(numbered.values())
    if not rows:
        raise InputError(f"{piece.spans[0].name} is empty")
    if max(map(len, rows)) > MOST_COLUMNS:
        raise InputError(f"{piece.spans[0].name} has over {MOST_COLUMNS:,} columns")
    is_named = len({plain(name) for name in names} & {plain(cell) for cell in rows[0]}) > 1
    top = 0 if is_named else _header_row(rows, expect_header)
    if top is None:
        first = next((place for place, row in enumerate(rows) if not _is_title(row, rows)), 0)
        return Layout(separator, numbers[first], None, max(map(len, rows[first:])))
    last = top + any(map(_is_units, rows[top + 1 : top + 2]))
    skipped = numbers[last] + 1 + sum(cell.count("\n") for cell in rows[last])
    return Layout(separator, skipped, rows[top], len(rows[top]))


def _first_rows(lines: list[str]) -> tuple[str, dict[int, list[str]]]:
    """The separator, and the rows by line, less Excel's `sep=` line and any opening comments."""
    hint = re.fullmatch(r'"?sep=([,;|\t ])"?\W*', lines[0])
    opening = lines[:1] if hint else list(takewhile(_COMMENT.match, lines))
    lines = [""] * len(opening) + lines[len(opening) :]
    separator = hint[1] if hint else _separator(lines)
    rows = split_lines(lines, separator)
    if opening and rows:  # the last comment may be the header, as numpy writes it
        header = split_lines([opening[-1][1:]], separator).get(0, [])
        if len(header) == len(next(iter(rows.values()))) and _names_columns(header):
            rows = {len(opening) - 1: header} | rows
    return separator, rows


def _first_lines(piece: Piece) -> list[str]:
    end = piece.data.find(b"\n", _SAMPLE_BYTES)
    text = piece.data[: None if end < 0 else end].decode()
    if "\0" in text.lstrip().partition("\n")[0]:
        raise InputError(
            f"{piece.spans[0].name} is not a text table: unpack it, or save it as CSV in UTF-8"
        )
    count = text[: len(text) - len(text.lstrip())].count("\n") + _SAMPLE_LINES
    return text.split("\n", count)[:count]


def _separator(lines: list[str]) -> str:
    """The one that splits most of the rows, then most evenly, then into most fields."""

    def merit(separator: str) -> tuple[float, int, int]:
        if not any(separator in line for line in lines):
            return 0, 0, 0
        widths = [len(row) for row in split_lines(lines, separator).values()]
        counts = Counter(width for width in widths if width > 1)
        width, alike = max(counts.items(), key=lambda entry: entry[::-1], default=(0, 0))
        # Commas also stand in decimals and titles, so their number proves nothing.
        return counts.total() / max(len(widths), 1), alike, min(width, 3)

    best = max(_SEPARATORS, key=merit)
    rows = [line.split() for line in lines if line.strip()]
    if merit(best)[0] > 0.5 or not rows:
        return best
    tabular = [row for row in rows if len(row) == len(rows[-1]) > 1]
    has_values = any(is_value(cell) for row in tabular for cell in row)
    if 3 * len(tabular) > 2 * len(rows) and (has_values or len(tabular) == len(rows)):
        return SPACES
    return best if merit(best)[0] and best in " ".join(rows[-1]) else _ONE_COLUMN


def _header_row(rows: list[list[str]], expect_header: bool) -> int | None:
    """The first full row, if it is one of names. Titles and export details above it are shorter."""
    filled = Counter(map(_filled, rows[len(rows) // 2 :]))
    usual = max(filled, key=lambda count: (filled[count], count))
    for place, row in enumerate(rows):
        if _is_title(row, rows):
            continue
        if _names_columns(row):
            return place
        if _filled(row) + (not row[0]) >= usual:
            below = rows[place + 1 :]
            if below and _names_columns(below[0]) and not any(map(is_value, row)):
                return place + 1  # under a row of group names
            return place if _is_header(row, below, expect_header) else None
    return None


def _names_columns(row: Row) -> bool:
    return not any(map(is_value, row)) and roles_named(row) >= 2


def _is_header(row: Row, below: list[list[str]], expected: bool) -> bool:
    """Whether it heads a grid, or has a name where the rows below have values."""
    if _heads_a_grid(row, below) or (expected and not any(map(is_value, row))):
        return True
    # One odd ID, such as NA, does not make a header of a row that has a rating or a date.
    if not expected and len(row) <= WIDEST_TABLE and any(map(is_value, row[2:] or row)):
        return False
    for place, name in enumerate(row):
        column = [other[place] for other in below if place < len(other) and other[place]]
        if name and not is_value(name) and column and 2 * sum(map(is_value, column)) > len(column):
            return not all(map(is_value, row[:2]))
    return False


def _heads_a_grid(row: Row, below: list[list[str]]) -> bool:
    """Its corner names the users, or is blank and is not just an ID that is missing."""
    if len(row) < 3 or not all(row[1:-1]):
        return False
    if row[0]:
        corner = re.split(r"[/\\]", row[0])[0]  # as in user/item
        return len(corner) > 1 and roles_named([corner]) > 0
    has_blanks = any(not all(other) for other in below)
    return has_blanks or len(row) > WIDEST_TABLE or not any(map(is_value, row))


def _is_title(row: Row, rows: list[list[str]]) -> bool:
    return _filled(row) == 1 < _filled(rows[-1]) and not any(map(is_value, row))


def _is_units(row: Row) -> bool:
    return all(re.fullmatch(r"(\(\D*\)|\[\D*\]|-)?", cell) for cell in row)


def _filled(row: Row) -> int:
    return sum(map(bool, row))
