"""Which column holds the user, the item, the rating and the date."""

import re
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from ptree.errors import InputError
from ptree.readers.choice import Choice
from ptree.readers.dates import looks_like_dates
from ptree.readers.documents import Document
from ptree.readers.fields import SPACES
from ptree.readers.names import RATING_COLUMNS, ROLES, best_named, plain
from ptree.readers.values import numbers_among
from ptree.runtime.progress import note

_SAMPLE_ROWS = 2_000
_BOOKKEEPING = r"(row)?(id|index|number)?|unnamed\d*|prediction|year"
_CALTECH_DAYS = 2_243
_LARGEST_USUAL_RATING = 10


class Roles(NamedTuple):
    """Positions of columns."""

    user: int
    item: int
    rating: int | None = None
    date: int | None = None
    is_caltech: bool = False  # days count from 1999-11-11, and a hidden rating is 0

    @classmethod
    def of(cls, places: dict[str, int]) -> "Roles":
        if "user" not in places or "item" not in places:
            raise InputError("--columns must give the user and the item, as in user,item,rating")
        return cls(places["user"], places["item"], places.get("rating"), places.get("date"))

    def describe(self, document: Document) -> str:
        places = {role: p for role, p in zip(ROLES, self, strict=False) if p is not None}
        if document.header is None:
            roles = {place: role for role, place in places.items()}
            return ", ".join(roles.get(place, "_") for place in range(max(roles) + 1))
        names = {role: document.header[place] for role, place in places.items()}
        return ", ".join(r if name == r else f"{r} = {name}" for r, name in names.items())


def roles_of(document: Document, choice: Choice | None, needs_ratings: bool) -> Roles:
    """As the user chose, or else by the header's names, or else by position and content."""
    given = {} if choice is None or document.in_blocks else choice.places_in(document)
    if document.header and (not given or (choice and choice.is_partial)):
        found = _by_name(document, given, needs_ratings)
    else:
        found = Roles.of(given) if given else _by_content(document)
    if needs_ratings and found.rating is None:
        raise InputError(
            f"{document.name} has no rating column: name it with --columns, "
            "or give --clicks if the rows are bare pairs"
        )
    return found


def roles_of_pairs(document: Document, choice: Choice | None) -> Roles:
    """The choice may have been meant for the rating file, so it counts only where it fits."""
    if choice is None or document.in_blocks:
        return roles_of(document, None, needs_ratings=False)
    named, header = choice.named_in(document), document.header or []
    is_clear = all(
        role in named or best_named(header, RATING_COLUMNS[role]) for role in ("user", "item")
    )
    if is_clear:
        return _by_name(document, named, needs_ratings=False)
    if document.first.cells.width > 2 or len(choice.words) == 2:
        with suppress(InputError):
            return roles_of(document, choice, needs_ratings=False)
    roles = roles_of(document, None, needs_ratings=False)
    note(f"--columns does not fit {document.name}, which is read as {roles.describe(document)}")
    return roles


def _by_name(document: Document, given: dict[str, int], needs_ratings: bool) -> Roles:
    """A role that no name gives goes to the one column that is left for it."""
    header, places = document.header or [], _named(document, given)
    if not places:
        return _by_content(document)
    left = [
        place
        for place, name in enumerate(header)
        if place not in places.values() and not re.fullmatch(_BOOKKEEPING, plain(name))
    ]
    missing = [role for role in ("user", "item") if role not in places]
    lacks_rating = needs_ratings and "rating" not in places
    if missing and not len(missing) <= len(left) <= len(missing) + lacks_rating:
        raise _ambiguous(document, missing[0], left)
    places |= {role: left.pop(0) for role in missing}
    if lacks_rating:
        sample = _sample(document)
        numeric = [p for p in left if _is_numeric(sample[p]) and not looks_like_dates(sample[p])]
        places |= _only(document, "rating", numeric)
    return Roles.of(places)


def _named(document: Document, given: dict[str, int]) -> dict[str, int]:
    places = dict(given)
    for role in (role for role in ROLES if role not in given):
        free = ["" if p in places.values() else n for p, n in enumerate(document.header or [])]
        places |= _only(document, role, best_named(free, RATING_COLUMNS[role]))
    return places


def _by_content(document: Document) -> Roles:
    """The user and the item come first, and the rating and the date follow in either order."""
    sample = _sample(document)
    _check_ids_come_first(document, sample)
    filled = [place for place, column in enumerate(sample) if column.count()]
    user, item = filled[:2] if len(filled) > 2 else (0, 1)  # Jester doubles its tabs
    filled = [place for place in filled if place > item]
    if _is_amazon_2018(sample[user], sample[item]):
        user, item = item, user
    dated = [place for place in filled if looks_like_dates(sample[place])]
    rated = [place for place in filled if place not in dated]
    if len(rated) > 1:
        rated = [place for place in rated if _is_numeric(sample[place])]
    if rated == [2, 3] and not dated:
        third, fourth = (_largest(sample[place]) for place in rated)
        if _is_caltech(document, third, fourth):
            return Roles(user, item, rating=3, date=2, is_caltech=True)
        if third <= _LARGEST_USUAL_RATING and fourth > _LARGEST_USUAL_RATING**2:
            rated, dated = [2], [3]
    if not rated and len(sample) > 2 and not sample[2].count():
        rated = [2]
    places = _only(document, "rating", rated) | _only(document, "date", dated)
    return Roles.of({"user": user, "item": item} | places)


def _check_ids_come_first(document: Document, sample: list[pl.Series]) -> None:
    if len(sample) < 2:
        raise InputError(f"{document.name} has one column, and needs a user and an item")
    if any(looks_like_dates(column) and not _is_numeric(column) for column in sample[:2]):
        raise _ambiguous(document, "user", [])


def _sample(document: Document) -> list[pl.Series]:
    cells = document.first.cells
    return cells.gather_every(len(cells) // _SAMPLE_ROWS + 1).get_columns()


def _is_numeric(column: pl.Series) -> bool:
    return 2 * numbers_among(column).count() > column.count()


def _largest(column: pl.Series) -> float:
    return float(numbers_among(column).drop_nulls().abs().to_numpy().max())


def _is_caltech(document: Document, largest_day: float, largest_rating: float) -> bool:
    fits = document.separator == SPACES and largest_day <= _CALTECH_DAYS and largest_rating <= 5
    return fits and (largest_day > _LARGEST_USUAL_RATING or ".dta" in document.name.lower())


def _is_amazon_2018(first: pl.Series, second: pl.Series) -> bool:
    """Product codes, and then reviewers' IDs."""
    if first.dtype != pl.String or second.dtype != pl.String or not len(first):
        return False
    are_products = first.str.contains(r"^(B[0-9A-Z]{9}|[0-9]{9}[0-9X])$").all()
    return are_products and second.str.contains(r"^A[0-9A-Z]{7,27}$").all()


def _only(document: Document, role: str, candidates: list[int]) -> dict[str, int]:
    if len(candidates) > 1:
        raise _ambiguous(document, role, candidates)
    return {role: candidates[0]} if candidates else {}


def _ambiguous(document: Document, role: str, places: list[int]) -> InputError:
    names = [repr(document.header[p]) if document.header else str(p + 1) for p in places[:6]]
    choice = f": it could be column {' or '.join(names)}" if names else ""
    return InputError(
        f"cannot tell which column of {document.name} is the {role}{choice}. Say so with "
        "--columns, such as --columns user=1,item=2,rating=3, or --columns grid for a "
        "user-by-item grid"
    )
