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

_CACHE_BYTES = 1 << 20  # beyond a core's own cache, reading a tile costs more
_NARROWEST_SPAN = 4096  # its accumulators fit the first cache
_WIDEST_SPAN = 1 << 16
_RATERS_A_VISIT = 64  # with fewer, reaching a dimension's row costs more than reading it


class Costs(NamedTuple):
    """Seconds for each unit of the work that `tree_work` and `loop_work` count."""

    trees: tuple[float, ...]
    loops: tuple[float, ...]


class Job(NamedTuple):
    """The size of a sweep."""

    voter_sizes: Ints  # descending
    dimension_sizes: Ints
    targets: int
    visits: float  # the targets' dimensions, all told
    co_ratings: float
    builds_views: bool = True

    @property
    def tile_entries(self) -> Floats:
        firsts = np.arange(0, len(self.voter_sizes), WORD_BITS)
        return np.add.reduceat(self.voter_sizes, firsts).astype(float)

    @property
    def entries(self) -> float:
        return max(float(self.voter_sizes.sum()), 1)


def tree_work(job: Job, program: Program) -> Floats:
    """For each tile: planes added, those far from the core, additions, unpacking and building."""
    entries, planes, width = job.tile_entries, program.planes.size, len(job.dimension_sizes)
    raters_a_visit = job.co_ratings / max(job.visits, 1) * entries / job.entries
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
        job.targets * len(program.sums.terms),
        job.builds_views * entries * planes,
        job.builds_views * tile_bytes,
    )


def loop_work(job: Job, program: Program) -> Floats:
    """For each tile's voters: co-ratings, visits to a row, sums written and building."""
    entries, passes = job.tile_entries, len(program.packings) or 2
    co_ratings = job.co_ratings * entries / job.entries
    emptyings = job.targets + job.visits / min([2**31, *(p.run for p in program.packings)])
    share_of_span = np.clip(
        co_ratings / max(job.visits * _RATERS_A_VISIT, 1),
        WORD_BITS / _WIDEST_SPAN,
        WORD_BITS / _NARROWEST_SPAN,
    )
    return _columns(
        co_ratings * passes,
        job.visits * passes * np.maximum(share_of_span, 1 / len(entries)),
        emptyings * len(program.sums.terms),
        job.builds_views * entries,
    )


def _columns(*amounts: Floats | float) -> Floats:
    return np.column_stack(np.broadcast_arrays(*amounts))


def seconds_by_cut(job: Job, program: Program, costs: Costs) -> Floats:
    """The time of the sweep if P-trees take the first 0, 1, 2, ... tiles."""
    trees, loops = tree_work(job, program) @ costs.trees, loop_work(job, program) @ costs.loops
    return np.concatenate([[0], np.cumsum(trees - loops)]) + loops.sum()


def tree_spans(tiles: int, voters: int) -> list[slice]:
    return [slice(t * WORD_BITS, min((t + 1) * WORD_BITS, voters)) for t in range(tiles)]


def loop_spans(job: Job, first: int) -> list[slice]:
    """Spans of the voters from `first` on, which widen as the voters thin out."""
    totals, bounds = np.cumsum(job.voter_sizes), [first]
    enough = _RATERS_A_VISIT * job.entries * job.visits / max(job.co_ratings, 1)
    while (start := bounds[-1]) < len(totals):
        full = int(np.searchsorted(totals, totals[start] + enough))
        stop = min(max(full, start + _NARROWEST_SPAN), start + _WIDEST_SPAN)
        bounds.append(stop if stop + _NARROWEST_SPAN // 2 < len(totals) else len(totals))
    return [slice(start, stop) for start, stop in pairwise(bounds)]
