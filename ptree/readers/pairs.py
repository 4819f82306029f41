"""Lists of pairs to predict, hold out or test on."""

from typing import Any

import numpy as np
import polars as pl

from ptree.files.container import is_container
from ptree.readers.caltech import is_index, selected
from ptree.readers.choice import Columns
from ptree.readers.dates import dates_in, settled
from ptree.readers.documents import Document, in_files, in_memory, is_path
from ptree.readers.entries import ratings_in
from ptree.readers.fields import Batch
from ptree.readers.files import files_at
from ptree.readers.folders import only_file
from ptree.readers.grids import is_grid, melted
from ptree.readers.options import Options
from ptree.readers.roles import roles_of_pairs
from ptree.readers.values import ids_in, tidy_ids
from ptree.store.dates import NO_DATE
from ptree.store.pairs import Pairs
from ptree.store.store import Store


def read_pairs(
    source: Any,
    *,
    columns: Columns | None = None,
    unrated: float | str | None = None,
    date_order: str | None = None,
    clicks: bool = False,
) -> Pairs:
    """Pairs in the order given, with their repeats, and with ratings and dates where they have any.

    `columns` is ignored where it does not fit, so that one setting serves ratings and pairs.
    """
    if is_path(source) and is_container(source):
        source = Store.open(source)
    if isinstance(source, Pairs | Store):
        return source if isinstance(source, Pairs) else source.pairs()
    options = Options.of(columns, unrated=unrated, date_order=date_order, clicks=clicks)
    if not is_path(source):
        return _pairs_of(in_memory(source), options)
    if is_index(source):
        return _pairs_of(selected(source), options)
    file = only_file(files_at(source), str(source))
    (pairs,) = [_pairs_of(document, options) for document in in_files([file], names=options.names)]
    return pairs


def _pairs_of(document: Document, options: Options) -> Pairs:
    if options.choice is None and is_grid(document):
        document = melted(document)
    roles = roles_of_pairs(document, options.choice)

    def split(batch: Batch) -> tuple[Any, ...]:
        if document.separator is None:  # in a frame of pairs, NaN is a rating not known
            batch = batch._replace(cells=batch.cells.fill_nan(None))
        ratings = ratings_in(batch, roles, options).numbers
        return (
            ids_in(batch, roles.user, "user").cast(pl.String),
            ids_in(batch, roles.item, "item").cast(pl.String),
            (ratings.sign().replace(0, None) if options.clicks else ratings).to_numpy(),
            None if roles.date is None else dates_in(batch, roles.date, options.date_order),
        )

    *ids, ratings, dated = zip(
        *document.map(split, rating=roles.rating, as_text=False), strict=True
    )
    from_text = document.separator is not None
    users, items = (tidy_ids(pl.concat(parts), document.name, from_text) for parts in ids)
    dates = np.full(len(users), NO_DATE, np.uint32)
    if roles.date is not None:
        dates = np.concatenate(settled(dated, roles.is_caltech))
    return Pairs(users, items, dates, np.concatenate(ratings), document.in_blocks)
