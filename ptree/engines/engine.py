"""Exact integer sums between targets and the members of one axis, by either way of processing.

A target is any row over the same dimensions, so a mask of dimensions is a row with fewer entries.
"""

from functools import cached_property, lru_cache

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.engines import planner
from ptree.engines.calibration import TYPICAL, measured_costs
from ptree.engines.gathering import gathered
from ptree.engines.hpvd.pairs import Words, packed, products_of, root_counts
from ptree.engines.hpvd.planes import Planes
from ptree.engines.kinds import EngineName
from ptree.engines.spans import Program
from ptree.engines.sums import Lists, N, Sums
from ptree.engines.sweep import Sweep
from ptree.engines.trimming import Trim, trimmed
from ptree.engines.vphd.pairs import SEARCH_STEPS, loop_sums
from ptree.runtime.phases import phase
from ptree.runtime.scratch import Memo
from ptree.store.rows import Rows, tally

_WORTH_PLANNING = 1e-3  # seconds
_KEPT_WORDS = 1 << 25  # entries; with more, only the listed voters are packed

# Listed pairs are compared with a sweep only roughly, in seconds on a typical machine.
_LOOP_PAIR, _LOOP_STEP = 25e-9, 0.8e-9
_TREE_PAIR, _TREE_PRODUCT, _TREE_WORD, _PACKING = 20e-9, 3e-9, 1.2e-9, 5e-9
_GATHERING, _WEIGHING = 8e-9, 1e-9

_program = lru_cache(maxsize=64)(Program.of)
_products = lru_cache(maxsize=64)(products_of)


