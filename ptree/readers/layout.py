"""From a file's first lines: its separator, where its table starts, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ptree.errors import InputError
from ptree.readers.fields import SPACES, split_line
from ptree.readers.limits import MOST_COLUMNS
from ptree.readers.names import roles_named
from ptree.readers.text import Piece

ONE_COLUMN = "\x1f"

_SEPARATORS = ("::", "\t", ";", "|", ",")
_SAMPLE_LINES = 60
_SAMPLE_BYTES = 1 << 18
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


def layout_of(piece: Piece, expect_header: bool) -> Layout:
    """`expect_header` settles a table that is text throughout and has no name that we know."""
    lines = _first_lines(piece)
    hint = re.fullmatch(r'"?sep=(.)"?\W*', lines.get(0, ""))
    if hint:
        del lines[0]
    separator = hint[1] if hint else _separator(list(lines.values()))
    cells = {number: split_line(line, separator) for number, line in lines.items()}
    numbers = [number for number, row in cells.items() if any(row)]
    rows = [cells[number] for number in numbers]
    if not rows:
        raise InputError(f"{piece.spans[0].name} is empty")
    if max(map(len, rows)) > MOST_COLUMNS:
        raise InputError(f"{piece.spans[0].name} has over {MOST_COLUMNS:,} columns")
    top = _header_row(rows, expect_header)
    if top is None:
        first = next((place for place, row in enumerate(rows) if not _is_remark(row, rows)), 0)
        return Layout(separator, numbers[first], None, max(map(len, rows[first:])))
    last = top + any(map(_is_units, rows[top + 1 : top + 2]))
    return Layout(separator, numbers[last] + 1, rows[top], len(rows[top]))


def _first_lines(piece: Piece) -> dict[int, str]:
    """The first lines that are not blank, by number."""
    end = piece.data.find(b"\n", _SAMPLE_BYTES)
    lines = enumerate(piece.data[: None if end < 0 else end].decode().split("\n", 1000)[:1000])
    filled = [(number, line) for number, line in lines if line.strip()][:_SAMPLE_LINES]
    if filled and "\0" in filled[0][1]:
        raise InputError(
            f"{piece.spans[0].name} is not a text table: unpack it, or save it as CSV in UTF-8"
        )
    return dict(filled)


def _separator(lines: list[str]) -> str:
    """The one that splits the most lines, then the most evenly, then into the most fields."""
    lines = [line for line in lines if not line.startswith("# ")] or lines

    def merit(separator: str) -> tuple[int, int, int]:
        widths = [len(split_line(line, separator)) for line in lines if separator in line]
        counts = Counter(width for width in widths if width > 1)
        width, alike = max(counts.items(), key=lambda entry: entry[::-1], default=(0, 0))
        # Commas also stand in decimals and titles, so their number proves nothing.
        return counts.total(), alike, min(width, 3)

    best = max(_SEPARATORS, key=merit)
    if 2 * merit(best)[0] > len(lines):
        return best
    rows = [line.split() for line in lines]
    tabular = [row for row in rows if len(row) == len(rows[-1]) > 1]
    has_values = any(is_value(cell) for row in tabular for cell in row)
    if 3 * len(tabular) > 2 * len(rows) and (has_values or len(tabular) == len(rows)):
        return SPACES
    return best if lines and len(split_line(lines[-1], best)) > 1 else ONE_COLUMN


def _header_row(rows: list[list[str]], expect_header: bool) -> int | None:
    """The first full row, if it is one of names. Titles and export details above it are shorter."""
    filled = Counter(map(_filled, rows[len(rows) // 2 :]))
    usual = max(filled, key=lambda count: (filled[count], count))
    for place, row in enumerate(rows):
        if _is_remark(row, rows):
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
    if not any(map(is_value, row)) and (expected or (len(row) > 2 and roles_named(row[:1]))):
        return True
    if (not row[0] and all(row[1:])) or (
        len(row) > 2 and re.match(r"(?i)users?(\W|_?id|$)", row[0])
    ):
        return True  # a grid's corner
    for place, name in enumerate(row):
        column = [other[place] for other in below if place < len(other) and other[place]]
        if name and not is_value(name) and column and all(map(is_value, column)):
            # One odd ID, such as NA, does not make a header of a row that has a rating.
            return len(row) > 4 or (not all(map(is_value, row[1:])) and not is_value(row[-1]))
    return False


def _is_remark(row: Row, rows: list[list[str]]) -> bool:
    """A title or a comment above a table."""
    is_title = _filled(row) == 1 < _filled(rows[-1]) and not any(map(is_value, row))
    return is_title or row[0].startswith("# ")


def _is_units(row: Row) -> bool:
    return all(re.fullmatch(r"(\(\D*\)|\[\D*\])?", cell) for cell in row)


def _filled(row: Row) -> int:
    return sum(map(bool, row))
