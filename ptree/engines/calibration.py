"""How fast each engine is on this machine: measured once, and kept in the cache."""

import json
import time
import timeit
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import numpy as np
from llvmlite import binding

import ptree
from ptree.engines.planner import TYPICAL, Costs, Job, seconds_by_cut
from ptree.engines.spans import Program
from ptree.engines.sums import XX, XY, YY, N, Sums
from ptree.engines.sweep import Sweep
from ptree.errors import InputError
from ptree.files.atomic import replacing
from ptree.runtime.folders import cache_folder
from ptree.runtime.threads import use_threads
from ptree.store.rows import Rows

# Dimensions, each voter's support, and the sums.
_TRIALS = ((1000, 150, (N, XX, YY, XY)), (4000, 300, (XY,)), (12_000, 600, (N, XX, YY, XY)))
_VOTERS, _TARGETS, _LEVELS = 1024, 256, range(-3, 4)


@cache
def measured_costs() -> Costs:
    path = cache_folder() / f"speeds-{ptree.__version__}-{binding.get_host_cpu_name()}.json"
    try:
        trees, loops = json.loads(path.read_text())
    except (OSError, ValueError):
        with use_threads(1):
            trees, loops = np.median(list(_slownesses()), axis=0).tolist()
        with suppress(OSError, InputError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(json.dumps([trees, loops]).encode())
    return Costs(TYPICAL.trees * trees, TYPICAL.loops * loops)


def _slownesses() -> Iterator[list[float]]:
    """For each trial, each engine's time over what `TYPICAL` foresees."""
    random, voters = np.random.default_rng(0), np.arange(_VOTERS, dtype=np.uint32)
    for width, size, terms in _TRIALS:
        stride = width // size
        numbers = np.arange(size) * stride + random.integers(0, stride, (_VOTERS, size))
        codes = random.integers(0, len(_LEVELS), numbers.size, np.uint16)
        rows = Rows(np.arange(_VOTERS + 1) * size, numbers.ravel().astype(np.uint32), codes)
        targets, program = rows.part(slice(0, _TARGETS)), Program.of(Sums.moments(_LEVELS, terms))
        job = Job.of(rows, width, voters, rows.sizes, targets)._replace(builds_views=False)
        foreseen = seconds_by_cut(job, program, TYPICAL)
        yield [
            _seconds(Sweep(rows, voters, job, program, tiles), targets) / foreseen[tiles]
            for tiles in (len(job.tile_entries), 0)
        ]


def _seconds(sweep: Sweep, targets: Rows) -> float:
    """On this thread's own clock, so that other programs' load does not count."""
    times = timeit.repeat(
        lambda: sweep.run(targets, lambda _: None), timer=time.thread_time, number=2
    )
    return max(min(times) / 2, 1e-5)
