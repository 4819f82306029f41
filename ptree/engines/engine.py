"""Exact integer sums between targets and the members of one axis, by either way of processing.

A target is any row over the same dimensions, so a mask of dimensions is a row with fewer entries.
"""

from collections import defaultdict
from functools import cached_property, lru_cache

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.engines import planner
from ptree.engines.calibration import measured_costs
from ptree.engines.gathering import gathered
from ptree.engines.hpvd.pairs import Words, packed, products_of, root_counts
from ptree.engines.hpvd.planes import Planes
from ptree.engines.kinds import EngineName
from ptree.engines.spans import Program
from ptree.engines.sums import Lists, N, Sums
from ptree.engines.sweep import Sweep
from ptree.engines.trimming import Trim, trimmed
from ptree.engines.vphd.pairs import loop_sums
from ptree.runtime.phases import phase
from ptree.runtime.scratch import Memo
from ptree.store.rows import Rows

_WORTH_PLANNING = 1e-3  # seconds
_KEPT_WORDS = 1 << 25  # entries; with more, only the listed voters are packed

# Listed pairs are compared with a sweep only roughly, in seconds on a typical machine.
_LOOP_PAIR, _LOOP_STEP, _LOOP_SEARCH = 25e-9, 0.8e-9, 25e-9
_TREE_PAIR, _TREE_PRODUCT, _TREE_WORD, _PACKING = 20e-9, 3e-9, 1.2e-9, 5e-9
_GATHERING, _WEIGHING = 8e-9, 1e-9

_CUTS = {EngineName.VPHD: slice(1), EngineName.HPVD: slice(-1, None), EngineName.AUTO: slice(None)}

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
        self._memo, self._forgone = Memo(), defaultdict[Sums, float](float)

    def sweep(self, targets: Rows, sums: Sums, is_one_of_many: bool = False) -> Sweep:
        """The plan that compares targets like these with every voter."""

        def plan() -> Sweep:
            job = self._job(targets)._replace(builds_views=not is_one_of_many)
            return self._planned(job, _program(sums))

        return self._memo.get(sums, plan)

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
            sweep = self.sweep(targets, sums, is_one_of_many=True)
            gathered(sweep, self.voters, self.rows.height, targets, lists, result)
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

    def _mean_size(self, voters: Ints) -> float:
        return float(self._sizes[voters[:: len(voters) // 4096 + 1]].mean())

    def _job(self, targets: Rows) -> planner.Job:
        return planner.Job.of(self.rows, self.width, self.voters, self._sizes[self.voters], targets)

    def _planned(self, job: planner.Job, program: Program) -> Sweep:
        tiles = len(job.tile_entries) if self.name == EngineName.HPVD else 0
        is_auto = self.name == EngineName.AUTO and len(self.voters)
        if is_auto and planner.seconds_by_cut(job, program, planner.TYPICAL)[0] > _WORTH_PLANNING:
            tiles = int(planner.seconds_by_cut(job, program, measured_costs()).argmin())
        return Sweep(self.rows, self.voters, job, program, tiles)

    def _sweep_is_cheaper(self, targets: Rows, sums: Sums, seconds: float) -> bool:
        weighing = targets.height * len(self.voters) * _WEIGHING
        if weighing >= seconds or not len(self.voters):
            return False
        job, cuts = self._job(targets), _CUTS[self.name]
        with_views, without = (
            planner.seconds_by_cut(
                job._replace(builds_views=builds), _program(sums), planner.TYPICAL
            )[cuts].min()
            for builds in (True, False)
        )
        if without + weighing >= seconds:
            return False
        # Views that are kept are worth making once they would have paid for themselves.
        self._forgone[sums] += seconds - without - weighing
        is_paid_for = self._forgone[sums] > with_views - without
        return bool(
            with_views + weighing < seconds
            or (is_paid_for and self.sweep(targets, sums, True).keeps_views)
        )

    def _listed_seconds(
        self, pairs: float, target_size: float, voter_size: float, sums: Sums
    ) -> tuple[float, float]:
        """By loops and by P-trees; infinite for one that this engine may not use."""
        loops = pairs * (_LOOP_PAIR + min(_LOOP_STEP * voter_size, _LOOP_SEARCH * target_size))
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
