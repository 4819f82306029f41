"""One job on every engine."""

import time
import tracemalloc
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import polars as pl
from numba.core.event import install_timer

from ptree.engines.kinds import EngineName
from ptree.errors import InputError
from ptree.predict.models.registry import make_model
from ptree.predict.voting.models import Voting
from ptree.runtime.phases import PHASES, timing_phases
from ptree.runtime.progress import Listener, listening, task
from ptree.store.pairs import Pairs
from ptree.store.rows import Axis
from ptree.store.store import Store

ENGINES = (EngineName.HPVD, EngineName.CLASSIC, EngineName.VPHD, EngineName.AUTO)


class Job(NamedTuple):
    """Fit a voting model to the training store, and predict the pairs."""

    training: Store
    pairs: Pairs
    recipe: Mapping[str, Any]
    threads: int | None = None
    seed: int = 0

    def answer(self, engine: EngineName) -> bytes:
        model = make_model(self.recipe, engine=engine, threads=self.threads, seed=self.seed)
        if not isinstance(model, Voting):
            raise InputError(f"{model.name} does not vote, so no engine has a part in it")
        with listening(Listener()):
            return model.fit(self.training).answer(self.pairs).predictions.tobytes()


class Race(NamedTuple):
    runs: pl.DataFrame  # the seconds of every timed run, whole and by phase
    compile_seconds: dict[str, float]  # compiling or loading kernels, before the timed runs
    peak_bytes: dict[str, int]  # of the arrays that the job allocates
    agrees: bool

    @property
    def table(self) -> pl.DataFrame:
        """Each engine's medians. The spread is the range of its times, over their median."""
        seconds = pl.col("seconds")
        spread = ((seconds.max() - seconds.min()) / seconds.median()).alias("spread")
        medians = self.runs.group_by("engine", maintain_order=True).agg(
            seconds.median(), spread, pl.col(*PHASES, "other").median()
        )
        engine = pl.col("engine")
        return medians.with_columns(
            peak_mb=engine.replace_strict(self.peak_bytes, default=None, return_dtype=pl.Float64)
            / 1e6,
            compile_seconds=engine.replace_strict(self.compile_seconds),
        )

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


def race(job: Job, repeats: int = 3, measures_memory: bool = True) -> Race:
    """The engines take turns, so that a machine that changes speed treats them alike."""
    answers, compiling, peaks, runs = set(), {}, {}, []
    with task("comparing engines", len(ENGINES) * (repeats + 1)) as advance:
        for engine in ENGINES:
            spent: list[float] = []
            with install_timer("numba:compiler_lock", spent.append):
                answers.add(job.answer(engine))
            compiling[engine.value] = float(sum(spent))
            if measures_memory:
                peaks[engine.value] = _peak_bytes(job, engine)
            advance()
        for engine in ENGINES * repeats:
            runs.append(_timed(job, engine))
            advance()
    return Race(pl.DataFrame(runs), compiling, peaks, agrees=len(answers) == 1)


def stored_bytes(store: Store) -> dict[str, int]:
    """Both axes, as the roaring slices that a store keeps and as the rows that loops read."""
    slices: Iterable[Any] = [store.sheet.slices(axis) for axis in Axis]
    return {
        "slices": sum(side.shorts.nbytes + side.offsets.nbytes for side in slices),
        "rows": sum(array.nbytes for axis in Axis for array in store.rows(axis)),
    }


def _timed(job: Job, engine: EngineName) -> dict[str, Any]:
    started = time.perf_counter()
    with timing_phases() as phases:
        job.answer(engine)
    seconds = time.perf_counter() - started
    by_phase = {name: phases.get(name, 0.0) for name in PHASES}
    other = max(seconds - sum(by_phase.values()), 0.0)
    return {"engine": engine.value, "seconds": seconds, **by_phase, "other": other}


def _peak_bytes(job: Job, engine: EngineName) -> int:
    tracemalloc.start()
    try:
        job.answer(engine)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
