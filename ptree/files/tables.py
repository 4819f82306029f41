"""Tables out, such that a spreadsheet takes users' text as text."""

from pathlib import Path
from typing import Any

import polars as pl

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
    texts = [name for name, kind in table.schema.items() if kind == pl.String]
    safe = table.with_columns(escaped(pl.col(name)).alias(name) for name in texts)
    names = pl.select(escaped(pl.lit(pl.Series(table.columns, dtype=pl.String)))).to_series()
    safe.columns = names.to_list()
    safe.write_csv(file, **options)


def write_table(table: pl.DataFrame, path: PathLike, **csv_options: Any) -> None:
    """Parquet if the name ends in `.parquet`, and otherwise CSV."""
    with replacing(path) as file:
        if Path(path).suffix.lower() == ".parquet":
            table.write_parquet(file)
        else:
            write_csv(table, file, **csv_options)
