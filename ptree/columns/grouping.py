"""Counts by group. Stacking several columns' slices gives one column whose levels are tuples."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ptree.arrays import Ints
from ptree.bitmaps.backends import Bits
from ptree.columns.column import Column, Mask
from ptree.columns.encoding import decode, spread
from ptree.columns.levels import WIDEST, Levels
from ptree.columns.preview import distinct_names, side_by_side


def grouped_counts(columns: Sequence[Column], mask: Mask) -> pl.DataFrame:
    first, form = columns[0], columns[0].measured.levels.form
    *names, count_name = distinct_names([*(column.name for column in columns), "count"])
    keys = [_with_nulls_on_top(first.aligned(column).levels) for column in columns]
    stacked = Levels(form, form.full, [bits for key in reversed(keys) for bits in key])
    if len(stacked.slices) > WIDEST:
        rows = side_by_side(*(column.to_series(mask) for column in columns))
        counted = rows.group_by(names).len(count_name).cast({count_name: pl.Int64})
        return counted.sort(names, nulls_last=True)
    tuples, counts = stacked.histogram(form.full if mask is None else first.bits_of(mask))
    shift, groups = len(stacked.slices), []
    for column, key in zip(columns, keys, strict=True):
        shift -= len(key)
        levels = tuples.astype(np.uint64) >> shift & (1 << len(key)) - 1
        groups.append(_values(column, levels))
    return side_by_side(*groups, pl.Series(count_name, counts))


def _with_nulls_on_top(levels: Levels) -> list[Bits]:
    nulls = levels.form.without(levels.form.full, levels.support)
    return [*levels.slices, nulls] if levels.form.any(nulls) else list(levels.slices)


def _values(column: Column, levels: Ints) -> pl.Series:
    known = levels <= column.measured.levels.top
    values = decode(column.measured, column.kind, levels[known])
    return spread(values, known).alias(column.name)