class Engine:
    """`rows` has a row over `width` dimensions for each member. `voters` limits a sweep to some."""

    def __init__(
        self, rows: Rows, width: int, name: EngineName, voters: Ints | None = None
    ) -> None:
        self.rows, self.width = rows, width
        self.name = EngineName.VPHD if name == EngineName.CLASSIC else name
        self._sizes = rows.sizes
        chosen = np.arange(rows.height) if voters is None else voters
        chosen = chosen[self._sizes[chosen] > 0]
        self.voters = chosen[np.argsort(-self._sizes[chosen], kind="stable")].astype(np.uint32)
        self._memo = Memo()

    def sweep(self, targets: Rows, sums: Sums) -> Sweep:
        """The plan that compares targets like these with every voter."""
        return self._memo.get(sums, lambda: self._planned(self._job(targets), _program(sums)))

    def listed(self, targets: Rows, lists: Lists, sums: Sums) -> Ints:
        """`result[sum, entry of the lists]`. The lists come in the order of their targets."""
        result = np.zeros(
            (len(sums.terms), len(lists.voters)), sums.dtype(targets.sizes.max(initial=0))
        )
        if not len(lists.voters):
            return result
        pairs, voter_size = len(lists.voters), self._mean_size(lists.voters)
        target_size = float(targets.sizes[lists.targets] @ lists.sizes) / pairs
        loops, trees = self._listed_seconds(pairs, target_size, voter_size, sums)
        if self._sweep_is_cheaper(targets, sums, min(loops, trees) - pairs * _GATHERING):
            gathered(
                self.sweep(targets, sums), self.voters, self.rows.height, targets, lists, result
            )
        elif trees < loops:
            planes, products = _products(sums)
            voters, lists = self._words(lists, planes, sums)
            with phase("sums"):
                root_counts(packed(targets, planes), voters, lists, products, self.width, result)
        else:
            with phase("sums"):
                loop_sums(targets, self.rows, lists, sums.lookup, self.width, result)
        return result

    def prefers_sweep(self, targets: Rows, sums: Sums, wanted: Floats) -> bool:
        """Whether to sweep, if only `wanted[target]` of the voters matter to each target."""
        pairs = max(float(wanted.sum()), 1)
        target_size = float(targets.sizes @ wanted) / pairs
        voter_size = float(self._sizes @ self._sizes) / max(len(self.rows.numbers), 1)
        listed = min(self._listed_seconds(pairs, target_size, voter_size, sums))
        return self._sweep_is_cheaper(targets, sums, listed + pairs * _GATHERING)

    def trim(self, targets: Rows, lists: Lists, trim: Trim) -> Rows:
        """A target for each entry of the lists: the best of the co-support with that voter."""
        if self.name == EngineName.VPHD:
            return trimmed(targets, lists, self.rows, trim, self.width)
        sums = Sums.moments(np.zeros(self._code_count, int), (N,))
        voters, lists = self._words(lists, _products(sums)[0], sums)
        return trimmed(targets, lists, voters, trim, self.width)

    @cached_property
    def _code_count(self) -> int:
        return int(self.rows.codes.max(initial=0)) + 1

    @cached_property
    def _dimension_sizes(self) -> Ints:
        sizes = np.zeros(self.width, np.int64)
        tally(self.rows.numbers, sizes)
        return sizes

    def _mean_size(self, voters: Ints) -> float:
        return float(self._sizes[voters[:: len(voters) // 4096 + 1]].mean())

    def _job(self, targets: Rows) -> planner.Job:
        sizes, visits = self._sizes[self.voters], len(targets.numbers)
        sample = targets.numbers[:: visits // 65_536 + 1]
        raters = self._dimension_sizes[sample].sum() / max(len(sample), 1)
        co_ratings = visits * raters * sizes.sum() / max(len(self.rows.numbers), 1)
        return planner.Job(sizes, self._dimension_sizes, max(targets.height, 1), visits, co_ratings)

    def _planned(self, job: planner.Job, program: Program) -> Sweep:
        tiles = len(job.tile_entries) if self.name == EngineName.HPVD else 0
        is_auto = self.name == EngineName.AUTO and len(self.voters)
        if is_auto and planner.seconds_by_cut(job, program, TYPICAL)[0] > _WORTH_PLANNING:
            tiles = int(planner.seconds_by_cut(job, program, measured_costs()).argmin())
        return Sweep(self.rows, self.voters, job, program, tiles)

    def _sweep_is_cheaper(self, targets: Rows, sums: Sums, seconds: float) -> bool:
        weighing = targets.height * len(self.voters) * _WEIGHING
        if weighing >= seconds or not len(self.voters):
            return False
        has_views = sums in self._memo and self.sweep(targets, sums).keeps_views
        job = self._job(targets)._replace(builds_views=not has_views)
        by_cut = planner.seconds_by_cut(job, _program(sums), TYPICAL)
        allowed = {EngineName.VPHD: by_cut[:1], EngineName.HPVD: by_cut[-1:]}.get(self.name, by_cut)
        return bool(allowed.min() + weighing < seconds)

    def _listed_seconds(
        self, pairs: float, target_size: float, voter_size: float, sums: Sums
    ) -> tuple[float, float]:
        """By loops and by P-trees; infinite for one that this engine may not use."""
        loops = pairs * (_LOOP_PAIR + _LOOP_STEP * min(voter_size, SEARCH_STEPS * target_size))
        planes, products = _products(sums)
        words = min(self.width / 64, voter_size, target_size)
        packing = (
            0 if (sums, "words") in self._memo else min(pairs * voter_size, len(self.rows.numbers))
        )
        trees = packing * _PACKING + pairs * (
            _TREE_PAIR
            + _TREE_PRODUCT * len(products)
            + _TREE_WORD * words * (planes.size + len(products) / 8)
        )
        return (
            np.inf if self.name == EngineName.HPVD else loops,
            np.inf if self.name == EngineName.VPHD else trees,
        )

    def _words(self, lists: Lists, planes: Planes, sums: Sums) -> tuple[Words, Lists]:
        """The listed voters' P-trees, and the lists as they number them."""
        entries = len(self.rows.numbers)
        is_most = (
            len(lists.voters) and 8 * len(lists.voters) * self._mean_size(lists.voters) > entries
        )
        with phase("views"):
            if (sums, "words") in self._memo or (is_most and entries <= _KEPT_WORDS):
                return self._memo.get((sums, "words"), lambda: packed(self.rows, planes)), lists
            voters, places = np.unique(lists.voters, return_inverse=True)
            renumbered = lists._replace(voters=places.astype(np.uint32))
            return packed(self.rows.take(voters), planes), renumbered
