"""Bit-sliced columns beside numpy and polars."""

import timeit
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness import Row, command, synthetic
from ptree import Column, Table
from ptree.arrays import Ints
from ptree.bitmaps.fused import lanes_at
from ptree.runtime.jit import kernel
from ptree.runtime.threads import chunks, parallel, thread_count
from ptree.runtime.words import LANES, filled, lane_sum, load, prefetch

ROWS = 50_000_000

Work = Callable[[], Any]

A, B, C = map(pl.col, "abc")


def _data(rows: int) -> tuple[dict[str, Any], pl.DataFrame, Table]:
    """Three columns of 12-bit values, and one each of 16 and of 5 values, all as 16-bit arrays."""
    random, tops = np.random.default_rng(0), {"a": 4096, "b": 4096, "c": 4096, "g": 16, "h": 5}
    arrays = {name: random.integers(0, top, rows, np.int16) for name, top in tops.items()}
    return arrays, pl.DataFrame(arrays), Table(arrays)


def _milliseconds(work: Work, seconds: float) -> float:
    """The median over about `seconds` of calls, after one that warms up."""
    once = timeit.timeit(work, number=1)
    calls = int(np.clip(seconds / once, 1, 2000))
    return 1e3 * median(timeit.repeat(work, number=1, repeat=calls))


def _in_turns(*sides: list[Work]) -> list[float]:
    """Each side's quickest way. They take turns, because memory's speed drifts on a shared host."""
    times: dict[Work, list[float]] = {work: [] for side in sides for work in side}
    for _ in range(7):
        for work, taken in times.items():
            taken.append(_milliseconds(work, 0.03))
    return [min(median(times[work]) for work in side) for side in sides]


def _polars(frame: pl.DataFrame, *queries: Callable[[pl.LazyFrame], pl.LazyFrame]) -> list[Work]:
    """Each way of writing a query, on each engine."""
    return [
        lambda query=query, engine=engine: query(frame.lazy()).collect(engine=engine)
        for query in queries
        for engine in ("in-memory", "streaming")
    ]


@kernel
def _touch(addresses: Ints, first: int, last: int, stretch: int) -> int:
    """Load every word, `stretch` lanes of one slice after another, and keep only their XOR."""
    seen = filled(0)
    for start in range(first, last, stretch):
        for address in addresses:
            lanes = lanes_at(address, last)
            for i in range(start, min(start + stretch, last), LANES):
                prefetch(lanes, i + 256)
                seen ^= load(lanes, i)
    return lane_sum(seen)


