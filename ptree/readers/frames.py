"""Data in memory as polars frames. pandas and scipy are never imported, only recognised."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from ptree.errors import InputError
from ptree.readers.names import ROLES
from ptree.store.dates import as_moments
from ptree.store.ids import as_text
from ptree.store.pairs import Pairs


def is_column(source: Any) -> bool:
    """Whether this is a flat sequence of values."""
    if isinstance(source, list | tuple | range):
        return len(source) > 0 and np.ndim(source[0]) == 0
    return isinstance(source, pl.Series) or getattr(source, "ndim", None) == 1


def as_frame(source: Any) -> tuple[pl.DataFrame, bool]:
    """The source as a frame, and whether its columns have names of their own."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect(), True
    if isinstance(source, Pairs):
        columns = source.users, source.items, pl.Series(source.ratings).fill_nan(None)
        return _of_columns(zip(ROLES, (*columns, as_moments(source.dates)), strict=True)), True
    if hasattr(source, "tocoo"):
        matrix = source.tocoo()
        return _of_columns(zip(ROLES, (matrix.row, matrix.col, matrix.data), strict=False)), True
    if hasattr(source, "iloc") and source.ndim == 2:
        return _of_pandas(source)
    if isinstance(source, Mapping):
        return _of_columns(source.items()), True
    if isinstance(source, np.ndarray) and source.dtype.names:
        return _of_columns((name, source[name]) for name in source.dtype.names), True
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return _of_columns(enumerate(np.asarray(source).T)), False
    if _is_columns(source):
        return _of_columns(zip(ROLES, source, strict=False)), True
    if isinstance(source, Iterable) and not isinstance(source, bytes):
        return _of_rows(list(source))
    raise InputError(f"cannot read ratings from a {type(source).__name__}")


def _is_columns(source: Any) -> bool:
    """A tuple of lists or arrays is columns, as is a list of arrays. Anything else is rows."""
    if not isinstance(source, tuple | list) or not 2 <= len(source) <= len(ROLES):
        return False
    row_types = tuple if isinstance(source, tuple) else tuple | list
    return all(is_column(part) and not isinstance(part, row_types) for part in source)


def _of_rows(rows: list[Any]) -> tuple[pl.DataFrame, bool]:
    if rows and all(isinstance(row, Mapping) for row in rows):
        return _of_columns((name, [row.get(name) for row in rows]) for name in rows[0]), True
    if not rows or not all(is_column(row) and len(row) == len(rows[0]) for row in rows):
        raise InputError("the data must be rows of one length, such as (user, item, rating)")
    return _of_columns(enumerate(zip(*rows, strict=True))), False


def _of_pandas(frame: Any) -> tuple[pl.DataFrame, bool]:
    """An index counts as columns if it has names or text, as that of a pivoted frame does."""
    has_names = list(frame.columns) != list(range(frame.shape[1]))
    columns = list(frame.items())
    if any(frame.index.names) or frame.index.dtype.kind == "O":
        levels = [
            (name or "", frame.index.get_level_values(place))
            for place, name in enumerate(frame.index.names)
        ]
        columns = [level for level in levels if level[0] not in frame.columns] + columns
        has_names = True
    return _of_columns((name, without_pandas(column)) for name, column in columns), has_names


def without_pandas(column: Any) -> Any:
    """A pandas column as an array. polars would need pyarrow for text and for nulls."""
    if column.dtype.kind == "M":
        return column.to_numpy("datetime64[us]")
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column.to_numpy()
    return column.astype(object).to_numpy(na_value=None)


def _of_columns(named: Iterable[tuple[Any, Any]]) -> pl.DataFrame:
    columns = [_as_series(values).alias(as_text(name) or "") for name, values in named]
    if len({len(column) for column in columns}) > 1:
        lengths = ", ".join(f"{len(column)} in {column.name!r}" for column in columns)
        raise InputError(f"the columns differ in length: {lengths}")
    if len({column.name for column in columns}) < len(columns):
        raise InputError("two columns have the same name")
    return pl.DataFrame(columns)


def _as_series(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "__array__") and (array := np.asarray(values)).dtype != object:
        is_time = array.dtype.kind == "M"
        return pl.Series(array.astype("datetime64[us]") if is_time else array)
    try:
        return _unless_objects(pl.Series(list(values), strict=True))
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        texts = [v.isoformat() if isinstance(v, date) else as_text(v) for v in values]
        return pl.Series(texts, dtype=pl.String)


def _unless_objects(series: pl.Series) -> pl.Series:
    if series.dtype == pl.Object:
        raise TypeError
    return series
