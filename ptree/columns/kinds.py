"""What a column's exact numbers mean: numbers, times or labels."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from ptree.arrays import Ints
from ptree.columns.grid import Exact, Grid, simplest
from ptree.errors import InputError
from ptree.store.dates import SECONDS_A_DAY
from ptree.store.ids import Ids, as_ids

MOST_PLACES = 18

_BEYOND = 1 << 200  # stands for infinity
_HALF = Fraction(1, 2)
_TICKS_A_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Kind(ABC):
    """A value leaves a column as a whole number of *ticks*, which must fit in 64 bits."""

    @property
    @abstractmethod
    def noun(self) -> str: ...

    @abstractmethod
    def position(self, constant: Any) -> Exact:
        """Where a constant lies among the values."""

    @abstractmethod
    def ticks(self, grid: Grid) -> Exact:
        """How many ticks make 1."""

    @abstractmethod
    def series(self, ticks: Ints, grid: Grid) -> pl.Series: ...

    def positions(self, constants: list[Any]) -> list[Exact]:
        """Where the values lie that would equal these constants."""
        return [self.position(constant) for constant in constants]

    def value(self, position: Exact, grid: Grid) -> Any:
        ticks = math.floor(position * self.ticks(grid))
        if not -(1 << 63) <= ticks < 1 << 63:
            raise InputError(f"overflow: the result is beyond the range of {self.noun}")
        return self.series(np.array([ticks]), grid).item()

    def _mismatch(self, constant: Any) -> InputError:
        hint = "; the rows that have a value are its support" if constant is None else ""
        return InputError(f"a column of {self.noun} cannot be used with {constant!r}{hint}")


@dataclass(frozen=True)
class Numbers(Kind):
    """Fixed-point numbers, which come out as `form`. A `Decimal` has `places` decimals."""

    form: type = int
    places: int = 0

    @classmethod
    def of(cls, constant: Any) -> "Numbers":
        if isinstance(constant, int | np.integer | np.bool_):
            return cls()
        if isinstance(constant, Decimal) and constant.is_finite():
            return cls(Decimal, max(-int(constant.as_tuple().exponent), 0))
        return cls(float)

    @property
    def noun(self) -> str:
        return {bool: "booleans", int: "integers"}.get(self.form, "decimals")

    def added_to(self, other: "Numbers") -> "Numbers":
        return self._with(other, max(self.places, other.places))

    def times(self, other: "Numbers") -> "Numbers":
        return self._with(other, self.places + other.places)

    def _with(self, other: "Numbers", places: int) -> "Numbers":
        forms = (self.form, other.form)
        if float in forms:
            return Numbers(float)
        return Numbers(Decimal, places) if Decimal in forms else Numbers()

    def position(self, constant: Any) -> Exact:
        if isinstance(constant, int | np.integer | np.bool_):
            return int(constant)
        if isinstance(constant, Fraction):
            return constant
        if not isinstance(constant, float | np.floating | Decimal) or constant != constant:
            raise self._mismatch(constant)
        if abs(float(constant)) > _BEYOND:
            return _BEYOND if constant > 0 else -_BEYOND
        # 0.1 means a tenth, and not the binary fraction nearest to it.
        return int(constant) if constant == int(constant) else Fraction(str(constant))

    def ticks(self, grid: Grid) -> Exact:
        return grid.denominator if self.form is float else int(10**self.places)

    def series(self, ticks: Ints, grid: Grid) -> pl.Series:
        if self.form is float:
            return pl.Series(ticks / float(grid.denominator))
        if self.form is Decimal:
            whole = pl.Series(ticks).cast(pl.Decimal(38, self.places))
            return whole * Decimal(1).scaleb(-self.places)
        return pl.Series(ticks != 0 if self.form is bool else ticks)

    def value(self, position: Exact, grid: Grid) -> Any:
        if self.form is Decimal:
            return Decimal(f"{int(position * 10**self.places)}e-{self.places}")
        return self.form(position)


@dataclass(frozen=True)
class Times(Kind):
    """Dates and moments in seconds since 1970, or durations in seconds."""

    dtype: Any

    @property
    def noun(self) -> str:
        return "durations" if self.is_duration else "dates"

    @property
    def is_duration(self) -> bool:
        return isinstance(self.dtype, pl.Duration)

    def position(self, constant: Any) -> Exact:
        if isinstance(constant, np.datetime64 | np.timedelta64) and not np.isnat(constant):
            is_alike = isinstance(constant, np.timedelta64) == self.is_duration
            if is_alike and np.datetime_data(constant.dtype)[0] == "ns":
                return Fraction(int(constant.astype(np.int64)), 10**9)
            constant = constant.item()
        span = constant if self.is_duration else self._moment(constant) - _EPOCH
        if not isinstance(span, timedelta):
            raise self._mismatch(constant)
        return simplest(Fraction(span // timedelta(microseconds=1), 10**6))

    def ticks(self, grid: Grid) -> Exact:
        if self.dtype == pl.Date:
            return Fraction(1, SECONDS_A_DAY)
        return _TICKS_A_SECOND[self.dtype.time_unit]

    def series(self, ticks: Ints, grid: Grid) -> pl.Series:
        return pl.Series(ticks).cast(self.dtype)

    def _moment(self, constant: Any) -> datetime:
        if isinstance(constant, str):
            try:
                constant = datetime.fromisoformat(constant)
            except ValueError as error:
                raise InputError(f"{constant!r} is not a date such as '2005-12-31'") from error
        if not isinstance(constant, date):
            raise self._mismatch(constant)
        moment = constant if isinstance(constant, datetime) else datetime.combine(constant, time())
        zone = getattr(self.dtype, "time_zone", None)
        return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone) if zone else UTC)


@dataclass(frozen=True)
class Labels(Kind):
    """Categories by their positions in `labels`: the ID order, unless an order was declared."""

    labels: Ids
    is_declared: bool = False

    @property
    def noun(self) -> str:
        return "categories"

    def position(self, constant: Any) -> Exact:
        [found] = self.positions([constant])
        if found >= 0:
            return found
        if self.is_declared:
            raise InputError(f"{constant!r} has no place in the declared order of the categories")
        if not self.labels or self.labels.integers is None:
            return int((self.labels.text < as_ids(constant).item()).sum()) - _HALF
        try:
            return bisect_left(self.labels.integers.tolist(), Decimal(str(constant))) - _HALF
        except InvalidOperation as error:
            raise InputError(f"these categories are numbers, and {constant!r} is not") from error

    def positions(self, constants: list[Any]) -> list[Exact]:
        for constant in constants:
            if not isinstance(constant, str | int | float | np.number):
                raise self._mismatch(constant)
        return list(self.labels.numbers(constants).tolist())

    def ticks(self, grid: Grid) -> Exact:
        return 1

    def series(self, ticks: Ints, grid: Grid) -> pl.Series:
        text = self.labels[ticks]
        return text.cast(pl.Enum(self.labels.text)) if self.is_declared else text
