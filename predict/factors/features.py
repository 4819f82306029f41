"""A table of facts about items, as a matrix of numbers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ptree.arrays import Floats
from ptree.errors import InputError
from ptree.runtime.progress import note
from ptree.store.ids import UNKNOWN, as_ids
from ptree.store.store import Store

_MOST_LABELS = 128  # of one column; a user's regression is cubic in the features
_NUMBER_SPREAD = 0.4  # about that of a common label's 0s and 1s, so that one penalty suits both


class Features(NamedTuple):
    names: list[str]
    values: Floats  # a row for each item; each column has mean 0


def item_features(store: Store, path: str | None) -> Features:
    """From a table whose first column is the item, or else from the store's genres and years."""
    table = store.titles.select("genres", "year") if path is None else _read(store, path)
    columns = [part for column in table for part in _features_of(column)]
    if not columns:
        raise InputError(
            f"{path} has no column that tells the rated items apart"
            if path
            else "content needs features of the items, and there are none: "
            "give genres and years with --titles FILE, or a table with --set features=FILE"
        )
    values = np.column_stack([values - values.mean() for _, values in columns])
    return Features([name for name, _ in columns], values)


def _read(store: Store, path: str) -> pl.DataFrame:
    """The table's other columns, by item number, and null for an item that it lacks."""
    from ptree.readers.tables import read_table

    table, ids = read_table(path), read_table(path, as_text=True).to_series()
    numbers = store.items.numbers(as_ids(ids))
    rows = np.flatnonzero(numbers != UNKNOWN)
    if not len(rows):
        raise InputError(
            f"the first column of {path} must hold item IDs, but has none of the data's"
        )
    if len(np.unique(numbers[rows])) < len(rows):
        raise InputError(f"{path} has more than one row for an item: join its labels with |")
    if missing := len(store.items) - len(rows):
        note(f"{path} lacks {missing:,} of the {len(store.items):,} items")
    places = pl.repeat(None, len(store.items), dtype=pl.Int64, eager=True)
    return table[:, 1:].select(pl.all().gather(places.scatter(numbers[rows], rows)))


def _features_of(column: pl.Series) -> Iterator[tuple[str, Floats]]:
    """A number is one feature. Text is labels separated by |, each a feature of 0 or 1."""
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        column = column.cast(pl.String).str.split("|")
    if column.dtype == pl.List:
        yield from _labels(column)
        return
    values = column.to_physical().cast(pl.Float64).to_numpy()
    is_known = np.isfinite(values)
    if is_known.any() and (spread := values[is_known].std()) > 0:
        standard = (values - values[is_known].mean()) / spread
        yield column.name, _NUMBER_SPREAD * np.where(is_known, standard, 0)


def _labels(column: pl.Series) -> Iterator[tuple[str, Floats]]:
    """Those that some items share and others lack, the commonest first."""
    label = pl.col("label").cast(pl.String).str.strip_chars()
    pairs = column.to_frame("label").with_row_index("item").explode("label").with_columns(label)
    holders = pairs.filter(label != "").group_by("label").agg(pl.col("item").unique())
    count = pl.col("item").list.len()
    telling = holders.filter(count.is_between(2, len(column) - 1))
    for name, items in telling.sort(count, "label", descending=[True, False])[:_MOST_LABELS].rows():
        yield f"{column.name}={name}", np.bincount(items, minlength=len(column)).astype(float)
