"""The rows that a query picks, and what can be asked of them."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from ptree.bitmaps.tree import PTree
from ptree.columns.column import Column
from ptree.columns.kinds import Numbers
from ptree.columns.table import Table
from ptree.files.atomic import PathLike
from ptree.files.tables import write_table
from ptree.query.functions import FUNCTIONS, as_tree
from ptree.query.interpreter import evaluate
from ptree.query.source import Source
from ptree.query.syntax import Query


class Selection:
    """A P-tree's rows, or those where a column has a value."""

    def __init__(self, source: Source, picked: PTree | Column) -> None:
        self._source, self._column = source, None
        if isinstance(picked, Column) and picked.kind != Numbers(bool):
            self._column, picked = picked, picked.support
        self.tree = as_tree(picked)

    def aggregate(self, query: Query) -> Any:
        result = evaluate(query, self._source, self.tree)
        if isinstance(result, PTree | Column | list):
            raise query.at(query.root, "expected an aggregate, such as sum(x) or value_counts(x)")
        return result

    def rows(self, columns: Sequence[str] | None = None, limit: int | None = None) -> pl.DataFrame:
        tree = self.tree if limit is None else self.tree.first(limit)
        if self._column is None or columns:
            return self._source.rows(tree, columns)
        return self._column.to_frame(tree)

    def save(
        self, path: PathLike, columns: Sequence[str] | None = None, limit: int | None = None
    ) -> None:
        """By the name's ending: a roaring bitmap, a saved table, Parquet, or else CSV."""
        if str(path).lower().endswith(".roaring"):
            (self.tree if limit is None else self.tree.first(limit)).save(path)
        elif str(path).lower().endswith(".ptree"):
            Table(self.rows(columns, limit), decimals=self._source.decimals).save(path)
        else:
            write_table(self.rows(columns, limit), path)


def answer(query: Query | None, source: Source) -> Any:
    """A `Selection`, or for an aggregate a frame or a single value. No query picks every row."""
    if query is None:
        return Selection(source, source.everything)
    result = evaluate(query, source)
    if isinstance(result, PTree | Column):
        return Selection(source, result)
    if not query.calls(*FUNCTIONS):
        raise query.at(query.root, "the query uses no column; a name goes without quotes")
    return result
