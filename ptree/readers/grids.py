"""User-by-item grids, turned into rows of user, item and rating."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from ptree.errors import InputError
from ptree.readers.documents import Document
from ptree.readers.fields import Batch
from ptree.readers.layout import is_value
from ptree.readers.names import RATING_COLUMNS, best_named
from ptree.readers.values import numbers_among

GRID = "grid"

_WIDEST_TABLE = 4


def is_grid(document: Document) -> bool:
    """Whether each row is a different user, and the columns are items and not roles."""
    header, cells = document.header, document.first.cells.head(200)
    if header is None:
        return document.separator is None and cells.width > _WIDEST_TABLE
    roles = [role for role, ranks in RATING_COLUMNS.items() if best_named(header[1:], ranks)]
    is_wide = cells.width > 2 * _WIDEST_TABLE
    if cells.width < 3 or len(roles) > is_wide or cells.to_series().is_duplicated().any():
        return False
    body = cells[:, 1:50].select(pl.all().cast(pl.String)).unpivot()["value"]
    if 2 * numbers_among(body).count() < body.count():
        return False
    has_blanks = body.replace("NaN", None).has_nulls()
    is_numbered = all(is_value(name) for name in header[1:] if name)
    return has_blanks or is_numbered or cells.width > _WIDEST_TABLE


def melted(document: Document) -> Document:
    """The grid's filled cells. Without a header, users and items are numbered from 0."""
    header, roles = document.header, ["user", "item", "rating"]
    if header is None:
        names = [str(place) for place in range(document.first.cells.width)]
    else:
        names = header[1:]
        if best_named(header[:1], RATING_COLUMNS["item"]):
            roles = ["item", "user", "rating"]
    filled = [name for name in names if name]
    if len(set(filled)) < len(filled):
        repeated = next(name for name in filled if filled.count(name) > 1)
        raise InputError(f"{document.name} has two columns named {repeated!r}")
    melt = partial(_melt, items=pl.Series([name or None for name in names], dtype=pl.String))
    if header is None:
        batches = _numbered(document)
        first, rest = next(batches), (lambda batch=batch: batch for batch in batches)
        document = document._replace(first=first, rest=rest)
    later = (lambda split=split, **_: melt(split()) for split in document.rest)
    return document._replace(header=roles, first=melt(document.first), rest=later)


def _numbered(document: Document) -> Iterator[Batch]:
    done = 0
    for batch in document.batches():
        rows = (
            batch.lines
            if document.separator is None
            else pl.int_range(done, done + len(batch.lines), eager=True)
        )
        done += len(rows)
        yield Batch.of([rows, *batch.cells], batch.lines, batch.locate)


def _melt(batch: Batch, items: pl.Series) -> Batch:
    users, *columns = batch.cells.get_columns()
    if len({column.dtype for column in columns}) > 1:
        columns = [column.cast(pl.String).replace("NaN", None) for column in columns]
    ratings = pl.concat(columns, rechunk=True)
    filled = (ratings.fill_nan(None) if ratings.dtype.is_float() else ratings).is_not_null()
    places, rows = np.divmod(filled.arg_true().to_numpy(), max(len(users), 1))
    cells = users.gather(rows), items.gather(places), ratings.filter(filled)
    return Batch.of(cells, batch.lines.gather(rows), batch.locate)
