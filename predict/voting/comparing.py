"""Comparing members of an axis: the bridge from the engines' integers to overlaps."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ptree.arrays import Bools, Floats, Ints
from ptree.engines.engine import Engine
from ptree.engines.kinds import EngineName
from ptree.engines.sums import Lists, Sums, Term
from ptree.engines.sweep import Block
from ptree.predict.voting.grids import Grid
from ptree.predict.voting.overlap import Overlap
from ptree.predict.voting.similarities import Similarity, Source
from ptree.runtime.phases import phase
from ptree.runtime.progress import Advance
from ptree.runtime.scratch import Memo, Scratch
from ptree.runtime.words import WORD_BITS
from ptree.store.ids import UNKNOWN
from ptree.store.rows import ABSENT, Axis, Rows, ranges, starts_of


class Vantage(NamedTuple):
    """Targets on one axis, each with the dimensions over which it is compared."""

    axis: Axis
    members: Ints
    excluded: Ints | None = None  # a dimension to leave out of each whole support, or `UNKNOWN`
    kept: Rows | None = None  # or else the dimensions; a code is a position in the axis's rows

    def take(self, which: Ints) -> "Vantage":
        excluded = None if self.excluded is None else self.excluded[which]
        kept = None if self.kept is None else self.kept.take(which)
        return Vantage(self.axis, self.members[which], excluded, kept)


class Comparer:
    """Grids and engines, each made when a similarity first needs it."""

    def __init__(self, make_grid: Callable[[Axis, Source], Grid], shape: tuple[int, int]) -> None:
        self._make_grid, self._shape, self._memo = make_grid, shape, Memo()

    def grid(self, axis: Axis, source: Source) -> Grid:
        with phase("views"):
            return self._memo.get((axis, source), lambda: self._make_grid(axis, source))

    def engine(
        self, axis: Axis, source: Source, name: EngineName, voters: Ints | None = None
    ) -> Engine:
        rows, width = self.grid(axis, source).rows, self._shape[axis.other]
        key = (axis, source, name, None if voters is None else voters.tobytes())
        return self._memo.get(key, lambda: Engine(rows, width, name, voters))

    def listed(
        self,
        vantage: Vantage,
        voters: Rows,
        similarity: Similarity,
        name: EngineName,
        extra: tuple[Term, ...] = (),
    ) -> Overlap:
        """The overlap of each target with each member in its row of `voters`."""
        grid = self.grid(vantage.axis, similarity.source)
        engine = self.engine(vantage.axis, similarity.source, name)
        sums, offset, step = grid.sums(similarity, extra)
        if vantage.kept is None:
            totals = _over_whole_supports(engine, vantage.members, voters, sums)
            if vantage.excluded is not None:
                _take_out(totals, grid.rows, vantage.members, vantage.excluded, voters, sums)
        else:
            targets = vantage.kept._replace(codes=grid.rows.codes[vantage.kept.codes])
            lists = Lists(voters.starts, voters.numbers, np.arange(voters.height))
            totals = engine.listed(targets, lists, sums)

        def wholes(power: int) -> tuple[Floats, Floats]:
            whole = grid.whole(power)
            return np.repeat(whole[vantage.members], voters.sizes), whole[voters.numbers]

        return Overlap(totals, sums, (offset, step), wholes, Scratch())


class Survey:
    """Whole supports against every voter, a block at a time."""

    def __init__(
        self,
        grid: Grid,
        engine: Engine,
        members: Ints,
        similarity: Similarity,
        extra: tuple[Term, ...],
    ) -> None:
        self._grid, self._engine, self._members = grid, engine, members
        self._sums, *self._units = grid.sums(similarity, extra)
        with phase("views"):
            is_all = np.array_equal(members, np.arange(grid.rows.height))
            self._targets = grid.rows if is_all else grid.rows.take(members)

    @property
    def voters(self) -> Ints:
        """In the order of the sweep."""
        return self._engine.voters

    def beats_listing(self, wanted: Floats) -> bool:
        return self._engine.prefers_sweep(self._targets, self._sums, wanted)

    def run(
        self,
        consume: Callable[[Block, Overlap], None],
        with_raters: bool,
        advance: Advance | None = None,
    ) -> None:
        @cache
        def of_voters(power: int) -> Floats:
            return np.pad(self._grid.whole(power)[self._engine.voters], (0, WORD_BITS))

        def as_overlap(block: Block) -> None:
            def wholes(power: int) -> tuple[Floats, Floats]:
                of_targets = self._grid.whole(power)[self._members[block.targets], None]
                return of_targets, of_voters(power)[None, block.span.first :][
                    :, : block.span.columns
                ]

            offset, step = self._units
            with phase("vote"):
                consume(
                    block, Overlap(block.sums, self._sums, (offset, step), wholes, block.scratch)
                )

        sweep = self._engine.sweep(self._targets, self._sums)
        sweep.run(self._targets, as_overlap, with_raters, advance)


def _over_whole_supports(engine: Engine, members: Ints, voters: Rows, sums: Sums) -> Ints:
    """A member that several lists share is one target, so a sweep serves them all."""
    distinct, targets = np.unique(members, return_inverse=True)
    rows = engine.rows.take(distinct)
    if (np.diff(targets) >= 0).all():
        return engine.listed(rows, Lists(voters.starts, voters.numbers, targets), sums)
    order = np.argsort(targets, kind="stable")
    sizes = voters.sizes[order]
    entries = ranges(voters.starts[order], sizes)
    in_order = engine.listed(
        rows, Lists(starts_of(sizes), voters.numbers[entries], targets[order]), sums
    )
    totals = np.empty_like(in_order)
    for total, ordered in zip(totals, in_order, strict=True):
        total[entries] = ordered
    return totals


def _take_out(
    totals: Ints, rows: Rows, members: Ints, excluded: Ints, voters: Rows, sums: Sums
) -> None:
    """Subtract what each target's excluded dimension added."""
    lists = np.flatnonzero(excluded != UNKNOWN)
    sizes = voters.sizes[lists]
    entries = ranges(voters.starts[lists], sizes)
    theirs = rows.find(voters.numbers[entries], np.repeat(excluded[lists], sizes))
    shared: Bools = theirs != ABSENT
    x = np.repeat(rows.codes[rows.find(members[lists], excluded[lists])], sizes)[shared]
    y, entries = rows.codes[theirs[shared]], entries[shared]
    for total, (f, g) in zip(totals, sums.terms, strict=True):
        total[entries] -= sums.features[f, x] * sums.features[g, y]
