"""Tables out, such that a spreadsheet takes users' text as text."""

import io
from pathlib import Path
from typing import Any

import polars as pl
from polars import selectors

from ptree.errors import InputError
from ptree.files.atomic import PathLike, replacing

_FORMULA = r"^'*[=+\-@\t\r]"
_NUMBER = r"^[+-][0-9]+(\.[0-9]+)?$"


def escaped(text: pl.Expr) -> pl.Expr:
    """An apostrophe before whatever a spreadsheet would run as a formula."""
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.when(runs).then("'" + text).otherwise(text)


def unescaped(text: pl.Expr) -> pl.Expr:
    """The reverse of `escaped`, so that what we write reads back the same."""
    rest = text.str.slice(1)
    was_escaped = text.str.starts_with("'") & (escaped(rest) == text)
    return pl.when(was_escaped).then(rest).otherwise(text)


def write_csv(table: pl.DataFrame, file: Any, **options: Any) -> None:
    for name, kind in table.schema.items():
        if kind.is_nested() or kind == pl.Binary:
            raise InputError(f"CSV cannot hold {name!r}: leave it out, or write .parquet")
    table = table.with_columns(
        (selectors.categorical() | selectors.enum()).cast(pl.String),
        selectors.duration().dt.to_string("iso"),
    )
    texts = [name for name, kind in table.schema.items() if kind == pl.String]
    safe = table.with_columns(escaped(pl.col(name)).alias(name) for name in texts)
    names = pl.select(escaped(pl.lit(pl.Series(table.columns, dtype=pl.String)))).to_series()
    safe.columns = names.to_list()
    safe.write_csv(file, **options)


def write_table(table: pl.DataFrame, path: PathLike, **csv_options: Any) -> None:
    """Parquet if the name ends in `.parquet`, and otherwise CSV."""
    with replacing(path) as file:
        if Path(path).suffix.lower() == ".parquet":
            packed = io.BytesIO()  # polars would report a full disk as an error of its own
            table.write_parquet(packed)
            file.write(packed.getbuffer())
        else:
            write_csv(table, file, **csv_options)
