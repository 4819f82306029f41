"""The engines on generated data of Netflix's shape, beside the peers and the machine's limits."""

import json
import time
from collections.abc import Iterator
from functools import cache

import numpy as np
import scipy.sparse as sparse

import ptree
from benchmarks.harness import (
    Row,
    arrays_for_peers,
    best_time,
    command,
    peer,
    scratch_folder,
    synthetic,
)
from ptree.engines.engine import Engine
from ptree.engines.hpvd import counters
from ptree.engines.hpvd.groups import grouped
from ptree.engines.kinds import EngineName
from ptree.engines.spans import Program
from ptree.engines.sums import XX, XY, YY, N, Sums
from ptree.predict import Baseline, make_model, similar
from ptree.predict.evaluation.holdout import hold_out
from ptree.predict.voting.field import Field
from ptree.predict.voting.settings import SideSettings
from ptree.runtime.scratch import Scratch
from ptree.runtime.threads import chunks
from ptree.store.rows import Axis, Rows

TEN, HUNDRED = 10_000_000, 100_000_000
TARGET_USERS = 4000


@cache
def _in_memory(ratings: int) -> tuple[ptree.Store, ptree.Pairs]:
    store_file, probe_file = synthetic(ratings)
    probe = ptree.read_pairs(probe_file)
    training = hold_out(ptree.read(store_file), probe)
    training.rows(Axis.ITEM)
    return training, probe


def neighbours() -> Iterator[Row]:
    """The top 100 of every item by whole-vector cosine, at 10M."""
    store, found = _in_memory(TEN)[0], scratch_folder() / "similaripy.npz"
    arrays = arrays_for_peers(store)
    ours = best_time(lambda: similar(store, top=100, by="whole-cosine"), repeats=5)
    times = {"similaripy": peer("neighbours.py", arrays, "similaripy", found)["seconds"]}
    times |= {
        name: peer("neighbours.py", arrays, name)["seconds"] for name in ("implicit", "lenskit")
    }
    ratio = min(times.values()) / ours
    yield {
        "ptree": ours,
        **times,
        "ratio": ratio,
        "target": 4,
        "lists that differ": _differing(store, found),
    }


def _differing(store: ptree.Store, found: object) -> int:
    """Lists with a neighbour that similaripy lacks, and that does not tie with its last."""
    theirs, table = sparse.load_npz(found), similar(store, top=100, by="whole-cosine")
    items, others = (store.items.numbers(table[name]) for name in ("item", "neighbour"))
    last = np.minimum.reduceat(theirs.data, theirs.indptr[:-1])[items]
    given, ours = np.asarray(theirs[items, others]).ravel(), table["similarity"].to_numpy()
    return len(np.unique(items[~np.isclose(np.where(given > 0, given, last), ours, rtol=1e-4)]))


def user_voting() -> Iterator[Row]:
    """The whole probe at 10M. LensKit is timed on 100 users."""
    store, probe = _in_memory(TEN)
    cells, asked = store.cells(probe), scratch_folder() / "probe.npz"
    np.savez(asked, users=cells.users, items=cells.items)
    ours = best_time(lambda: make_model("user-vote").fit(store).answer(probe), repeats=1)
    theirs = peer("lenskit_user_knn.py", arrays_for_peers(store), asked, 100)["seconds"]
    yield {"ptree": ours, "LensKit": theirs, "ratio": theirs / ours, "target": 30}


def threads() -> Iterator[Row]:
    store, probe = _in_memory(TEN)
    jobs = {
        "item-vote": lambda: make_model("item-vote").fit(store).answer(probe),
        "user-vote": lambda: make_model("user-vote").fit(store).answer(probe),
        "neighbours": lambda: similar(store, top=100, by="whole-cosine"),
    }
    for name, job in jobs.items():
        seconds = []
        for count in (1, 2):
            with ptree.use_threads(count):
                seconds.append(best_time(job, repeats=1 if name == "user-vote" else 3))
        yield {
            "10M": name,
            "one": seconds[0],
            "two": seconds[1],
            "ratio": seconds[0] / seconds[1],
            "target": 1.8,
        }


