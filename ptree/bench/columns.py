"""Ways to answer questions about a column: bit slices, a bitmap for each value, and scans."""

from abc import abstractmethod
from collections.abc import Callable
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import polars as pl
from pyroaring import FrozenBitMap

from ptree.arrays import Bools, Ints
from ptree.bench.contest import Contestant, Job, checksum
from ptree.bench.workloads import Values
from ptree.bitmaps.portable import roaring_of_numbers
from ptree.bitmaps.tree import PTree
from ptree.columns.column import Column

_QUESTIONS = ("count x == c", "count x > c", "count between", "sum between", "sum", "max")
_SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)  # where in the data the constants of the questions lie
_BITMAP_BYTES = 400  # what an empty roaring bitmap costs in Python


class ColumnContestant(Contestant[Values]):
    def expected_bytes(self) -> float:
        return self.workload.values.nbytes

    @abstractmethod
    def build(self, values: Ints) -> Any: ...

    @abstractmethod
    def nbytes(self, held: Any) -> int: ...

    @abstractmethod
    def questions(self, held: Any) -> list[Callable[[int, int], Any]]:
        """`_QUESTIONS`, as functions of c and of a higher constant."""

    @abstractmethod
    def mask(self, held: Any, low: int) -> Any:
        """The rows where x > low, in the contestant's own form."""

    @abstractmethod
    def numbers(self, mask: Any) -> Ints: ...

    def prepare(self, memory: float) -> tuple[float, dict[str, Job | None]]:
        values = self.workload.values
        sample = values[:: max(len(values) // 10_000, 1)]
        ends = list(pairwise(np.quantile(sample, _SHARES, method="lower").tolist()))
        held = self.build(values)
        jobs: dict[str, Job | None] = {
            "build": Job(self.build, [(values,)], lambda new: int(self.questions(new)[3](*ends[0])))
        }
        jobs |= {
            name: Job(ask, ends) for name, ask in zip(_QUESTIONS, self.questions(held), strict=True)
        }
        jobs["mask x > c"] = Job(
            self.mask, [(held, low) for low, _ in ends], lambda mask: checksum(self.numbers(mask))
        )
        return self.nbytes(held) / len(values), jobs


class NumpyScan(ColumnContestant):
    name = "numpy"

    def build(self, values: Ints) -> Ints:
        return values.copy()

    def nbytes(self, held: Ints) -> int:
        return held.nbytes

    def mask(self, held: Ints, low: int) -> Bools:
        return held > low

    def numbers(self, mask: Bools) -> Ints:
        return np.flatnonzero(mask)

    def questions(self, held: Ints) -> list[Callable[[int, int], Any]]:
        return [
            lambda low, _: np.count_nonzero(held == low),
            lambda low, _: np.count_nonzero(held > low),
            lambda low, high: np.count_nonzero((held >= low) & (held <= high)),
            lambda low, high: (held * ((held >= low) & (held <= high))).sum(),
            lambda *_: held.sum(),
            lambda *_: held.max(),
        ]


class PolarsScan(ColumnContestant):
    name = "polars"
    engine: Literal["in-memory", "streaming"] = "in-memory"

    def build(self, values: Ints) -> pl.DataFrame:
        return pl.DataFrame({"x": values.copy()})

    def nbytes(self, held: pl.DataFrame) -> int:
        return int(held.estimated_size())

    def mask(self, held: pl.DataFrame, low: int) -> pl.DataFrame:
        return held.lazy().select(pl.col("x") > low).collect(engine=self.engine)

    def numbers(self, mask: pl.DataFrame) -> Ints:
        return mask["x"].arg_true().to_numpy()

    def questions(self, held: pl.DataFrame) -> list[Callable[[int, int], Any]]:
        def ask(expression: pl.Expr) -> Any:
            return held.lazy().select(expression).collect(engine=self.engine).item()

        def total(values: pl.Expr) -> Any:
            # polars widens the sums of narrower types, but lets this one wrap.
            return ask((values.cast(pl.Int64) if held.dtypes == [pl.Int32] else values).sum())

        x = pl.col("x")
        return [
            lambda low, _: ask((x == low).sum()),
            lambda low, _: ask((x > low).sum()),
            lambda low, high: ask(x.is_between(low, high).sum()),
            lambda low, high: total(x.filter(x.is_between(low, high))),
            lambda *_: total(x),
            lambda *_: ask(x.max()),
        ]


class StreamingScan(PolarsScan):
    name = "polars streaming"
    engine = "streaming"


class EqualityEncoded(ColumnContestant):
    """A roaring bitmap for each distinct value. Each knows its own count, and they are disjoint."""

    name = "equality bitmaps"

    def expected_bytes(self) -> float:
        values = self.workload.values
        return 20 * len(values) + _BITMAP_BYTES * min(len(values), int(values.max()))

    def build(self, values: Ints) -> dict[int, FrozenBitMap]:
        rows = np.argsort(values, kind="stable").astype(np.uint32)
        ordered = values[rows]
        cuts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
        distinct = ordered[np.append(0, cuts)].tolist()
        return dict(zip(distinct, map(roaring_of_numbers, np.split(rows, cuts)), strict=True))

    def nbytes(self, held: dict[int, FrozenBitMap]) -> int:
        return sum(len(bitmap.serialize()) for bitmap in held.values())

    def mask(self, held: dict[int, FrozenBitMap], low: int) -> FrozenBitMap:
        return FrozenBitMap.union(FrozenBitMap(), *(rows for x, rows in held.items() if x > low))

    def numbers(self, mask: FrozenBitMap) -> Ints:
        return np.frombuffer(mask.to_array(), np.uint32)

    def questions(self, held: dict[int, FrozenBitMap]) -> list[Callable[[int, int], Any]]:
        return [
            lambda low, _: len(held[low]),
            lambda low, _: sum(len(rows) for x, rows in held.items() if x > low),
            lambda low, high: sum(len(rows) for x, rows in held.items() if low <= x <= high),
            lambda low, high: sum(x * len(rows) for x, rows in held.items() if low <= x <= high),
            lambda *_: sum(x * len(rows) for x, rows in held.items()),
            lambda *_: next(reversed(held)),
        ]


class FusedSlices(ColumnContestant):
    name = "sliced bitarray"
    backend = "bitarray"

    def build(self, values: Ints) -> Column:
        return Column(values, self.backend)

    def nbytes(self, held: Column) -> int:
        return held.nbytes

    def mask(self, held: Column, low: int) -> PTree:
        return (held > low).stored()

    def numbers(self, mask: PTree) -> Ints:
        return mask.numbers()

    def questions(self, held: Column) -> list[Callable[[int, int], Any]]:
        return [
            lambda low, _: (held == low).count(),
            lambda low, _: (held > low).count(),
            lambda low, high: held.between(low, high).count(),
            lambda low, high: held.sum(held.between(low, high)),
            lambda *_: held.sum(),
            lambda *_: held.max(),
        ]


class RoaringSlices(FusedSlices):
    name = "sliced roaring"
    backend = "roaring"
