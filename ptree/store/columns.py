"""A store's ratings as bit-sliced columns."""

from fractions import Fraction
from functools import partial

import numpy as np
import polars as pl

from ptree.arrays import Ints
from ptree.bitmaps.backends import backend_for
from ptree.bitmaps.universe import Universe
from ptree.columns.column import Column
from ptree.columns.encoding import encode_ticks
from ptree.columns.grid import Grid, Measured, simplest
from ptree.columns.kinds import Kind, Labels, Numbers, Times
from ptree.columns.levels import Levels
from ptree.columns.table import Table
from ptree.errors import InputError
from ptree.store.dates import NO_DATE, SECONDS_A_DAY
from ptree.store.rows import Axis
from ptree.store.store import Store

_SLACK = Fraction(1, 500_000)  # a rating may lie this share of a step off its store's grid


def rating_column(store: Store, axis: Axis, number: int) -> Column:
    """One user's or item's ratings over the other axis, on the bitmaps that the store holds."""
    slices, ids = store.sheet.slices(axis), store.ids(axis.other)
    own = slices.of_members(slice(number, number + 1))
    support, *bits = (own.bitmap(0, tree) for tree in range(own.trees))
    levels = Levels(backend_for("roaring", len(ids)), support, bits)
    universe = Universe(len(ids), axis.other.noun, ids)
    return Column.wrap(Measured(levels, _grid(store)), Numbers(float), universe, "rating")


def rating_table(store: Store) -> Table:
    """A row for each rating, by user and then by item. A column is sliced when first used."""
    form, universe = backend_for("bitarray", len(store)), Universe(len(store), "rating")

    def column(name: str, measured: Measured, kind: Kind) -> Column:
        return Column.wrap(measured, kind, universe, name)

    def members(axis: Axis) -> Column:
        numbers: Ints
        if axis == Axis.USER:
            numbers = np.repeat(np.arange(len(store.users), dtype=np.uint32), store.sizes(axis))
        else:
            numbers = store.rows(Axis.USER).numbers
        return column(axis.noun, encode_ticks(numbers, None, form, 1), Labels(store.ids(axis)))

    def ratings() -> Column:
        levels = store.scale.levels(store.values)[store.rows(Axis.USER).codes]
        sliced = Levels.of(form, form.full, levels, store.scale.width)
        return column("rating", Measured(sliced, _grid(store)), Numbers(float))

    def dates() -> Column:
        if store.dates is None:
            raise InputError("these ratings have no dates")
        known = store.dates != NO_DATE
        seconds = store.dates if known.all() else np.where(known, store.dates, store.dates.min())
        measured = encode_ticks(seconds, None if known.all() else known, form, 1)
        are_days = not any(part % SECONDS_A_DAY for part in measured.grid)
        return column("date", measured, Times(pl.Date() if are_days else pl.Datetime("ms")))

    makers = {axis.noun: partial(members, axis) for axis in Axis}
    return Table.lazy(universe, {**makers, "rating": ratings, "date": dates})


def _grid(store: Store) -> Grid:
    if not store.scale.top:
        return Grid(Numbers().position(store.scale.offset), 1)
    low, high = (_fraction(value) for value in store.values[[0, -1]].tolist())
    return Grid(simplest(low), simplest((high - low) / store.scale.top), _SLACK)


def _fraction(rating: float) -> Fraction:
    """The plain fraction that a float stands for, such as a tenth or a third."""
    plain = Fraction(rating).limit_denominator(10**9)
    return plain if float(plain) == rating else Fraction(f"{rating:.12g}")
