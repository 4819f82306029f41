"""A short cut for lines of nothing but plain numbers and ISO dates, as most large files are.

It makes no text of the cells, only to hash or parse it again. It gives up on a piece at the first
byte that it does not expect, and on anything that a number would not keep, such as a leading zero.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from ptree.arrays import Floats, Ints
from ptree.readers.text import Piece
from ptree.runtime.jit import inline, kernel
from ptree.store.dates import SECONDS_A_DAY

_INTEGER, _DECIMAL, _MOMENT = range(3)
_ZERO, _POINT, _DASH, _COLON, _SPACE, _T, _LINE_FEED = b"0.-: T\n"
_MOST_DIGITS = 15  # a float holds these exactly
_WIDEST = 8
_FAILED = -1
_NO_ITEM = -1


class _Columns(NamedTuple):
    kinds: Ints
    cells: Floats  # a row for each column
    lines: Ints
    items: Ints  # of the heading above each row


def split_plain(
    piece: Piece,
    separator: str,
    width: int,
    decimal: Collection[int | None],
    item: str | None = None,
) -> tuple[list[pl.Series], pl.Series] | None:
    """The columns and each row's line, if all is plain. Only `decimal` columns may hold fractions.

    With the `item` whose block is open, `item:` lines are headings, and give a first column.
    """
    if width > _WIDEST or not (item is None or _is_plain(item)):
        return None
    kinds = [_DECIMAL if place in decimal else _INTEGER for place in range(width)]
    for line in piece.data[:200].split(b"\n")[:2]:
        for place, cell in enumerate(line.split(separator.encode())[:width]):
            kinds[place] = _MOMENT if cell.count(b"-") == 2 else kinds[place]
    numbers = np.empty(piece.lines, np.uint32), np.empty(0 if item is None else piece.lines, int)
    columns = _Columns(np.array(kinds), np.empty((width, piece.lines)), *numbers)
    text, joint = (np.frombuffer(data, np.uint8) for data in (piece.data, separator.encode()))
    rows = _scan(text, joint, _NO_ITEM if item is None else int(item), columns)
    if rows == _FAILED:
        return None
    cells = [_typed(cells[:rows], kind) for cells, kind in zip(columns.cells, kinds, strict=True)]
    headings = [] if item is None else [pl.Series(columns.items[:rows])]
    return headings + cells, pl.Series(columns.lines[:rows])


def _is_plain(id: str) -> bool:
    return id.isdecimal() and len(id) <= _MOST_DIGITS and str(int(id)) == id


def _typed(cells: Floats, kind: int) -> pl.Series:
    if kind == _MOMENT:
        return pl.Series((1000 * cells).astype(np.int64)).cast(pl.Datetime("ms"))
    return pl.Series(cells if kind == _DECIMAL else cells.astype(np.int64))


@kernel
def _scan(text: Ints, separator: Ints, item: int, columns: _Columns) -> int:
    """Fill the columns and count the rows. The text's last line feed ends every loop."""
    at = int(np.int64(0))  # a literal would compile each helper twice
    line, rows, last = 0, 0, len(columns.kinds) - 1
    while at < len(text):
        for place in range(last + 1):
            start = at
            number, at = _digits(text, at)
            if not 0 < at - start <= _MOST_DIGITS or (text[start] == _ZERO and at > start + 1):
                return _FAILED
            if place == 0 and item != _NO_ITEM and text[at] == _COLON:
                item, at, rows = number, at + 1, rows - 1  # a heading is no row
                break
            value = float(number)
            if columns.kinds[place] == _DECIMAL and text[at] == _POINT:
                value, at = _with_fraction(text, start, at, number)
            elif columns.kinds[place] == _MOMENT:
                value, at = _moment(text, at, number)
            if value < 0:
                return _FAILED
            columns.cells[place, rows], columns.lines[rows] = value, line
            if item != _NO_ITEM:
                columns.items[rows] = item
            for k in range(len(separator) if place < last else 0):
                if text[at] != separator[k]:
                    return _FAILED
                at += 1
        if text[at] != _LINE_FEED:
            return _FAILED
        at, line, rows = at + 1, line + 1, rows + 1
    return rows


@inline
def _digits(text: Ints, at: int) -> tuple[int, int]:
    """The number that starts here, and where it ends."""
    number = 0
    while np.uint8(text[np.uint64(at)] - _ZERO) <= 9:  # other bytes wrap round
        number, at = 10 * number + (text[np.uint64(at)] & 15), at + 1
    return number, at


@inline
def _with_fraction(text: Ints, start: int, point: int, whole: int) -> tuple[float, int]:
    """One division of exact numbers rounds as a full parser does."""
    fraction, end = _digits(text, point + 1)
    scale = 1.0
    for _ in range(end - point - 1):
        scale *= 10
    return (whole * scale + fraction) / scale if end - start <= _MOST_DIGITS else _FAILED, end


@inline
def _moment(text: Ints, at: int, year: int) -> tuple[float, int]:
    """Seconds since 1970 of a date whose year ends here, with or without a time."""
    day, at = _day(text, at, year)
    if text[at] != _T and text[at] != _SPACE:
        return day * SECONDS_A_DAY, at
    hour, first = _digits(text, at + 1)
    if text[first] != _COLON:
        return day * SECONDS_A_DAY, at
    minute, second = _digits(text, first + 1)
    if text[second] != _COLON:
        return _FAILED, at
    seconds, end = _digits(text, second + 1)
    is_even = first - at == 3 and second - first == 3 and end - second == 3
    is_valid = day >= 0 and is_even and hour < 24 and minute < 60 and seconds < 60
    return day * SECONDS_A_DAY + 60 * (60 * hour + minute) + seconds if is_valid else _FAILED, end


@inline
def _day(text: Ints, at: int, year: int) -> tuple[float, int]:
    """Days since 1970 of a date whose year ends here, up to 2099 and so with no leap century."""
    if text[at] != _DASH:
        return _FAILED, at
    month, middle = _digits(text, at + 1)
    if text[middle] != _DASH:
        return _FAILED, at
    day, end = _digits(text, middle + 1)
    first, following = _first_of(year, month), _first_of(year, month + 1)
    is_valid = end - at == 6 and 1970 <= year < 2100 and 1 <= month <= 12
    return first + day - 1 if is_valid and 1 <= day <= following - first else _FAILED, end


@inline
def _first_of(year: int, month: int) -> int:
    """Counted in years that start in March, whose months repeat 153 days in five."""
    year, month = year - (month < 3), month + (9 if month < 3 else -3)
    return 365 * year + (year >> 2) + (153 * month + 2) // 5 - 719_483
