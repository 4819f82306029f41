"""What each unit of work costs on this machine: measured once, and kept in the cache."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import numpy as np
from llvmlite import binding

import ptree
from ptree.engines.planner import Costs, Job, loop_work, tree_work
from ptree.engines.spans import Program
from ptree.engines.sums import CO_MOMENTS, XX, XY, YY, N, Sums
from ptree.engines.sweep import Sweep
from ptree.errors import InputError
from ptree.files.atomic import replacing
from ptree.runtime.folders import cache_folder
from ptree.runtime.threads import use_threads
from ptree.store.rows import Rows, starts_of

# Enough to tell a job of microseconds from one that is worth planning.
TYPICAL = Costs(
    trees=(4e-10, 1.5e-10, 2e-10, 1.2e-7, 8e-10, 2e-10),
    loops=(4.5e-10, 8e-9, 1.2e-7, 6e-9),
)

# Voters, dimensions, each voter's support, targets, the largest value, and the sums.
_TRIALS = (
    (1024, 400, 12, 1024, 3, (N, XX, YY, XY)),
    (1024, 1000, 200, 512, 3, (N, XX, YY, XY)),
    (1024, 4000, 60, 1024, 7, CO_MOMENTS),
    (2048, 3000, 300, 256, 2, (XY,)),
    (512, 600, 40, 512, 1, CO_MOMENTS),
    (512, 20_000, 800, 512, 3, (N, XX, YY, XY)),
    (512, 100_000, 1500, 256, 3, (N, XX, YY, XY)),
    (512, 100_000, 400, 512, 2, (XY,)),
)


@cache
def measured_costs() -> Costs:
    path = cache_folder() / f"costs-{ptree.__version__}-{binding.get_host_cpu_name()}.json"
    with suppress(OSError, ValueError, TypeError):
        return Costs(*map(tuple, json.loads(path.read_text())))
    with use_threads(1):
        costs = _measure()
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(json.dumps(costs).encode())
    return costs


def _measure() -> Costs:
    """Least squares on the relative error of the trials' times, drawn towards `TYPICAL`."""
    fitted = []
    for by_trees, typical in zip((True, False), map(np.array, TYPICAL), strict=True):
        shares = np.array([work * typical / seconds for work, seconds in _timings(by_trees)])
        speed = 1 / np.median(shares.sum(axis=1))
        pull = 0.1 * np.eye(len(typical))
        wanted = np.concatenate([np.ones(len(shares)), pull.diagonal()])
        factors = np.linalg.lstsq(np.vstack([shares * speed, pull]), wanted)[0]
        fitted.append(tuple((typical * speed * np.maximum(factors, 0.1)).tolist()))
    return Costs(*fitted)


def _timings(by_trees: bool) -> Iterator[tuple[np.ndarray, float]]:
    """The work and time of making each trial's views, and of sweeping them."""
    random, count_work = np.random.default_rng(0), tree_work if by_trees else loop_work
    for voters, width, size, targets, top, terms in _TRIALS:
        stride = width // size
        numbers = np.arange(size) * stride + random.integers(0, stride, (voters, size))
        codes = random.integers(0, 2 * top + 1, voters * size, np.uint16)
        rows = Rows(starts_of(np.full(voters, size)), numbers.ravel().astype(np.uint32), codes)
        program = Program.of(Sums.moments(range(-top, top + 1), terms))
        sizes = np.bincount(rows.numbers, minlength=width)
        job = Job(rows.sizes, sizes, targets, targets * size, sizes[numbers[:targets]].sum())
        tiles = len(job.tile_entries) if by_trees else 0
        times = []
        for _ in range(3):
            sweep = Sweep(rows, np.arange(voters, dtype=np.uint32), job, program, tiles)
            started = time.thread_time()  # other programs' load does not count
            list(sweep.views(with_raters=False))
            built = time.thread_time()
            sweep.run(rows.part(slice(0, targets)), lambda block: None)
            times.append((built - started, time.thread_time() - built))
        building, sweeping = np.maximum(np.min(times, axis=0), 1e-5)
        swept = count_work(job._replace(builds_views=False), program).sum(axis=0)
        yield swept, sweeping
        yield count_work(job, program).sum(axis=0) - swept, building
