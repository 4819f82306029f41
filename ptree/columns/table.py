"""A table of bit-sliced columns."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from operator import and_
from typing import Any

import numpy as np
import polars as pl

from ptree.bitmaps.tree import PTree
from ptree.bitmaps.universe import Universe
from ptree.columns.column import Column, Mask
from ptree.columns.grouping import grouped_counts
from ptree.columns.preview import Previewed
from ptree.columns.saving import open_columns, save_columns
from ptree.errors import InputError, unknown_name
from ptree.files.atomic import PathLike

Decimals = int | Mapping[str, int] | None


class Table(Previewed):
    """Named columns over the same rows, from a polars or pandas frame or a mapping.

    `decimals` rounds every column of fractions, or those that it names.
    """

    universe: Universe
    _columns: dict[str, Column | Callable[[], Column]]

    def __init__(self, data: Any, backend: str = "bitarray", *, decimals: Decimals = None) -> None:
        made = {name: make() for name, make in column_makers(data, backend, decimals).items()}
        self._columns, self.universe = dict(made), next(iter(made.values())).universe
        for name, column in made.items():
            if len(column) != len(self):
                raise InputError(f"column {name!r} has {len(column):,} rows, not {len(self):,}")
            self.universe = self.universe.shared_with(column.universe)

    @classmethod
    def lazy(cls, universe: Universe, makers: Mapping[str, Callable[[], Column]]) -> "Table":
        """A table that makes each column when it is first used."""
        table = cls.__new__(cls)
        table.universe, table._columns = universe, dict(makers)
        return table

    @classmethod
    def open(cls, path: PathLike) -> "Table":
        """A saved table. Each column is read when first needed."""
        return cls.lazy(*open_columns(path))

    def save(self, path: PathLike) -> None:
        save_columns(path, self.universe, [self[name] for name in self.columns])

    @property
    def columns(self) -> list[str]:
        return list(self._columns)

    @property
    def nbytes(self) -> int:
        return sum(self[name].nbytes for name in self.columns)

    def __len__(self) -> int:
        return self.universe.size

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def __getitem__(self, name: str) -> Column:
        self.named([name])
        column = self._columns[name]
        if not isinstance(column, Column):
            column = self._columns[name] = column()
        return column

    def where(self, values: Mapping[str, Any] | None = None, /, **more: Any) -> PTree:
        """The tuple P-tree: the rows in which each named column has its value."""
        wanted = {**(values or {}), **more}
        if not wanted:
            raise InputError("name at least one column and its value")
        return reduce(and_, (self[name] == value for name, value in wanted.items()))

    def group_counts(self, by: str | Iterable[str], mask: Mask = None) -> pl.DataFrame:
        """The root count of each tuple that occurs, ascending. Nulls make a group, and go last."""
        names = self.named(by)
        if not names:
            raise InputError("name at least one column to group by")
        return grouped_counts([self[name] for name in names], mask)

    def to_frame(self, mask: Mask = None, columns: Iterable[str] | None = None) -> pl.DataFrame:
        rows = mask.stored() if isinstance(mask, PTree) else mask
        return pl.DataFrame([self[name].to_series(rows) for name in self.named(columns)])

    def named(self, columns: Iterable[str] | None) -> list[str]:
        """Distinct names of columns that exist, or all of them for `None`."""
        names = [columns] if isinstance(columns, str) else columns
        distinct = self.columns if names is None else list(dict.fromkeys(names))
        for name in distinct:
            if name not in self:
                raise unknown_name("column", str(name), self._columns)
        return distinct

    def _heading(self) -> str:
        return f"Table: {len(self.columns)} columns over {self.universe}"

    def _preview(self, rows: int) -> pl.DataFrame:
        first = np.arange(min(rows, len(self)))
        values = self.to_frame(PTree(first, len(self)))
        if self.universe.ids is None or self.universe.noun in self:
            return values
        return values.insert_column(0, self.universe.names(first))


def column_makers(data: Any, backend: str, decimals: Decimals) -> dict[str, Callable[[], Column]]:
    """For each column of a frame or a mapping, a function that slices it."""
    if not (isinstance(data, Mapping) or hasattr(data, "columns")):
        raise InputError(f"a table is made from a frame or a mapping, not {type(data).__name__}")
    keys = {str(key): key for key in getattr(data, "columns", data)}
    if not keys or len(keys) != len(getattr(data, "columns", data)):
        raise InputError("a table needs at least one column, and a different name for each")
    places = decimals if isinstance(decimals, Mapping) else dict.fromkeys(keys, decimals)
    for name in places.keys() - keys.keys():
        raise unknown_name("column", name, keys)
    return {
        name: partial(_column, data[key], name, backend, places.get(name))
        for name, key in keys.items()
    }


def _column(values: Any, name: str, backend: str, decimals: int | None) -> Column:
    if isinstance(values, Column):
        return Column.wrap(values.on(backend).measured, values.kind, values.universe, name)
    try:
        column = Column(values, backend, decimals=decimals)
    except InputError as error:
        raise InputError(f"column {name!r}: {error}") from error
    column.name = name
    return column
