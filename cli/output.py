"""Results on stdout or in a file."""

import io
import json
import math
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ptree.cli.terminal import printable

if TYPE_CHECKING:
    import polars as pl

    from ptree.predict.models.model import AnyModel
    from ptree.store.store import Store

_AS_TYPED = ("rating", "lowest", "highest", "step", "left")


def show(text: str) -> None:
    sys.stdout.write(printable(text) + "\n")


def show_table(rows: "pl.DataFrame | Iterable[Mapping[str, Any]]", title: str = "") -> None:
    """Rows for a person to read. Nothing in them is taken as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    records = list(rows.to_dicts() if hasattr(rows, "to_dicts") else rows)
    names = list(getattr(rows, "columns", dict.fromkeys(key for row in records for key in row)))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in names:
        is_numeric = any(isinstance(row.get(name), int | float) for row in records)
        table.add_column(Text(printable(name)), justify="right" if is_numeric else "left")
    for row in records:
        table.add_row(*(Text(_cell(name, row.get(name))) for name in names))
    if title:
        show(title)
    # A pipe has no width to wrap to.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def show_facts(facts: Mapping[str, Any]) -> None:
    """One name and value to a line."""
    width = max(map(len, facts))
    for name, value in facts.items():
        show(f"{name.replace('_', ' '):<{width}}  {_cell(name, value)}".rstrip())


def _cell(name: str, value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int() if name != "year":
            return f"{value:,}"
        case float() if name in _AS_TYPED:
            return f"{value:,.6g}"
        case float():
            return f"{value:.4f}" if abs(value) < 100 else f"{value:,.1f}"
        case dict():
            return ", ".join(f"{key} {_cell(key, part)}" for key, part in value.items())
        case list() | tuple():
            return ", ".join(_cell(name, part) for part in value)
    return printable(str(value))


def show_json(
    results: Mapping[str, Any], store: "Store | None" = None, model: "AnyModel | None" = None
) -> None:
    """Results, with what it takes to repeat them."""
    from ptree.runtime.machine import machine, versions

    record = dict(results)
    if model is not None:
        record |= {"settings": model.recipe, "seed": model.seed, "engine": model.engine}
    if store is not None:
        record["data_hash"] = store.digest
    record |= {"versions": versions(), "machine": machine()}
    sys.stdout.write(json.dumps(_plain(record), indent=2, default=str) + "\n")


def _plain(value: Any) -> Any:
    """Frames and arrays as lists, and null for the numbers that JSON lacks."""
    if hasattr(value, "to_dicts"):
        return _plain(value.to_dicts())
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def deliver(table: "pl.DataFrame", output: Path | None, as_lines: bool = False) -> None:
    """Rows for a program to read: in a file, or on stdout. `as_lines` leaves the header out."""
    from ptree.files.tables import write_csv, write_table

    if output is not None:
        write_table(table, output, include_header=not as_lines)
        return
    text = io.StringIO()
    write_csv(table, text, include_header=not as_lines)
    sys.stdout.write(printable(text.getvalue()) if sys.stdout.isatty() else text.getvalue())
