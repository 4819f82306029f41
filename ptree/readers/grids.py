"""User-by-item grids, turned into rows of user, item and rating."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from ptree.errors import InputError
from ptree.readers.documents import Document
from ptree.readers.fields import Batch
from ptree.readers.layout import WIDEST_TABLE, is_value
from ptree.readers.names import RATING_COLUMNS, best_named, roles_named
from ptree.readers.values import numbers_among
from ptree.runtime.progress import note

_LABELS = r"(?i)(user|name|user.?(id|name))$"
_REMARKS = r"^(note|remark|comment)s?$"
_SUMMARY = r"^(grand )?(total|sum|average|avg|mean|count)s?:?$"


def is_grid(document: Document) -> bool:
    """Whether each row is a different user, and the columns are items and not roles."""
    header, cells = document.header, document.first.cells.head(200)
    if header is None:
        return document.separator is None and cells.width > WIDEST_TABLE
    corner = _corner(header)
    names, labels = header[:corner] + header[corner + 1 :], cells.to_series(corner)
    roles = [role for role, ranks in RATING_COLUMNS.items() if best_named(names, ranks)]
    is_wide = cells.width > 2 * WIDEST_TABLE
    if cells.width < 3 or len(roles) > is_wide or labels.is_duplicated().any():
        return False
    body = cells.drop(labels.name)[:, :50].select(pl.all().cast(pl.String)).unpivot()["value"]
    if 2 * numbers_among(body).count() < body.count():
        return False
    has_blanks = body.replace("NaN", None).has_nulls()
    is_numbered = all(is_value(name) for name in names if name)
    return has_blanks or is_numbered or cells.width > WIDEST_TABLE


def melted(document: Document) -> Document:
    """The grid's filled cells. Without a header, users and items are numbered from 0."""
    width = document.first.cells.width
    if width < 2:
        raise InputError(f"{document.name} has one column, and so is no grid")
    if document.header is None:
        header = ["user", *map(str, range(width))]
        document = document.with_batches(_numbered(document))
    else:
        header = document.header
    corner = _corner(header)
    places = _rated_columns(header, corner, document.name)
    names = pl.Series([header[place] or None for place in places], dtype=pl.String)
    if len(repeated := names.filter(names.is_duplicated()).drop_nulls()):
        raise InputError(f"{document.name} has two columns named {repeated[0]!r}")
    is_by_item = best_named([header[corner]], RATING_COLUMNS["item"])
    roles = ["item", "user", "rating"] if is_by_item else ["user", "item", "rating"]
    melt = partial(_melt, corner=corner, places=places, items=names)
    return document.with_batches(document.map(melt))._replace(header=roles)


def _corner(header: list[str]) -> int:
    """The column that labels the rows: the first, unless only the last has such a name."""
    is_last = header[0] and not roles_named(header[:1]) and re.match(_LABELS, header[-1])
    return len(header) - 1 if is_last else 0


def _rated_columns(header: list[str], corner: int, name: str) -> list[int]:
    places = [place for place in range(len(header)) if place != corner]
    while len(places) > 1 and re.match(f"(?i){_SUMMARY}|{_REMARKS}", header[places[-1]]):
        note(f"left out the column {header[places.pop()]!r} of {name}")
    return places


def _numbered(document: Document) -> Iterator[Batch]:
    done = 0
    for batch in document.map(lambda batch: batch):
        counted = pl.int_range(done, done + len(batch.lines), eager=True)
        rows = counted if document.separator else batch.lines  # an array's blank rows count too
        done += len(rows)
        yield Batch.of([rows, *batch.cells], batch.lines, batch.locate)


def _melt(batch: Batch, corner: int, places: list[int], items: pl.Series) -> Batch:
    labels = batch.cells.to_series(corner).cast(pl.String)
    is_summary = labels.str.contains(f"(?i){_SUMMARY}").fill_null(False)
    for line in batch.lines.filter(is_summary):
        note(f"left out the summary at {batch.locate(line)}")
    batch = batch.filter(~is_summary)
    users, *columns = (batch.cells.to_series(place) for place in (corner, *places))
    if len({column.dtype for column in columns}) > 1:
        columns = [column.cast(pl.String).replace("NaN", None) for column in columns]
    ratings = pl.concat(columns, rechunk=True)
    filled = (ratings.fill_nan(None) if ratings.dtype.is_float() else ratings).is_not_null()
    numbers, rows = np.divmod(filled.arg_true().to_numpy(), max(len(users), 1))
    cells = users.gather(rows), items.gather(numbers), ratings.filter(filled)
    return Batch.of(cells, batch.lines.gather(rows), batch.locate)