def _readings(columns: list[Column]) -> list[Work]:
    """Merely reading the columns' slices on all threads, in each of several orders."""
    slices = [tree.form.lanes(tree.bits) for column in columns for tree in column.slices]
    addresses, length = np.array([lanes.ctypes.data for lanes in slices]), len(slices[0])
    runs = chunks(length, -(-length // thread_count() // LANES) * LANES)
    return [
        lambda stretch=stretch: parallel(
            lambda run: _touch(addresses, run.start, run.stop, stretch), runs
        )
        for stretch in (512, 4096, length)
    ]


def targets() -> Iterator[Row]:
    """The constants make every comparison use all 12 slices."""
    arrays, frame, table = _data(ROWS)
    a, b, c = (arrays[name] for name in "abc")
    x, y, z = (table[name] for name in "abc")
    three = (A > 1000) & (B < 3001) & (C >= 777)

    def chosen(a: Any, b: Any, c: Any) -> Any:
        return (a > 1000) & (b < 3001) & (c >= 777)

    def counts(mask: pl.Expr) -> list[Work]:
        return _polars(
            frame, lambda f: f.select(mask.sum()), lambda f: f.filter(mask).select(pl.len())
        )

    sums = _polars(
        frame,
        lambda f: f.filter(three).select(A.sum()),
        lambda f: f.select(A.filter(three).sum()),
        lambda f: f.select((A * three).sum()),
    )
    jobs = {
        "count of x > c": (
            lambda: (x > 2000).count(),
            lambda: np.count_nonzero(a > 2000),
            counts(A > 2000),
            [x],
            2.5,
        ),
        "count of a filter on three": (
            lambda: chosen(x, y, z).count(),
            lambda: np.count_nonzero(chosen(a, b, c)),
            counts(three),
            [x, y, z],
            2.5,
        ),
        "sum under that filter": (
            lambda: x.sum(chosen(x, y, z)),
            lambda: (a * chosen(a, b, c)).sum(),
            sums,
            [x, y, z],
            3.0,
        ),
    }
    for name, (ours, numpy, polars, used, target) in jobs.items():
        assert ours() == numpy() == polars[0]().item()
        own, numpy_ms, polars_ms, reading = _in_turns([ours], [numpy], polars, _readings(used))
        yield {
            "work": name,
            "ptree ms": own,
            "numpy ms": numpy_ms,
            "polars ms": polars_ms,
            "times as fast": min(numpy_ms, polars_ms) / own,
            "at least": target,
            "reading ms": reading,
            "over reading": f"{own / reading - 1:+.0%}",
            "at most": "+25%",
        }


def memory() -> Iterator[Row]:
    values = np.random.default_rng(0).integers(0, 4096, ROWS, np.int16)
    for backend in ("bitarray", "roaring"):
        used = Column(values, backend).nbytes
        saved = f"{1 - used / values.nbytes:.1%}"
        yield {"back end": backend, "MB": used / 1e6, "less than 16-bit": saved, "at least": "20%"}


def _operations(rows: int) -> dict[str, tuple[Work, Work, list[Work]]]:
    arrays, frame, table = _data(rows)
    a, b, g, h = (arrays[name] for name in "abgh")
    x, y = table["a"], table["b"]
    few, many = [3, 77, 1000, 2047, 4000], list(range(0, 4096, 7))

    def scan(expression: pl.Expr) -> list[Work]:
        return _polars(frame, lambda f: f.select(expression))

    def groups(*names: str) -> list[Work]:
        return _polars(frame, lambda f: f.group_by(*names).len())

    def counted(ours: Work, numpy: Work, mask: pl.Expr) -> tuple[Work, Work, list[Work]]:
        return lambda: ours().count(), lambda: np.count_nonzero(numpy()), scan(mask.sum())

    wide = A.cast(pl.Int32) * B
    return {
        "x > c": counted(lambda: x > 2000, lambda: a > 2000, A > 2000),
        "x == c": counted(lambda: x == 77, lambda: a == 77, A == 77),
        "x > y": counted(lambda: x > y, lambda: a > b, A > B),
        "between": counted(
            lambda: x.between(99, 900), lambda: (a >= 99) & (a <= 900), A.is_between(99, 900)
        ),
        "isin, 5 values": counted(lambda: x.isin(few), lambda: np.isin(a, few), A.is_in(few)),
        "isin, 586 values": counted(lambda: x.isin(many), lambda: np.isin(a, many), A.is_in(many)),
        "tuple": counted(
            lambda: table.where(g=3, h=1),
            lambda: (g == 3) & (h == 1),
            (pl.col("g") == 3) & (pl.col("h") == 1),
        ),
        "rows of x > c": (
            lambda: (x > 4000).numbers(),
            lambda: np.flatnonzero(a > 4000),
            scan((A > 4000).arg_true()),
        ),
        "sum": (x.sum, a.sum, scan(A.sum())),
        "mean": (x.mean, a.mean, scan(A.mean())),
        "variance": (x.variance, a.var, scan(A.var())),
        "min": (x.min, a.min, scan(A.min())),
        "max": (x.max, a.max, scan(A.max())),
        "max under a mask": (
            lambda: x.max(y < 1001),
            lambda: (a * (b < 1001)).max(),
            scan(A.filter(B < 1001).max()),
        ),
        "median": (x.median, lambda: np.median(a), scan(A.median())),
        "top 10": (lambda: x.top(10), lambda: np.argpartition(a, -10)[-10:], scan(A.top_k(10))),
        "value counts, 16": (table["g"].value_counts, lambda: np.bincount(g), groups("g")),
        "value counts, 4,096": (x.value_counts, lambda: np.bincount(a), groups("a")),
        "grouped counts, 80": (
            lambda: table.group_counts(["g", "h"]),
            lambda: np.bincount(g * 5 + h),
            groups("g", "h"),
        ),
        "x + y": (lambda: x + y, lambda: a + b, scan(A + B)),
        "x - y": (lambda: x - y, lambda: a - b, scan(A - B)),
        "x * y": (lambda: x * y, lambda: np.multiply(a, b, dtype=np.int32), scan(wide)),
        "dot": (
            lambda: x.dot(y),
            lambda: np.einsum("i,i", a, b, dtype=np.int64),
            scan(wide.cast(pl.Int64).sum()),
        ),
        "correlation": (lambda: x.correlation(y), lambda: np.corrcoef(a, b), scan(pl.corr(A, B))),
        "values under a mask": (
            lambda: x.to_series(y < 401),
            lambda: a[b < 401],
            scan(A.filter(B < 401)),
        ),
        "all values, as int64": (x.to_series, lambda: a.astype(np.int64), scan(A.cast(pl.Int64))),
        "build, beside a copy": (lambda: Column(a), a.copy, scan(A + 1)),
    }


def _every_operation(rows: int, seconds: float) -> Iterator[Row]:
    for name, (ours, numpy, polars) in _operations(rows).items():
        ours()  # the first call may compile
        own, numpy_ms = _milliseconds(ours, seconds), _milliseconds(numpy, seconds)
        polars_ms = min(_milliseconds(work, seconds) for work in polars)
        times = {"ptree ms": own, "numpy ms": numpy_ms, "polars ms": polars_ms}
        yield {"work": name, **times, "times as fast": min(numpy_ms, polars_ms) / own}


def queries() -> Iterator[Row]:
    """Whole processes, on a store of 10M ratings."""
    store, _ = synthetic(10_000_000)
    for text in ('(item("50") >= 4) & ~item("181").support', "mean(rating, date > '2005-01-01')"):
        usage = min(command("query", store, text) for _ in range(3))
        yield {"query": text, "seconds": usage.seconds, "GB": usage.gigabytes}


PARTS = {
    "targets": targets,
    "memory": memory,
    "large": lambda: _every_operation(ROWS, 0.06),
    "small": lambda: _every_operation(10_000, 0.02),
    "queries": queries,
}
