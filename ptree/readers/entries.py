"""A document's rows as records: IDs numbered, ratings coded and dates in seconds."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from ptree.arrays import Floats, Ints
from ptree.readers.dates import Dates, dates_in, settled
from ptree.readers.documents import Document
from ptree.readers.fields import Batch
from ptree.readers.options import Options
from ptree.readers.roles import Roles
from ptree.readers.values import ids_in, marks_among, numbers_among, tidy_ids
from ptree.runtime.threads import parallel, thread_count
from ptree.store.build import Records, coded, renumber
from ptree.store.ids import Ids

Result = TypeVar("Result")


class Ratings(NamedTuple):
    """One batch's rating column. Where both are null, the pair is unrated."""

    numbers: pl.Series
    marks: pl.Series | None


class _Part(NamedTuple):
    users: Ints  # positions in the document's dictionaries
    items: Ints
    codes: Ints
    values: Floats
    dates: Dates | None
    unrated: int


def each_batch(document: Document, work: Callable[[Batch], Result]) -> Iterator[Result]:
    """`work` of each batch in order, with a few batches in memory at a time."""
    waiting = chain([lambda: document.first], document.rest)
    while group := list(islice(waiting, 4 * thread_count())):
        yield from parallel(lambda split: work(split()), group)


def records_of(document: Document, roles: Roles, options: Options) -> tuple[list[Records], int]:
    """The rated and marked rows, and how many others there were."""
    dictionaries = [pl.Categorical(pl.Categories.random()).categories for _ in range(2)]
    # A dictionary lasts only as long as some column or type refers to it.
    keepers = [pl.Series([], dtype=pl.Categorical(d)) for d in dictionaries]
    parts = list(each_batch(document, lambda batch: _part(batch, roles, options, dictionaries)))
    (user_ids, users), (item_ids, items) = (
        _numbered(k.dtype.categories, document) for k in keepers
    )
    dated = settled([p.dates for p in parts if p.dates], options.date_order, roles.is_caltech)
    for part in parts:
        renumber(part.users, users, part.users)
        renumber(part.items, items, part.items)
    records = [
        Records(user_ids, item_ids, part.users, part.items, part.codes, part.values, dates)
        for part, dates in zip(parts, dated or [None] * len(parts), strict=True)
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
    batch: Batch, roles: Roles, options: Options, dictionaries: tuple[pl.Categories, ...]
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
    users, items = (
        _positions(ids_in(batch, place, noun), dictionary)
        for place, noun, dictionary in zip(roles, ("user", "item"), dictionaries, strict=False)
    )
    codes, values = coded(numbers.drop_nulls().to_numpy())
    if marks is not None:
        rated, codes = codes, (marks.fill_null(0) + len(values)).to_numpy(writable=True)
        codes[numbers.is_not_null().to_numpy()] = rated
    dates = None if roles.date is None else dates_in(batch, roles.date, options.date_order)
    return _Part(users, items, codes, values, dates, given - len(numbers))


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


def _positions(ids: pl.Series, dictionary: pl.Categories) -> Ints:
    positions = ids.cast(pl.String).cast(pl.Categorical(dictionary)).to_physical()
    return positions.to_numpy(writable=True)


def _numbered(dictionary: pl.Categories, document: Document) -> tuple[Ids, Ints]:
    """The IDs in a dictionary, and the number of each of its positions."""
    texts = tidy_ids(dictionary.to_series(), document.name, document.separator is not None)
    ids = Ids.of(texts)
    return ids, ids.numbers(texts).view(np.uint32)
