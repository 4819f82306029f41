"""Between ordinary values and their slices."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from ptree.arrays import Bools, Floats, Ints
from ptree.bitmaps.backends import Backend, Bits
from ptree.columns.grid import Exact, Grid, Measured, simplest
from ptree.columns.kinds import MOST_PLACES, Kind, Labels, Numbers, Times
from ptree.columns.levels import Levels
from ptree.columns.planes import ROWS_A_TASK
from ptree.errors import InputError
from ptree.readers.frames import without_pandas
from ptree.runtime.threads import chunks, parallel
from ptree.store.ids import Ids

_SAMPLE = 1024


def as_series(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    try:
        if isinstance(values, np.ma.MaskedArray):
            return as_series(values.data).scatter(np.flatnonzero(np.ma.getmaskarray(values)), None)
        if isinstance(values, np.ndarray):
            return pl.Series(_as_polars_takes(values))
        if hasattr(values, "iloc"):
            return as_series(without_pandas(values))
        if hasattr(values, "__array__"):
            return pl.Series(values)
        listed = [value.item() if isinstance(value, np.generic) else value for value in values]
        has_floats = any(isinstance(value, float) for value in listed)
        return pl.Series(listed, dtype=pl.Float64 if has_floats else None)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"the values must be one row of one type, in 64 bits: {cause}") from error


def _as_polars_takes(values: Any) -> Any:
    if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] in ("h", "m", "s"):
        return values.astype(f"{values.dtype.kind}8[ms]")
    return values.tolist() if values.dtype == object else values


def encode(values: pl.Series, form: Backend, decimals: int | None) -> tuple[Measured, Kind]:
    ticks, kind, per_unit = _as_ticks(values, decimals)
    if ticks.dtype in (pl.UInt64, pl.Int128, pl.UInt128):
        try:
            ticks = ticks.cast(pl.Int64)
        except pl.exceptions.InvalidOperationError as error:
            raise InputError("overflow: a value does not fit in a signed 64-bit integer") from error
    present = ticks.is_not_null().to_numpy() if ticks.has_nulls() else None
    filled = ticks if present is None else ticks.fill_null(ticks.min() or 0)
    return encode_ticks(filled.to_numpy(), present, form, per_unit), kind


def encode_ticks(ticks: Ints, present: Bools | None, form: Backend, per_unit: Exact) -> Measured:
    """Slice integers on the coarsest grid through them. Absent rows hold the lowest."""
    runs = chunks(len(ticks), ROWS_A_TASK)
    ends = parallel(lambda run: (int(ticks[run].min()), int(ticks[run].max())), runs) or [(0, 0)]
    low, high = min(low for low, _ in ends), max(high for _, high in ends)
    unsigned = ticks.view(f"u{ticks.itemsize}")
    levels = unsigned - (low & np.iinfo(unsigned.dtype).max) if low else unsigned
    step = _common_step(levels, high - low)
    if step > 1:
        levels = levels // step
    support = form.full if present is None else form.of_flags(present)
    grid = Grid(simplest(Fraction(low, per_unit)), simplest(Fraction(step, per_unit)))
    return Measured(Levels.of(form, support, levels, ((high - low) // step).bit_length()), grid)


def decode(measured: Measured, kind: Kind, levels: Ints) -> pl.Series:
    grid, per_unit = measured.grid, kind.ticks(measured.grid)
    # Every value fits in 64 bits, so arithmetic modulo 2^64 finds it.
    offset, step = (np.uint64(int(part * per_unit) % (1 << 64)) for part in grid[:2])
    ticks = np.empty(len(levels), np.uint64)

    def fill(run: slice) -> None:
        part = ticks[run]
        part[:] = levels[run]
        if step != 1:
            part *= step
        if offset:
            part += offset

    parallel(fill, chunks(len(levels), ROWS_A_TASK))
    return kind.series(ticks.view(np.int64), grid)


def decode_rows(measured: Measured, kind: Kind, rows: Bits) -> pl.Series:
    """The values in some rows, with nulls where there are none."""
    form, support, _ = measured.levels
    [rows] = form.stored([rows])
    values = decode(measured, kind, measured.levels.read(rows & support))
    if support is form.full or len(values) == form.count(rows):
        return values
    return spread(values, Levels(form, rows, [support]).read(rows).view(bool))


def spread(values: pl.Series, present: Bools) -> pl.Series:
    """The values in the present rows, in order, and nulls in the others."""
    places = pl.Series(np.cumsum(present, dtype=np.int64) - 1)
    return values.gather(places.set(pl.Series(~present), None))


def _common_step(levels: Ints, span: int) -> int:
    step = math.gcd(span, int(np.gcd.reduce(levels[:_SAMPLE], initial=0)))
    while step > 1 and (missed := levels % step).any():
        step = math.gcd(step, int(missed.max()))
    return step or 1


def _as_ticks(values: pl.Series, decimals: int | None) -> tuple[pl.Series, Kind, Exact]:
    """Integers, what they mean, and how many of them make 1."""
    dtype = values.dtype
    if decimals is not None and not 0 <= decimals <= MOST_PLACES:
        raise InputError(f"decimals must be from 0 to {MOST_PLACES}, not {decimals}")
    if dtype.is_integer() or dtype == pl.Null:
        return values.cast(pl.Int8) if dtype == pl.Null else values, Numbers(), 1
    if dtype == pl.Boolean:
        return values.cast(pl.UInt8), Numbers(bool), 1
    if dtype.is_float():
        ticks, places = _fixed_point(values.fill_nan(None), decimals)
        return ticks, Numbers(float), 10**places
    if isinstance(dtype, pl.Decimal):
        places = dtype.scale if decimals is None else min(dtype.scale, decimals)
        ticks = values.cast(pl.Decimal(38, places)).to_physical()
        return ticks, Numbers(Decimal, places), 10**places
    if isinstance(dtype, pl.Date | pl.Datetime | pl.Duration):
        return values.to_physical(), Times(dtype), Times(dtype).ticks(Grid(0, 1))
    if isinstance(dtype, pl.Enum):
        return values.to_physical(), Labels(Ids(dtype.categories), is_declared=True), 1
    if isinstance(dtype, pl.String | pl.Categorical | pl.Time):
        text = values.cast(pl.String)
        labels = Ids.of(text.drop_nulls())
        return text.cast(pl.Enum(labels.text)).to_physical(), Labels(labels), 1
    raise InputError(f"a column cannot hold {dtype}: only numbers, dates and categories")


def _fixed_point(values: pl.Series, decimals: int | None) -> tuple[pl.Series, int]:
    floats = values.fill_null(0).to_numpy()
    if not np.isfinite(floats).all():
        raise InputError(f"row {np.isfinite(floats).argmin()} is infinite")
    if decimals is None:
        decimals = _places(floats, _places(floats[:_SAMPLE], 0))
    ticks = np.rint(floats.astype(np.float64, copy=False) * 10.0**decimals)
    if np.abs(ticks).max(initial=0) >= 2.0**63:
        raise InputError(f"overflow: with {decimals} decimals, a value does not fit in 64 bits")
    whole = pl.Series(ticks.astype(np.int64))
    return whole.set(values.is_null(), None) if values.has_nulls() else whole, decimals


def _places(floats: Floats, fewest: int) -> int:
    """The fewest decimals that write every float exactly."""
    largest = float(np.abs(floats).max(initial=0))
    for places in range(fewest, MOST_PLACES + 1):
        if places and largest * 10**places >= 1e15:  # a float has 15 sure digits
            break
        rounded = np.rint(floats.astype(np.float64, copy=False) * 10.0**places) / 10.0**places
        floats = floats[rounded.astype(floats.dtype, copy=False) != floats]
        if not len(floats):
            return places
    raise InputError(
        "the values have no fixed number of decimals within 15 digits: round them "
        "with --decimals N, or decimals=N in Python"
    )
