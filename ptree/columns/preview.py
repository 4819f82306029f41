"""How columns and tables show themselves in a terminal and in a notebook."""

from abc import ABC, abstractmethod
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
