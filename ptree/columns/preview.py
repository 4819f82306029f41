"""How columns and tables show themselves: as frames, in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from html import escape

import polars as pl

_ROWS = 8


class Previewed(ABC):
    @abstractmethod
    def _heading(self) -> str: ...

    @abstractmethod
    def _preview(self, rows: int) -> pl.DataFrame:
        """The first rows."""

    def __repr__(self) -> str:
        with pl.Config(tbl_hide_dataframe_shape=True):
            return f"{self._heading()}\n{self._preview(_ROWS)}"

    def _repr_html_(self) -> str:
        with pl.Config(tbl_hide_dataframe_shape=True):
            return f"<p>{escape(self._heading())}</p>{self._preview(_ROWS)._repr_html_()}"


def distinct_names(names: Iterable[str]) -> list[str]:
    """Underscores follow a name that an earlier one took."""
    distinct: list[str] = []
    for name in names:
        while name in distinct:
            name += "_"
        distinct.append(name)
    return distinct


def side_by_side(*columns: pl.Series) -> pl.DataFrame:
    names = distinct_names(column.name for column in columns)
    return pl.DataFrame(dict(zip(names, columns, strict=True)))
