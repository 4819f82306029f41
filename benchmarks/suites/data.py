"""Data in and out: reading, generating, building, appending, exporting and splitting."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import ptree
from benchmarks.harness import (
    Row,
    Usage,
    best_time,
    command,
    movielens,
    process,
    scratch_folder,
    synthetic,
)
from ptree.datasets.splits import split
from ptree.datasets.writing import export
from ptree.store.rows import Axis

_FIRST_READ = """
import sys, time
from ptree.readers.ratings import read
started = time.perf_counter()
read(sys.argv[1])
print(time.perf_counter() - started)
"""
_NETFLIX = {
    Axis.USER: (1, 96, 541, 1_390, 17_653, 6.5e10, 0.47),
    Axis.ITEM: (3, 561, 12_304, 97_128, 232_944, 5.6e12, 0.53),
}


def reading() -> Iterator[Row]:
    """MovieLens 1M's training part, from several forms to a store in memory."""
    ((train, _),) = movielens("1M")
    store = ptree.read(train)
    with tempfile.TemporaryDirectory(dir=scratch_folder()) as name:
        folder = Path(name)
        for form in ("times.csv", "times.csv.gz", "table.parquet"):
            export(store, folder / form)
        pairs = store.pairs()
        export(ptree.read("u" + pairs.users, "i" + pairs.items, pairs.ratings), folder / "ids.csv")
        for path in (train, *sorted(folder.iterdir())):
            firsts = [process(sys.executable, "-c", _FIRST_READ, path).stdout for _ in range(3)]
            yield {
                "file": path.name,
                "first call, s": min(map(float, firsts)),
                "later calls, s": best_time(partial(ptree.read, path)),
            }


def building(ratings: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=scratch_folder()) as folder:
        data, store = Path(folder) / "data", Path(folder) / "store"
        at_full_size = ratings >= 10**8
        usage = command("synth", "--ratings", ratings, "-o", data)
        yield _row("synth", usage, "6 GB" * at_full_size)
        yield _row("build", command("build", data, "-o", store), "120 s, 6 GB" * at_full_size)


def changing() -> Iterator[Row]:
    """Whole processes, on a store of 10M ratings."""
    store, _ = synthetic(10**7)
    with tempfile.TemporaryDirectory(dir=scratch_folder()) as name:
        folder = Path(name)
        ((old, new),) = split(ptree.read(store), share=0.01)
        old.save(folder / "old")
        export(new, folder / "new.csv")
        grown = shutil.copy(folder / "old", folder / "grown")
        yield _row(
            "append 1%", command("build", folder / "new.csv", "-o", grown, "--append"), "3 s"
        )
        for form in ("csv", "parquet"):
            yield _row(f"export to {form}", command("export", store, "-o", folder / f"all.{form}"))
            yield _row(f"build from {form}", command("build", folder / f"all.{form}", "-o", grown))
        yield _row("split at random", command("split", store, "-o", folder))
        yield _row("split by last 5", command("split", store, "-o", folder, "--last", 5))


def shape() -> Iterator[Row]:
    """Ratings per user and per item at full size, beside Netflix's."""
    store = ptree.synthesize(100_480_507).store
    names = ("least", "median", "p90", "p99", "most", "sum of squares", "σ of means")
    for axis in Axis:
        rows, sizes = store.rows(axis), store.sizes(axis)
        quantiles = np.quantile(sizes, [0, 0.5, 0.9, 0.99, 1]).astype(int).tolist()
        means = np.add.reduceat(rows.codes, rows.starts[:-1], dtype=np.int32) / sizes
        ours = (*quantiles, (sizes**2).sum(), means.std())
        for source, figures in (("generated", ours), ("Netflix", _NETFLIX[axis])):
            spelt = (*figures[:5], f"{figures[5]:.2g}", f"{figures[6]:.2f}")
            yield {"per": axis.noun, "data": source, **dict(zip(names, spelt, strict=True))}


def _row(job: str, usage: Usage, target: str = "") -> Row:
    return {"job": job, "seconds": usage.seconds, "peak GB": usage.gigabytes, "target": target}


PARTS = {
    "reading": reading,
    "10M": partial(building, 10**7),
    "changing": changing,
    "100M": partial(building, 10**8),
    "shape": shape,
}
