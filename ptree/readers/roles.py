"""Which column holds the user, the item, the rating and the date."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from ptree.errors import InputError, unknown_name
from ptree.readers.dates import looks_like_dates
from ptree.readers.documents import Document
from ptree.readers.fields import SPACES
from ptree.readers.layout import is_value
from ptree.readers.names import RATING_COLUMNS, best_named, plain
from ptree.readers.values import numbers_among

ROLES = ("user", "item", "rating", "date")

Columns = str | Sequence[str | int] | Mapping[str, str | int]

_SAMPLE_ROWS = 2_000
_IGNORED = ("", "_", "-", "skip", "ignore")
_NOT_RATINGS = r"(row)?(id|index|number)?|unnamed\d*|prediction|year"
_CALTECH_DAYS = 2_243


class Roles(NamedTuple):
    """Positions of columns."""

    user: int
    item: int
    rating: int | None = None
    date: int | None = None
    is_caltech: bool = False  # days count from 1999-11-11, and a hidden rating is 0

    def describe(self, document: Document) -> str:
        places = {
            role: place for role, place in zip(ROLES, self, strict=False) if place is not None
        }
        if document.header is None:
            return ", ".join(f"{role} = column {place + 1}" for role, place in places.items())
        names = {role: document.header[place] for role, place in places.items()}
        return ", ".join(r if name == r else f"{r} = {name}" for r, name in names.items())


def roles_of(document: Document, columns: Columns | None, needs_ratings: bool) -> Roles:
    """As `columns` says, or else by the header's names, or else by position and content."""
    if document.in_blocks or columns is None:
        found = _by_name(document, {}, needs_ratings) if document.header else _by_content(document)
    else:
        found = _as_given(document, columns, needs_ratings)
    if needs_ratings and found.rating is None:
        raise InputError(
            f"{document.name} has no rating column: name it with --columns, "
            "or give --clicks if the rows are bare pairs"
        )
    return found


def roles_of_pairs(document: Document, columns: Columns | None) -> Roles:
    """`columns` may have been meant for the rating file, so it counts only where it fits."""
    if columns is not None and _fits(document, columns):
        return roles_of(document, columns, needs_ratings=False)
    return roles_of(document, None, needs_ratings=False)


def _fits(document: Document, columns: Columns) -> bool:
    try:
        given = _places(document, columns)
    except InputError:
        return False
    header = document.header or []
    by_name = {role: best_named(header, RATING_COLUMNS[role]) for role in ("user", "item")}
    words = {plain(str(word)) for word in _words(columns).values()}
    names_own = any(plain(header[place]) in words for place in given.values() if header)
    return names_own or not all(by_name.values())


def _words(columns: Columns) -> dict[str, str | int]:
    """The column of each role as `--columns` spells it: a name, or a number from 1."""
    if isinstance(columns, Mapping):
        return dict(columns)
    parts = [str(p).strip() for p in (columns.split(",") if isinstance(columns, str) else columns)]
    if all("=" in part for part in parts):
        return {r.strip().lower(): name.strip() for r, name in (p.split("=", 1) for p in parts)}
    named = [(place, part) for place, part in enumerate(parts) if part.lower() not in _IGNORED]
    roles = [_role_called(part) for _, part in named]
    if None not in roles and len(set(roles)) == len(roles):
        return {str(role): place + 1 for role, (place, _) in zip(roles, named, strict=True)}
    return dict(zip(ROLES, parts, strict=False))


def _role_called(word: str) -> str | None:
    return next((role for role in ROLES if best_named([word], RATING_COLUMNS[role])), None)


def _places(document: Document, columns: Columns) -> dict[str, int]:
    header, words = [plain(name) for name in document.header or []], _words(columns)
    if not isinstance(columns, Mapping):
        parts = columns.split(",") if isinstance(columns, str) else list(map(str, columns))
        if all(plain(part) in header for part in parts):  # names, wherever they stand
            words = {r: parts[w - 1] if isinstance(w, int) else w for r, w in words.items()}
    places = {role: _place(document, role, str(word)) for role, word in words.items()}
    if len(set(places.values())) < len(places):
        raise InputError("--columns gives one column two roles")
    return places


def _place(document: Document, role: str, word: str) -> int:
    if role not in ROLES:
        raise unknown_name("role in --columns", role, ROLES)
    header, width = document.header or [], document.first.cells.width
    if word in header and not word.isdecimal():
        return header.index(word)
    if word.isdecimal():
        if not 1 <= int(word) <= width:
            raise InputError(f"--columns asks for column {word}, and {document.name} has {width}")
        return int(word) - 1
    names = [plain(name) for name in header]
    if plain(word) not in names:
        raise unknown_name(f"column of {document.name}", word, header or ROLES)
    return names.index(plain(word))


