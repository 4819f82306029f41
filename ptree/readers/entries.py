"""A document's rows as records: IDs numbered, ratings coded and dates in seconds."""

from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import polars as pl

from ptree.arrays import Floats, Ints
from ptree.readers.dates import Dates, dates_in, settled
from ptree.readers.documents import Document
from ptree.readers.fields import Batch
from ptree.readers.numbering import Keys, Numbering
from ptree.readers.options import Options
from ptree.readers.roles import Roles
from ptree.readers.values import ids_in, marks_among, numbers_among
from ptree.store.build import Records, coded


class Ratings(NamedTuple):
    """One batch's rating column. Where both are null, the pair is unrated."""

    numbers: pl.Series
    marks: pl.Series | None


class _Part(NamedTuple):
    users: Keys
    items: Keys
    codes: Ints
    values: Floats
    dates: Dates | None
    unrated: int


def records_of(document: Document, roles: Roles, options: Options) -> tuple[list[Records], int]:
    """The rated and marked rows, and how many others there were."""
    users, items = Numbering(), Numbering()
    work = partial(_part, roles=roles, options=options, users=users, items=items)
    parts = list(document.map(work, rating=roles.rating, as_text=False))
    user_ids = users.settle([part.users for part in parts], document)
    item_ids = items.settle([part.items for part in parts], document)
    dated = settled([p.dates for p in parts if p.dates], roles.is_caltech)
    records = [
        Records(user_ids, item_ids, p.users.array, p.items.array, p.codes, p.values, dates)
        for p, dates in zip_longest(parts, dated)
    ]
    return records, sum(part.unrated for part in parts)


def ratings_in(batch: Batch, roles: Roles, options: Options) -> Ratings:
    """Anything but a finite number, a mark, a blank or the `unrated` value is refused."""
    if roles.rating is None:
        blank = pl.repeat(1 if options.clicks else None, len(batch.cells), eager=True)
        return Ratings(blank.cast(pl.Float64), None)
    column = batch.cells.to_series(roles.rating)
    unrated = 0.0 if roles.is_caltech and not options.zeros_are_settled else options.unrated
    if isinstance(unrated, str):
        column = column.set(column.cast(pl.String).str.to_lowercase().eq_missing(unrated), None)
    numbers, marks = numbers_among(column), None
    wrong = ~numbers.is_finite().fill_null(False) & column.is_not_null()
    if wrong.any() and column.dtype == pl.String:
        marks = marks_among(column)
        wrong &= marks.is_null()
    if wrong.any():
        row = wrong.arg_true()[0]
        raise batch.error(
            row,
            f"the rating {str(column[row])[:40]!r} is not a finite number: mend it, leave it "
            "blank, or give it as --unrated if it stands for no rating",
        )
    if isinstance(unrated, float):
        numbers = numbers.replace(unrated, None)
    return Ratings(numbers, marks)


def _part(
    batch: Batch, roles: Roles, options: Options, users: Numbering, items: Numbering
) -> _Part:
    numbers, marks = ratings_in(batch, roles, options)
    numbers = _as_clicks(batch, numbers) if options.clicks else _on_scale(batch, numbers, options)
    given = len(numbers)
    if numbers.has_nulls():
        kept = (
            numbers.is_not_null() if marks is None else numbers.is_not_null() | marks.is_not_null()
        )
        batch, numbers = batch.filter(kept), numbers.filter(kept)
        marks = None if marks is None else marks.filter(kept)
    keys = (
        users.keys(ids_in(batch, roles.user, "user")),
        items.keys(ids_in(batch, roles.item, "item")),
    )
    codes, values = coded(numbers.drop_nulls().to_numpy())
    if marks is not None:
        rated, codes = codes, (marks.fill_null(0) + len(values)).to_numpy(writable=True)
        codes[numbers.is_not_null().to_numpy()] = rated
    dates = None if roles.date is None else dates_in(batch, roles.date, options.date_order)
    return _Part(*keys, codes, values, dates, given - len(numbers))


def _as_clicks(batch: Batch, counts: pl.Series) -> pl.Series:
    """A count above 0 is one click, and a count of 0 is none."""
    if (counts < 0).any():
        row = (counts < 0).arg_true()[0]
        raise batch.error(row, f"{counts[row]:g} is not a count, which --clicks needs")
    return counts.sign().replace(0, None)


def _on_scale(batch: Batch, ratings: pl.Series, options: Options) -> pl.Series:
    if options.step:
        ratings = ((ratings / options.step + 0.5).floor() * options.step).round_sig_figs(12)
    if options.scale and (outside := ~ratings.is_between(*options.scale)).any():
        row, (low, high) = outside.arg_true()[0], options.scale
        raise batch.error(row, f"the rating {ratings[row]:g} is outside --scale {low:g}..{high:g}")
    return ratings
