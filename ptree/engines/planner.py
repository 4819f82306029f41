"""Which voters each engine takes.

Voters are sorted by the size of their support. A tile costs HPVD the same however full it is,
and a loop pays for every co-rating, so P-trees take the dense tiles up to a cut and loops the rest.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.engines.spans import Program
from ptree.runtime.words import WORD_BITS
from ptree.store.rows import Rows, starts_of, tally

_CACHE_BYTES = 1 << 20  # beyond a core's own cache, reading a tile costs more
_SECONDS_A_TILE = 1e-3  # of Python, which threads cannot share
_SECONDS_TO_GROUP = 4e-9
_SAMPLED_VISITS = 1 << 17
_NARROWEST_SPAN = 4096  # its accumulators fit the first cache
_WIDEST_SPAN = 1 << 16
_RATERS_A_VISIT = 64  # with fewer, reaching a dimension's row costs more than reading it


class Costs(NamedTuple):
    """Seconds for each unit of the work that `tree_work` and `loop_work` count."""

    trees: Floats
    loops: Floats


# Fitted to real and generated jobs on one machine. Calibration scales each engine's to another.
TYPICAL = Costs(
    trees=np.array([1.75e-9, 1.8e-10, 2.2e-10, 3.2e-8, 1.05e-9, 1.4e-10]),
    loops=np.array([5e-10, 2e-8, 7.7e-8, 1e-8]),
)


class Job(NamedTuple):
    """The size of a sweep."""

    voter_sizes: Ints  # descending
    width: int
    targets: int
    visits: float  # the targets' dimensions, all told
    tile_entries: Floats
    tile_co_ratings: Floats
    builds_views: bool = True

    @classmethod
    def of(cls, rows: Rows, width: int, voters: Ints, sizes: Ints, targets: Rows) -> "Job":
        """The co-ratings are estimated from a few voters of each tile."""
        firsts, visits = np.arange(0, len(voters), WORD_BITS), len(targets.numbers)
        entries = np.add.reduceat(sizes, firsts).astype(float)
        stride, demand = visits // _SAMPLED_VISITS + 1, np.zeros(width, np.int64)
        tally(np.ascontiguousarray(targets.numbers[::stride]), demand)
        lengths = np.minimum(len(voters) - firsts, WORD_BITS)
        quartiles = firsts[:, None] + lengths[:, None] * np.arange(1, 4) // 4
        sample = rows.take(voters[quartiles.ravel()])
        bounds = sample.starts[::3]
        rates = stride * np.diff(starts_of(demand[sample.numbers])[bounds]) / np.diff(bounds)
        return cls(sizes, width, max(targets.height, 1), visits, entries, entries * rates)


def tree_work(job: Job, program: Program) -> Floats:
    """For each tile: planes added, those far from the core, additions, unpacking and building."""
    entries, planes, width = job.tile_entries, program.planes.size, job.width
    raters_a_visit = job.tile_co_ratings / max(job.visits, 1)
    added = job.visits * planes * raters_a_visit / (raters_a_visit + 1)
    tile_bytes = np.minimum(entries, width) * planes * WORD_BITS / 8
    groups = min(len(program.sums.values), job.visits / job.targets)
    value_bits = np.log2(np.abs(program.sums.features).max() + 1)
    depth = np.log2(job.visits / job.targets + 1) + value_bits
    additions = job.targets * groups * len(program.circuit.sums) * depth * (1 + value_bits / 8)
    return _columns(
        job.visits + added,
        added * np.log2(np.maximum(tile_bytes / _CACHE_BYTES, 1)),
        additions,
        job.targets * len(program.sums.terms) * depth,
        job.builds_views * entries * planes,
        job.builds_views * tile_bytes,
    )


def loop_work(job: Job, program: Program) -> Floats:
    """For each tile's voters: co-ratings, visits to a row, sums written and building."""
    entries, passes = job.tile_entries, _passes(program)
    co_ratings = job.tile_co_ratings
    emptyings = job.targets + job.visits / min([2**31, *(p.run for p in program.packings)])
    share_of_span = np.clip(
        co_ratings / max(job.visits * _RATERS_A_VISIT, 1),
        WORD_BITS / _WIDEST_SPAN,
        WORD_BITS / _NARROWEST_SPAN,
    )
    return _columns(
        co_ratings * passes,
        job.visits * passes * share_of_span,
        emptyings * len(program.sums.terms),
        job.builds_views * entries,
    )


def _columns(*amounts: Floats | float) -> Floats:
    return np.column_stack(np.broadcast_arrays(*amounts))


def seconds_by_cut(job: Job, program: Program, costs: Costs) -> Floats:
    """The time of the sweep if P-trees take the first 0, 1, 2, ... tiles."""
    trees, loops = tree_work(job, program) @ costs.trees, loop_work(job, program) * costs.loops
    tails = np.cumsum(loops[::-1], axis=0)[::-1]
    # However few voters are left to them, loops visit each dimension of each target once.
    tails[:, 1] = np.maximum(tails[:, 1], job.visits * _passes(program) * costs.loops[1])
    # A vote wants a tile's rows too, and the first tile wants the targets grouped.
    trees += job.builds_views * _SECONDS_A_TILE + loops[:, -1]
    trees[:1] += job.visits * _SECONDS_TO_GROUP
    return np.append(0, np.cumsum(trees)) + np.append(tails.sum(axis=1), 0)


def _passes(program: Program) -> int:
    return len(program.packings) or 2  # joint counts take one pass, at twice the cost


def tree_spans(tiles: int, voters: int) -> list[slice]:
    return [slice(t * WORD_BITS, min((t + 1) * WORD_BITS, voters)) for t in range(tiles)]


def loop_spans(job: Job, first_tile: int) -> list[slice]:
    """Spans of the voters from a tile on, which widen as the voters thin out."""
    totals, bounds = np.cumsum(job.tile_co_ratings), [first_tile]
    narrowest, widest = _NARROWEST_SPAN // WORD_BITS, _WIDEST_SPAN // WORD_BITS
    while (start := bounds[-1]) < len(totals):
        full = int(np.searchsorted(totals, totals[start] + _RATERS_A_VISIT * job.visits))
        stop = min(max(full, start + narrowest), start + widest)
        bounds.append(stop if stop + narrowest // 2 < len(totals) else len(totals))
    voters = np.minimum(np.array(bounds) * WORD_BITS, len(job.voter_sizes)).tolist()
    return [slice(start, stop) for start, stop in pairwise(voters)]
