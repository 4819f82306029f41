"""The same job with one thing varied at a time, to find where each engine wins."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ptree.errors import unknown_name
from ptree.files.plots import drawing
from ptree.predict.comparing.race import ENGINES, Job, race
from ptree.predict.models.settings import merged
from ptree.runtime.progress import Listener, listening, task
from ptree.runtime.threads import thread_count
from ptree.store.rows import Axis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Points = Iterator[tuple[float, Job]]

_SHARES = (1 / 64, 1 / 16, 1 / 4, 1)
_PRUNED_PAIRS = 2000  # a prune works pair by pair, at many times the cost


def _with(job: Job, key: str, value: Any) -> Job:
    sides = ("item.", "user.") if job.recipe["model"] == "vote" else ("",)
    return job._replace(recipe=merged(job.recipe, {side + key: value for side in sides}))


def _density(job: Job) -> Points:
    store = job.training
    draws = np.random.default_rng(job.seed).random(len(store), np.float32)
    for share in _SHARES:
        thinned = store.keep(draws <= max(share, draws.min()))
        yield (
            100 * len(thinned) / (len(store.users) * len(store.items)),
            job._replace(training=thinned),
        )


def _size(job: Job) -> Points:
    store = job.training
    draws = np.random.default_rng(job.seed).random(len(store.users))
    of_entries = np.repeat(draws, store.sizes(Axis.USER))
    for share in _SHARES:
        fewer = store.keep(of_entries <= max(share, of_entries.min()))
        yield len(fewer), job._replace(training=fewer)


def _width(job: Job) -> Points:
    for bits in (2, 3, 4, 6, 8):
        yield bits, _with(job, "bits", bits)


def _prune(job: Job) -> Points:
    few = job._replace(
        pairs=job.pairs.take(np.arange(0, len(job.pairs), len(job.pairs) // _PRUNED_PAIRS + 1))
    )
    for count in (10, 100, 1000):
        yield count, _with(few, "prune_dimensions", {"order_by": "co-support", "count": count})


def _threads(job: Job) -> Points:
    most = job.threads or thread_count()
    for threads in sorted({most, *(2**power for power in range(most.bit_length()))}):
        yield threads, job._replace(threads=threads)


SWEEPS: dict[str, tuple[Callable[[Job], Points], str]] = {
    "density": (_density, "density (%), with ratings dropped"),
    "width": (_width, "slices of a residual"),
    "size": (_size, "ratings, with users dropped"),
    "prune": (_prune, "dimensions that a prune keeps"),
    "threads": (_threads, "threads"),
}


def sweep(job: Job, names: Iterable[str] = SWEEPS, repeats: int = 3) -> pl.DataFrame:
    """A row for each point: every engine's median seconds, and how `auto` did against the best."""
    names, rows = list(names), []
    for name in names:
        if name not in SWEEPS:
            raise unknown_name("sweep", name, SWEEPS)
    with task("sweeping", len(names)) as advance:
        for name in names:
            for value, varied in SWEEPS[name][0](job):
                with listening(Listener()):
                    rows.append({"sweep": name, "value": float(value), **_point(varied, repeats)})
            advance(status=name)
    return pl.DataFrame(rows)


def _point(job: Job, repeats: int) -> dict[str, Any]:
    result = race(job, repeats, measures_memory=False)
    seconds = dict(result.table.select("engine", "seconds").iter_rows())
    winner = min(("hpvd", "vphd"), key=seconds.__getitem__)
    return seconds | {
        "spread": result.table["spread"].max(),
        "winner": winner,
        "auto_over_best": seconds["auto"] / min(seconds[e] for e in ENGINES if e != "auto"),
        "agrees": result.agrees,
    }


def plot_sweeps(points: pl.DataFrame) -> "Figure":
    """Each engine's time over that of `vphd`, so that P-trees win below the line at 1."""
    sweeps = points.partition_by("sweep", maintain_order=True)
    with drawing(1 + 2.9 * len(sweeps), 3.8) as figure:
        panels = figure.subplots(1, len(sweeps), sharey=True, squeeze=False)[0]
        for axes, part in zip(panels, sweeps, strict=True):
            for engine, marker in zip(ENGINES, "os^*", strict=True):
                axes.plot(part["value"], part[engine] / part["vphd"], marker=marker, label=engine)
            axes.set(xscale="log", xlabel=SWEEPS[part["sweep"][0]][1])
            axes.set_xticks(part["value"], [_short(value) for value in part["value"]])
            axes.set_xticks([], minor=True)
        panels[0].set(ylabel="time, relative to vphd", ylim=(0, None))
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def plot_race(table: pl.DataFrame) -> "Figure":
    with drawing(8, 3) as figure:
        axes, left = figure.subplots(), np.zeros(len(table))
        for name in table.columns[
            table.get_column_index("views") : table.get_column_index("other") + 1
        ]:
            axes.barh(table["engine"].to_list(), table[name], left=left, label=name)
            left = left + table[name].to_numpy()
        axes.set(xlabel="seconds")
        axes.invert_yaxis()
        figure.legend(loc="outside upper center", ncols=5)
    return figure


def _short(value: float) -> str:
    for size, suffix in (1e6, "M"), (1e3, "k"):
        if value >= 10 * size or value >= size >= 1e6:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.0f}" if value >= 10 else f"{value:.2g}"
