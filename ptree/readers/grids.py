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
from ptree.readers.names import RATING_COLUMNS, best_named
from ptree.readers.values import numbers_among
from ptree.runtime.progress import note

_SUMMARY = r"(?i)^(grand )?(total|sum|average|avg|mean|count)s?:?$"


def is_grid(document: Document) -> bool:
    """Whether each row is a different user, and the columns are items and not roles."""
    header, cells = document.header, document.first.cells.head(200)
    if header is None:
        return document.separator is None and cells.width > WIDEST_TABLE
    roles = [role for role, ranks in RATING_COLUMNS.items() if best_named(header[1:], ranks)]
    is_wide = cells.width > 2 * WIDEST_TABLE
    if cells.width < 3 or len(roles) > is_wide or cells.to_series().is_duplicated().any():
        return False
    body = cells[:, 1:50].select(pl.all().cast(pl.String)).unpivot()["value"]
    if 2 * numbers_among(body).count() < body.count():
        return False
    has_blanks = body.replace("NaN", None).has_nulls()
    is_numbered = all(is_value(name) for name in header[1:] if name)
    return has_blanks or is_numbered or cells.width > WIDEST_TABLE


def melted(document: Document) -> Document:
    """The grid's filled cells. Without a header, users and items are numbered from 0."""
    header, roles = document.header, ["user", "item", "rating"]
    if document.first.cells.width < 2:
        raise InputError(f"{document.name} has one column, and so is no grid")
    if header is None:
        names = [str(place) for place in range(document.first.cells.width)]
    else:
        names = header[1:]
        if best_named(header[:1], RATING_COLUMNS["item"]):
            roles = ["item", "user", "rating"]
        if header[-1] and re.match(_SUMMARY, header[-1]):
            note(f"left out the column {header[-1]!r} of {document.name}")
            names = names[:-1]
    filled = [name for name in names if name]
    if len(set(filled)) < len(filled):
        repeated = next(name for name in filled if filled.count(name) > 1)
        raise InputError(f"{document.name} has two columns named {repeated!r}")
    melt = partial(_melt, items=pl.Series([name or None for name in names], dtype=pl.String))
    if header is None:
        document = document.with_batches(_numbered(document))
    return document.with_batches(document.map(melt))._replace(header=roles)


def _numbered(document: Document) -> Iterator[Batch]:
    done = 0
    for batch in document.map(lambda batch: batch):
        counted = pl.int_range(done, done + len(batch.lines), eager=True)
        rows = counted if document.separator else batch.lines  # an array's blank rows count too
        done += len(rows)
        yield Batch.of([rows, *batch.cells], batch.lines, batch.locate)


def _melt(batch: Batch, items: pl.Series) -> Batch:
    is_summary = batch.cells.to_series().cast(pl.String).str.contains(_SUMMARY).fill_null(False)
    for line in batch.lines.filter(is_summary):
        note(f"left out the summary at {batch.locate(line)}")
    batch = batch.filter(~is_summary)
    users, *columns = batch.cells.get_columns()[: len(items) + 1]
    if len({column.dtype for column in columns}) > 1:
        columns = [column.cast(pl.String).replace("NaN", None) for column in columns]
    ratings = pl.concat(columns, rechunk=True)
    filled = (ratings.fill_nan(None) if ratings.dtype.is_float() else ratings).is_not_null()
    places, rows = np.divmod(filled.arg_true().to_numpy(), max(len(users), 1))
    cells = users.gather(rows), items.gather(places), ratings.filter(filled)
    return Batch.of(cells, batch.lines.gather(rows), batch.locate)