def counters_alone() -> Iterator[Row]:
    """4,000 users against all at 100M, on one core, in milliseconds a user."""
    store = ptree.read(synthetic(HUNDRED)[0])
    users = np.sort(np.random.default_rng(0).choice(len(store.users), TARGET_USERS, replace=False))
    field = Field.learned(store, Axis.USER, SideSettings(), Baseline().fit(store))
    residuals = field.comparer.grid(Axis.USER, "residuals")
    cases = {
        "five stars, six sums": (store.rows(Axis.USER), Sums.moments(range(-2, 3)), 16),
        "3 bits, four sums": (residuals.rows, Sums.moments(residuals.levels, (N, XX, YY, XY)), 6),
    }
    theirs = _scipy_seconds(store, users[::20])
    with ptree.use_threads(1):
        for name, (rows, sums, target) in cases.items():
            views, ours = _counting_seconds(rows, len(store.items), rows.take(users), sums)
            times = {"HPVD": 1e3 * ours / len(users), "scipy": 1e3 * theirs}
            ratio = times["scipy"] / times["HPVD"]
            yield {
                "values": name,
                **times,
                "ratio": ratio,
                "target": target,
                "views, seconds": views,
            }


def _scipy_seconds(store: ptree.Store, users: np.ndarray) -> float:
    def matrix(rows: Rows, width: int) -> sparse.csr_array:
        arrays = (
            store.values.astype(np.float32)[rows.codes],
            rows.numbers.view(np.int32),
            rows.starts.astype(np.int32),
        )
        return sparse.csr_array(arrays, (rows.height, width))

    targets = matrix(store.rows(Axis.USER).take(users), len(store.items))
    by_item = matrix(store.rows(Axis.ITEM), len(store.users))
    seconds = best_time(lambda: [targets[run] @ by_item for run in chunks(len(users), 20)], 1)
    return seconds / int(np.diff(targets.indptr).sum()) * len(store) / len(store.users)


def _counting_seconds(rows: Rows, width: int, targets: Rows, sums: Sums) -> tuple[float, float]:
    circuit, scratch, counting = Program.of(sums).circuit, Scratch(), 0.0
    started = time.perf_counter()
    groups = grouped(targets, sums)
    for spans in Engine(rows, width, EngineName.HPVD).sweep(targets, sums).views(with_raters=False):
        counted = time.perf_counter()
        for span in spans:
            for run in chunks(targets.height, 250):
                counters.count(groups, run, span.tile, circuit, scratch)
        counting += time.perf_counter() - counted
    return time.perf_counter() - started - counting, counting


def kernels() -> Iterator[Row]:
    """Each engine's sweep of 2,000 users against all at 10M, on one core, views apart."""
    store = _in_memory(TEN)[0]
    rows, sums = store.rows(Axis.USER), Sums.moments(range(-2, 3))
    targets = rows.part(slice(0, 2000))
    for name in (EngineName.HPVD, EngineName.VPHD):
        sweep = Engine(rows, len(store.items), name).sweep(targets, sums)
        with ptree.use_threads(1):
            seconds = best_time(lambda sweep=sweep: sweep.run(targets, lambda block: None))
        words = len(targets.numbers) * sweep.tiles * Program.of(sums).planes.size
        units = words or int(store.sizes(Axis.ITEM)[targets.numbers].sum())
        unit = "a word added" if words else "a co-rating"
        yield {"engine": name, "ms a user": seconds / 2, "ns": 1e9 * seconds / units, "for": unit}


def sweep() -> Iterator[Row]:
    """`ptree compare --sweep all` on 2M generated ratings. Target: auto_over_best at most 1.1."""
    store, probe = synthetic(2_000_000)
    plot = scratch_folder() / "engines.png"
    done = command("compare", store, "-i", probe, "--sweep", "all", "--plot", plot, "--json")
    yield from json.loads(done.stdout)["points"]


def _probes(ratings: int, *models: str) -> Iterator[Row]:
    store, probe = synthetic(ratings)
    for model in models:
        usage = command(
            "predict", store, "-i", probe, "-m", model, "-o", scratch_folder() / "probe.out"
        )
        yield {"ratings": ratings, "model": model, "seconds": usage.seconds, "GB": usage.gigabytes}


PARTS = {
    "neighbours": neighbours,
    "user-voting": user_voting,
    "threads": threads,
    "kernels": kernels,
    "sweep": sweep,
    "counters": counters_alone,
    "probe-10M": lambda: _probes(TEN, "item-vote", "user-vote"),
    "probe-100M-item": lambda: _probes(HUNDRED, "item-vote"),
    "probe-100M-user": lambda: _probes(HUNDRED, "user-vote"),
}
