"""Which kinds of column add, multiply and compare, and what comes of it."""

from datetime import date, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from ptree.columns.encoding import decode_rows, encode_ticks
from ptree.columns.grid import Grid, Measured, rebased
from ptree.columns.kinds import MOST_PLACES, Kind, Labels, Numbers, Times
from ptree.columns.levels import WIDEST
from ptree.errors import InputError
from ptree.store.dates import SECONDS_A_DAY
from ptree.store.ids import Ids

_UNITS = ["ms", "us", "ns"]
_LIMIT = 1 << 63
_DAYS_LIMIT = 1 << 31


def constant_kind(constant: Any, beside: Kind) -> Kind:
    if isinstance(constant, timedelta | np.timedelta64):
        return Times(pl.Duration("us"))
    if isinstance(beside, Times) and isinstance(constant, str | date | np.datetime64):
        return Times(pl.Datetime("us", getattr(beside.dtype, "time_zone", None)))
    return Numbers.of(constant)


def sum_kind(left: Kind, right: Kind, sign: int, grid: Grid) -> Kind:
    """The kind of left + sign · right, which lies on `grid`."""
    if isinstance(left, Numbers) and isinstance(right, Numbers):
        return left.added_to(right)
    if isinstance(left, Times) and isinstance(right, Times):
        units = [getattr(kind.dtype, "time_unit", "us") for kind in (left, right)]
        unit: Any = max(units, key=_UNITS.index)
        if left.is_duration == right.is_duration and (left.is_duration or sign < 0):
            return Times(pl.Duration(unit))
        if right.is_duration or (left.is_duration and sign > 0):
            dtype = (right if left.is_duration else left).dtype
            if dtype == pl.Date and not (grid.offset % SECONDS_A_DAY or grid.step % SECONDS_A_DAY):
                return Times(pl.Date())
            return Times(pl.Datetime(unit, getattr(dtype, "time_zone", None)))
    verb = "add {} to {}" if sign > 0 else "subtract {} from {}"
    raise InputError(f"cannot {verb.format(right.noun, left.noun)}")


def product_kind(left: Kind, right: Kind) -> Kind:
    if isinstance(left, Numbers) and isinstance(right, Numbers):
        return left.times(right)
    raise InputError(f"cannot multiply {left.noun} by {right.noun}")


def comparable(x: Measured, left: Kind, y: Measured, right: Kind) -> tuple[Measured, Measured]:
    """Two columns whose difference has the sign of their order."""
    if isinstance(left, Labels) and isinstance(right, Labels):
        if left.labels.text.equals(right.labels.text):
            return x, y
        labels = Ids.of(pl.concat([left.labels.text, right.labels.text]))
        for kind in (right, left):
            if kind.is_declared and len(kind.labels) == len(labels):
                labels = kind.labels
        return _relabelled(x, left, labels), _relabelled(y, right, labels)
    if left.noun == right.noun or (isinstance(left, Numbers) and isinstance(right, Numbers)):
        return x, y
    raise InputError(f"cannot compare {left.noun} with {right.noun}")


def _relabelled(x: Measured, kind: Labels, labels: Ids) -> Measured:
    form = x.levels.form
    codes = decode_rows(x, Numbers(), form.full)
    numbers = pl.Series(labels.numbers(kind.labels.text)).gather(codes)
    filled = numbers.fill_null(numbers.min() or 0).to_numpy()
    return encode_ticks(filled, codes.is_not_null().to_numpy(), form, 1)


def checked(result: Measured, kind: Kind) -> Measured:
    """A result in memory, once every value in it is known to fit in 64 bits."""
    if isinstance(kind, Numbers) and kind.ticks(result.grid) > 10**MOST_PLACES:
        raise InputError(f"overflow: the result has more than {MOST_PLACES} decimals")
    levels, grid = result.levels.stored(), result.grid
    limit = _DAYS_LIMIT if kind == Times(pl.Date()) else _LIMIT

    def fits(level: int) -> bool:
        return -limit <= grid.value(level) * kind.ticks(grid) < limit

    if fits(0) and fits(levels.top) and len(levels.slices) <= WIDEST:
        return Measured(levels, grid)
    lowest, highest = (levels.extreme(levels.support, side) for side in (False, True))
    if lowest is None or highest is None:
        return Measured(levels, Grid(0, grid.step))
    for level in (lowest, highest):
        if not fits(level):
            value = Decimal(int(grid.value(level)))
            raise InputError(f"overflow: a result of about {value:.4g} does not fit in 64 bits")
    levels, grid = rebased(Measured(levels, grid), lowest, highest)
    return Measured(levels.stored(), grid)
