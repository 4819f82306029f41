"""IDs are the user's text. Numbers are ours: an ID's position in the one ID order."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ptree.arrays import Ints
from ptree.errors import InputError

UNKNOWN = -1

_FEW = 16


def as_ids(values: Any) -> pl.Series:
    """IDs as text, from one ID or any sequence of them: 1, 1.0 and "1" are the same ID."""
    if isinstance(values, str | int | float | np.generic):
        values = [values]
    if not isinstance(values, pl.Series):
        if hasattr(values, "__array__") and np.asarray(values).dtype != object:
            values = pl.Series(np.asarray(values))
        else:
            values = pl.Series([as_text(value) for value in values], dtype=pl.String)
    if values.dtype.is_float():
        whole = values.cast(pl.Int64, strict=False)
        is_whole = not whole.has_nulls() and (whole == values).all()
        values = whole if is_whole else pl.Series(map(as_text, values), dtype=pl.String)
    if values.has_nulls():
        raise InputError(f"the ID at position {values.is_null().arg_max()} is missing")
    return values.cast(pl.String)


def as_text(value: Any) -> str | None:
    if isinstance(value, float | np.floating):
        return None if np.isnan(value) else str(int(value) if value.is_integer() else value)
    return None if value is None else str(value)


class Ids:
    """Distinct IDs in order: numeric if every one is an integer, and otherwise textual."""

    def __init__(self, ordered: pl.Series) -> None:
        self.text = ordered.alias("id")

    @classmethod
    def of(cls, ids: pl.Series) -> "Ids":
        """The distinct IDs among `ids`."""
        distinct = cls(ids.unique().cast(pl.String).sort())
        if distinct.integers is None:
            return distinct
        return cls(distinct.text.gather(np.argsort(distinct.integers, kind="stable")))

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, numbers: Ints) -> pl.Series:
        return self.text.gather(numbers)

    @cached_property
    def integers(self) -> Ints | None:
        """The IDs' values if all are integers; Python's own where they pass 64 bits."""
        if not self.text.str.contains(r"^[+-]?[0-9]{1,4000}$").all():
            return None
        values = self.text.cast(pl.Int64, strict=False)
        if values.has_nulls():
            return np.array([int(text) for text in self.text], dtype=object)
        return values.to_numpy()

    def numbers(self, ids: Any) -> Ints:
        """The number of each ID, or `UNKNOWN`."""
        texts = as_ids(ids)
        if len(texts) <= _FEW:  # a cast goes through the whole enumeration first
            places = [self.text.index_of(text) for text in texts]
            return np.array([UNKNOWN if place is None else place for place in places], np.int32)
        found = texts.cast(self._enumeration, strict=False).to_physical()
        return found.cast(pl.Int32).fill_null(UNKNOWN).to_numpy(writable=True)

    @cached_property
    def _enumeration(self) -> pl.Enum:
        return pl.Enum(self.text)
