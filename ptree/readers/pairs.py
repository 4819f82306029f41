"""Lists of pairs to predict, hold out or test on."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ptree.files.container import is_container
from ptree.readers.dates import dates_in, settled
from ptree.readers.documents import Document, in_files, in_memory, is_path
from ptree.readers.entries import ratings_in
from ptree.readers.fields import Batch
from ptree.readers.files import files_at
from ptree.readers.folders import only_file
from ptree.readers.grids import GRID, is_grid, melted
from ptree.readers.options import Options
from ptree.readers.roles import Columns, roles_of_pairs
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
    file = only_file(files_at(source), str(source))
    (pairs,) = [_pairs_of(document, options) for document in in_files([file])]
    return pairs


def _pairs_of(document: Document, options: Options) -> Pairs:
    if is_grid(document):
        document, options = melted(document), replace(options, columns=None)
    roles = roles_of_pairs(document, None if options.columns == GRID else options.columns)

    def split(batch: Batch) -> tuple[Any, ...]:
        ratings = ratings_in(batch, roles, options).numbers
        return (
            ids_in(batch, roles.user, "user").cast(pl.String),
            ids_in(batch, roles.item, "item").cast(pl.String),
            (ratings.sign().replace(0, None) if options.clicks else ratings).to_numpy(),
            None if roles.date is None else dates_in(batch, roles.date, options.date_order),
        )

    users, items, ratings, dated = zip(
        *document.map(split, rating=roles.rating, as_text=False), strict=True
    )
    from_text = document.separator is not None
    ids = [tidy_ids(pl.concat(parts), document.name, from_text) for parts in (users, items)]
    dates = np.full(len(ids[0]), NO_DATE, np.uint32)
    if roles.date is not None:
        dates = np.concatenate(settled(dated, options.date_order, roles.is_caltech))
    users, items = ids[0].alias("user"), ids[1].alias("item")
    return Pairs(users, items, dates, np.concatenate(ratings), document.in_blocks)
