"""What is known of items besides their ratings."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

SCHEMA: Mapping[str, Any] = {
    "item": pl.String,
    "title": pl.String,
    "year": pl.Int32,
    "genres": pl.List(pl.String),
}


def aligned(catalog: pl.DataFrame | None, items: pl.Series) -> pl.DataFrame:
    """A catalogue's row for each of `items`, in their order, with nulls where it has none."""
    known = pl.DataFrame(schema=SCHEMA) if catalog is None else catalog
    return items.to_frame("item").join(known, on="item", how="left", maintain_order="left")


def combined(catalogs: Iterable[pl.DataFrame | None]) -> pl.DataFrame | None:
    """One row for each item, from the last catalogue that lists it."""
    present = [catalog for catalog in catalogs if catalog is not None]
    return last_of_each(pl.concat(present)) if present else None


def last_of_each(catalog: pl.DataFrame) -> pl.DataFrame:
    return catalog.unique("item", keep="last", maintain_order=True)