def _as_given(document: Document, columns: Columns, needs_ratings: bool) -> Roles:
    """Roles that `role=column` leaves open are still found by name. A plain list is complete."""
    given = _places(document, columns)
    if document.header and (isinstance(columns, Mapping) or "=" in str(columns)):
        return _by_name(document, given, needs_ratings)
    if "user" not in given or "item" not in given:
        raise InputError("--columns must give the user and the item, as in user,item,rating")
    return Roles(given["user"], given["item"], given.get("rating"), given.get("date"))


def _by_name(document: Document, given: dict[str, int], needs_ratings: bool) -> Roles:
    header, places = list(document.header or []), dict(given)
    for role in ROLES:
        free = ["" if place in places.values() else name for place, name in enumerate(header)]
        found = [] if role in places else best_named(free, RATING_COLUMNS[role])
        if len(found) > 1:
            raise _ambiguous(document, role, found)
        places |= dict.fromkeys([role], found[0]) if found else {}
    if not places:
        return _by_content(document)
    unnamed = [
        place
        for place, name in enumerate(header)
        if place not in places.values() and not re.fullmatch(_NOT_RATINGS, plain(name))
    ]
    missing = [role for role in ("user", "item") if role not in places]
    if missing and len(unnamed) != len(missing) + (needs_ratings and "rating" not in places):
        raise _ambiguous(document, missing[0], unnamed)
    places |= {role: unnamed.pop(0) for role in missing}
    if needs_ratings and "rating" not in places:
        sample = _sample(document)
        numeric = [place for place in unnamed if _largest(sample[place]) is not None]
        numeric = [place for place in numeric if not looks_like_dates(sample[place])]
        if len(numeric) > 1:
            raise _ambiguous(document, "rating", numeric)
        places |= dict.fromkeys(["rating"], numeric[0]) if numeric else {}
    return Roles(places["user"], places["item"], places.get("rating"), places.get("date"))


def _by_content(document: Document) -> Roles:
    """The user and the item come first, and the rating and the date follow in either order."""
    sample = _sample(document)
    if len(sample) < 2:
        raise InputError(f"{document.name} has one column, and needs a user and an item")
    if document.header and len(sample) > 2 and any(map(is_value, document.header[:2])):
        raise InputError(
            f"{document.name}: {document.header[2]!r} in the first row is neither a rating "
            "nor part of a header"
        )
    user, item = (1, 0) if _is_amazon_2018(*sample[:2]) else (0, 1)
    others = [place for place in range(2, len(sample)) if sample[place].count()]
    dated = [place for place in others if looks_like_dates(sample[place])]
    numeric = [place for place in others if place not in dated]
    if len(numeric) > 1:
        numeric = [place for place in numeric if _largest(sample[place]) is not None]
    if (
        looks_like_dates(sample[0])
        and sample[0].dtype == pl.String
        and not dated
        and _largest(sample[0]) is None
    ):
        raise _ambiguous(document, "user", list(range(len(sample))))
    if numeric == [2, 3] and not dated:
        third, fourth = (_largest(sample[place]) or 0 for place in numeric)
        if _is_caltech(document, third, fourth):
            return Roles(user, item, rating=3, date=2, is_caltech=True)
        if third <= 10 and fourth > 100:
            return Roles(user, item, rating=2, date=3)
    if len(numeric) > 1 or len(dated) > 1:
        raise _ambiguous(document, *(("rating", numeric) if len(numeric) > 1 else ("date", dated)))
    blank = 2 if len(sample) > 2 and 2 not in others else None
    return Roles(user, item, next(iter(numeric), blank), next(iter(dated), None))


def _sample(document: Document) -> list[pl.Series]:
    cells = document.first.cells
    return cells.gather_every(len(cells) // _SAMPLE_ROWS + 1).get_columns()


def _largest(column: pl.Series) -> float | None:
    """The largest magnitude in a column, if it is mostly numbers."""
    numbers = numbers_among(column).drop_nulls()
    return float(numbers.abs().to_numpy().max()) if 2 * len(numbers) > column.count() else None


def _is_caltech(document: Document, largest_day: float, largest_rating: float) -> bool:
    fits = document.separator == SPACES and largest_day <= _CALTECH_DAYS and largest_rating <= 5
    return fits and (largest_day > 10 or ".dta" in document.name.lower())


def _is_amazon_2018(first: pl.Series, second: pl.Series) -> bool:
    """Product codes, and then reviewers' IDs."""
    if first.dtype != pl.String or second.dtype != pl.String or not len(first):
        return False
    are_products = first.str.contains(r"^(B[0-9A-Z]{9}|[0-9]{9}[0-9X])$").all()
    return are_products and second.str.contains(r"^A[0-9A-Z]{7,27}$").all()


def _ambiguous(document: Document, role: str, places: list[int]) -> InputError:
    names = [repr(document.header[p]) if document.header else str(p + 1) for p in places[:6]]
    choice = f": it could be column {' or '.join(names)}" if names else ""
    return InputError(
        f"cannot tell which column of {document.name} is the {role}{choice}. Say so with "
        "--columns, such as --columns user=1,item=2,rating=3, or --columns grid for a "
        "user-by-item grid"
    )
