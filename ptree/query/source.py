"""What a query runs over: a table, a data frame or a rating store."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from ptree.bitmaps.backends import backend_for
from ptree.bitmaps.tree import PTree
from ptree.bitmaps.universe import Universe
from ptree.columns.column import Column
from ptree.columns.saving import KIND
from ptree.columns.table import Table, column_makers
from ptree.errors import InputError, unknown_name
from ptree.files.container import Container, is_container
from ptree.store.columns import rating_table
from ptree.store.rows import Axis
from ptree.store.store import Store

_RATING_COLUMNS = ("user", "item", "rating", "date")


class Source:
    """Columns by name. Only those that a query uses are read or sliced."""

    def __init__(self, table: Table, decimals: int | None = None) -> None:
        self.table, self.decimals = table, decimals

    @property
    def everything(self) -> PTree:
        form = backend_for("bitarray", len(self.table))
        return PTree.wrap(form.full, form, self.table.universe)

    def column(self, name: str) -> Column:
        return self.table[name]

    def member(self, axis: Axis, id: Any) -> Column:
        raise InputError(f"{axis.noun}() needs ratings, and this is a table")

    def rows(self, mask: PTree, columns: Sequence[str] | None = None) -> pl.DataFrame:
        return self.table.to_frame(mask, columns)


class FrameSource(Source):
    """Its rows come out as they came in, even from columns that could not be sliced."""

    def __init__(self, frame: pl.DataFrame, decimals: int | None = None) -> None:
        makers = column_makers(frame, "bitarray", decimals)
        super().__init__(Table.lazy(Universe(frame.height), makers), decimals)
        self._frame = frame

    def column(self, name: str) -> Column:
        if name in _RATING_COLUMNS and name not in self.table:
            error = unknown_name("column", name, self.table.columns)
            raise InputError(f"{error}. To read the file as ratings, give --ratings")
        return super().column(name)

    def rows(self, mask: PTree, columns: Sequence[str] | None = None) -> pl.DataFrame:
        chosen = pl.DataFrame([self._frame[name] for name in self.table.named(columns)])
        return chosen.filter(mask.flags())


class StoreSource(Source):
    def __init__(self, store: Store) -> None:
        super().__init__(rating_table(store))
        self.store = store

    def member(self, axis: Axis, id: Any) -> Column:
        return self.store.item(id) if axis == Axis.ITEM else self.store.user(id)

    def rows(self, mask: PTree, columns: Sequence[str] | None = None) -> pl.DataFrame:
        if mask.universe.ids is not None:
            if columns:
                raise InputError(f"the rows are {mask.universe.noun}s, which have only their IDs")
            return mask.universe.names(mask.numbers()).to_frame()
        undated = _RATING_COLUMNS[:-1] if self.store.dates is None else None
        return super().rows(mask, columns or undated)


def open_source(path: str, decimals: int | None = None, date_order: str | None = None) -> Source:
    """A saved table, a store, a model file's store, or a CSV or Parquet file as a plain table."""
    if not is_container(path):
        from ptree.readers.tables import read_table

        return FrameSource(read_table(path, date_order=date_order), decimals)
    file = Container(path)
    return Source(Table.open(path)) if file.kind == KIND else StoreSource(Store.open(file))
