"""The bit-sliced column."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import polars as pl

from ptree.arrays import Array
from ptree.bitmaps.backends import Bits, backend_for
from ptree.bitmaps.tree import PTree
from ptree.bitmaps.universe import Universe
from ptree.columns import arithmetic
from ptree.columns.encoding import as_series, decode, decode_rows, encode
from ptree.columns.grid import CoMoments, Exact, Grid, Measured, added, multiplied, scaled, sums
from ptree.columns.kinds import Kind, Numbers, Times
from ptree.columns.levels import Levels
from ptree.columns.preview import Previewed, side_by_side
from ptree.errors import InputError

Mask = PTree | None


class Column(Previewed):
    """Integers, fixed decimals, dates or categories, as one P-tree for each bit. It never changes.

    A comparison gives a P-tree, and never one with a null in it. An aggregate skips nulls, takes
    a P-tree as its mask, and is `None` where it is undefined. Floats need a fixed number of
    decimals, which is found unless `decimals` rounds them. NaN is null.
    """

    __array_ufunc__ = None  # so that `numpy_scalar < column` comes here

    measured: Measured
    kind: Kind
    universe: Universe
    name: str

    def __init__(
        self, values: Any, backend: str = "bitarray", *, decimals: int | None = None, name: str = ""
    ) -> None:
        series = as_series(values)
        self.measured, self.kind = encode(series, backend_for(backend, len(series)), decimals)
        self.universe, self.name = Universe(len(series)), name or series.name or "value"

    @classmethod
    def wrap(cls, measured: Measured, kind: Kind, universe: Universe, name: str) -> "Column":
        """A column around slices that exist already."""
        column = cls.__new__(cls)
        column.measured, column.kind, column.universe, column.name = measured, kind, universe, name
        return column

    @property
    def support(self) -> PTree:
        """The rows that are not null."""
        return self._tree(self._levels.support)

    @property
    def slices(self) -> list[PTree]:
        """The basic P-trees, from the low bit up, of the levels on `grid`."""
        return [self._tree(bits) for bits in self._levels.slices]

    @property
    def grid(self) -> Grid:
        return self.measured.grid

    @property
    def backend(self) -> str:
        return self._levels.form.name

    @property
    def nbytes(self) -> int:
        """The memory of the support and the slices."""
        form, support, slices = self._levels
        return sum(map(form.nbytes, [support, *slices]))

    def on(self, backend: str) -> "Column":
        """The same column on another back end."""
        levels = self._levels.on(backend_for(backend, len(self)))
        return self.wrap(Measured(levels, self.grid), self.kind, self.universe, self.name)

    def to_series(self, mask: Mask = None) -> pl.Series:
        rows = self._levels.form.full if mask is None else self.bits_of(mask)
        return decode_rows(self.measured, self.kind, rows).alias(self.name)

    def to_numpy(self, mask: Mask = None) -> Array:
        """As polars converts: integers with a null among them become floats with NaN."""
        return self.to_series(mask).to_numpy()

    def to_frame(self, mask: Mask = None) -> pl.DataFrame:
        """The rows that have a value, beside their IDs or numbers."""
        rows = self._tree(self._within(mask)).stored()
        return side_by_side(self.universe.names(rows.numbers()), self.to_series(rows))

    def __len__(self) -> int:
        return self.universe.size

    def __bool__(self) -> bool:
        raise TypeError("a column is neither true nor false: compare it, to get a P-tree")

    def __ge__(self, other: Any) -> PTree:
        return self._ordered(other, above=True, strictly=False)

    def __gt__(self, other: Any) -> PTree:
        return self._ordered(other, above=True, strictly=True)

    def __le__(self, other: Any) -> PTree:
        return self._ordered(other, above=False, strictly=False)

    def __lt__(self, other: Any) -> PTree:
        return self._ordered(other, above=False, strictly=True)

    def __eq__(self, other: Any) -> PTree:  # type: ignore[override]
        return self._gap_to(other).isin([0]) if isinstance(other, Column) else self.isin([other])

    def __ne__(self, other: Any) -> PTree:  # type: ignore[override]
        if isinstance(other, Column):
            return self._gap_to(other) != 0
        return self.support - (self == other)

    def between(self, low: Any, high: Any) -> PTree:
        """Both ends are included."""
        return (self >= low) & (self <= high)

    def isin(self, values: Iterable[Any]) -> PTree:
        if isinstance(values, str):
            raise InputError(f"isin takes a list of values, such as [{values!r}]")
        places = map(self.grid.locate, self.kind.positions(list(values)))
        return self._tree(self._levels.among(sorted({level for level, hit in places if hit})))

    def __add__(self, other: Any) -> "Column":
        return self._plus(other, 1)

    __radd__ = __add__

    def __sub__(self, other: Any) -> "Column":
        return self._plus(other, -1)

    def __rsub__(self, other: Any) -> "Column":
        kind = arithmetic.constant_kind(other, self.kind)
        result = scaled(self.measured, -1, kind.position(other))
        return self._result(result, arithmetic.sum_kind(kind, self.kind, -1, result.grid))

    def __neg__(self) -> "Column":
        return self * -1

    def __mul__(self, other: Any) -> "Column":
        if isinstance(other, Column):
            kind = arithmetic.product_kind(self.kind, other.kind)
            return self._result(multiplied(self.measured, self.aligned(other)), kind, other)
        kind = arithmetic.product_kind(self.kind, arithmetic.constant_kind(other, self.kind))
        return self._result(scaled(self.measured, kind.position(other), 0), kind)

    __rmul__ = __mul__

    def count(self, mask: Mask = None) -> int:
        """The number of rows that are not null."""
        return self._levels.form.count(self._within(mask))

    def sum(self, mask: Mask = None) -> Any:
        """Exact, however large."""
        is_duration = isinstance(self.kind, Times) and self.kind.is_duration
        kind = self.kind if is_duration else self._numbers("a sum").added_to(Numbers())
        _, [total], _ = sums(self._within(mask), [self.measured])
        return kind.value(total, self.grid)

    def mean(self, mask: Mask = None) -> Any:
        is_time = isinstance(self.kind, Times)
        kind = self.kind if is_time else self._numbers("a mean").added_to(Numbers(float))
        n, [total], _ = sums(self._within(mask), [self.measured])
        return kind.value(Fraction(total, n), self.grid) if n else None

    def variance(self, mask: Mask = None, *, ddof: int = 0) -> float | None:
        """(n·Σx² − (Σx)²) / (n·(n − ddof)), rounded only at the end."""
        self._numbers("a variance")
        n, [total], [squares] = sums(self._within(mask), [self.measured], [(0, 0)])
        return float((n * squares - total**2) / (n * (n - ddof))) if n > max(ddof, 0) else None

    def min(self, mask: Mask = None) -> Any:
        return self._value(self._levels.extreme(self._within(mask), highest=False))

    def max(self, mask: Mask = None) -> Any:
        return self._value(self._levels.extreme(self._within(mask), highest=True))

    def quantile(self, share: float, mask: Mask = None) -> Any:
        """Between two numbers it interpolates, as numpy does. Other kinds take the lower value."""
        if not 0 <= share <= 1:
            raise InputError(f"a quantile is from 0 to 1, not {share}")
        levels, rows = self._levels, self._tree(self._within(mask)).stored()
        if not (count := rows.count()):
            return None
        rank, beyond = divmod(Numbers().position(share) * (count - 1), 1)
        level, ties = levels.ranked(rows.bits, count, rank)
        if not isinstance(self.kind, Numbers):
            return self._value(level)
        following = level
        if beyond and not ties:
            following = levels.extreme(rows.bits & levels.at_least(level + 1), highest=False) or 0
        return float(self.grid.value(level + beyond * (following - level)))

    def median(self, mask: Mask = None) -> Any:
        return self.quantile(0.5, mask)

    def top(self, k: int, mask: Mask = None, *, largest: bool = True) -> pl.DataFrame:
        """The k rows with the largest or smallest values, in that order. Earlier rows win ties."""
        if k < 0:
            raise InputError(f"k must be at least 0, not {k}")
        numbers, levels = self._levels.leaders(self._within(mask), k, largest)
        values = decode(self.measured, self.kind, levels).alias(self.name)
        return side_by_side(self.universe.names(numbers), values)

    def value_counts(self, mask: Mask = None) -> pl.DataFrame:
        """Each distinct value, ascending, with its count."""
        levels, counts = self._levels.histogram(self._within(mask))
        values = decode(self.measured, self.kind, levels).alias(self.name)
        return side_by_side(values, pl.Series("count", counts))

    def dot(self, other: "Column", mask: Mask = None) -> Any:
        """Σxy over the rows where both have a value."""
        kind = arithmetic.product_kind(self.kind, other.kind)
        _, _, [total] = self._joint_sums(other, mask, [(0, 1)])
        return kind.value(total, self.grid)

    def co_moments(self, other: "Column", mask: Mask = None) -> CoMoments:
        n, plain, crossed = self._joint_sums(other, mask, [(0, 0), (1, 1), (0, 1)])
        return CoMoments(n, *plain, *crossed)

    def correlation(self, other: "Column", mask: Mask = None) -> float | None:
        """Pearson's, over the rows where both have a value."""
        n, x, y, xx, yy, xy = self.co_moments(other, mask)
        covariance, spreads = n * xy - x * y, (n * xx - x * x) * (n * yy - y * y)
        return math.copysign(math.sqrt(covariance**2 / spreads), covariance) if spreads else None

    def bits_of(self, mask: PTree) -> Bits:
        """A mask's bitmap on this column's back end."""
        if not isinstance(mask, PTree):
            raise InputError(f"a mask is a P-tree, such as `x > 3`, not {type(mask).__name__}")
        self.universe.shared_with(mask.universe)
        return self._levels.form.adopt(mask.bits, mask.form)

    def aligned(self, other: "Column") -> Measured:
        """Another column's slices on this one's back end."""
        self.universe.shared_with(other.universe)
        return Measured(other._levels.on(self._levels.form), other.grid)

    @property
    def _levels(self) -> Levels:
        return self.measured.levels

    def _tree(self, bits: Bits) -> PTree:
        return PTree.wrap(bits, self._levels.form, self.universe)

    def _value(self, level: int | None) -> Any:
        return None if level is None else self.kind.value(self.grid.value(level), self.grid)

    def _numbers(self, wanted: str) -> Numbers:
        if not isinstance(self.kind, Numbers):
            raise InputError(f"{wanted} needs numbers, and {self.name!r} holds {self.kind.noun}")
        return self.kind

    def _within(self, mask: Mask) -> Bits:
        return self._levels.support if mask is None else self._levels.support & self.bits_of(mask)

    def _joint_sums(
        self, other: "Column", mask: Mask, products: list[tuple[int, int]]
    ) -> tuple[int, list[Exact], list[Exact]]:
        for column in (self, other):
            column._numbers("a sum of products")
        beside = self.aligned(other)
        return sums(self._within(mask) & beside.levels.support, [self.measured, beside], products)

    def _gap_to(self, other: "Column") -> "Column":
        """The difference, only ever compared with 0, so that it needs no memory and no limit."""
        x, y = arithmetic.comparable(self.measured, self.kind, self.aligned(other), other.kind)
        return self.wrap(added(x, y, -1), Numbers(), self.universe.shared_with(other.universe), "")

    def _ordered(self, other: Any, above: bool, strictly: bool) -> PTree:
        if isinstance(other, Column):
            return self._gap_to(other)._ordered(0, above, strictly)
        levels, (level, is_hit) = self._levels, self.grid.locate(self.kind.position(other))
        upper = levels.at_least(level if is_hit and above != strictly else level + 1)
        return self._tree(upper if above else levels.form.without(levels.support, upper))

    def _plus(self, other: Any, sign: int) -> "Column":
        if isinstance(other, Column):
            kind, result = other.kind, added(self.measured, self.aligned(other), sign)
        else:
            kind = arithmetic.constant_kind(other, self.kind)
            result = scaled(self.measured, 1, sign * kind.position(other))
        return self._result(result, arithmetic.sum_kind(self.kind, kind, sign, result.grid), other)

    def _result(self, result: Measured, kind: Kind, other: Any = None) -> "Column":
        universe = self.universe.shared_with(getattr(other, "universe", self.universe))
        return self.wrap(arithmetic.checked(result, kind), kind, universe, "value")

    def _heading(self) -> str:
        slices = f"{len(self._levels.slices)}-bit, on {self.backend}"
        return (
            f"Column {self.name!r}: {self.count():,} {self.kind.noun} in {self.universe}, {slices}"
        )

    def _preview(self, rows: int) -> pl.DataFrame:
        if self.universe.ids is None:
            return self.to_series(PTree(range(min(rows, len(self))), len(self))).to_frame()
        return self.to_frame(self.support.first(rows))
