"""A span is a run of voters that one engine compares with a block of targets at a time."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ptree.arrays import Ints
from ptree.engines.hpvd import counters
from ptree.engines.hpvd.groups import Groups
from ptree.engines.hpvd.planes import Planes
from ptree.engines.hpvd.tiles import Tile, build_tile
from ptree.engines.sums import Sums
from ptree.engines.vphd.sweep import Packing, add_joint_counts, add_moments, packings_of
from ptree.runtime.scratch import Scratch
from ptree.runtime.words import WORD_BITS
from ptree.store.rows import Rows


class Program(NamedTuple):
    """Some sums, worked out for both engines."""

    sums: Sums
    planes: Planes
    circuit: counters.Circuit
    packings: list[Packing]

    @classmethod
    def of(cls, sums: Sums) -> "Program":
        return cls(sums, *counters.circuit_of(sums), packings_of(sums))


class Batch(NamedTuple):
    """The targets of a sweep."""

    rows: Rows
    groups: Groups | None  # made only if a span needs them


class Span(ABC):
    raters: Rows  # for each dimension, the columns of the voters who have it

    def __init__(self, rows: Rows, width: int, order: Ints, run: slice, program: Program) -> None:
        self._rows, self._width, self._program = rows, width, program
        self.voters, self.first = order[run], run.start

    @property
    def columns(self) -> int:
        """The length of a block's last axis. Past the voters, the sums are 0."""
        return len(self.voters)

    @abstractmethod
    def prepare(self, with_raters: bool) -> None:
        """Make the view that `fill` reads."""

    @abstractmethod
    def fill(self, batch: Batch, run: slice, scratch: Scratch, sums: Ints) -> None:
        """Set `sums[sum, target, column]` for a run of the targets."""

    def _find_raters(self) -> None:
        self.raters = self._rows.take(self.voters).transposed(self._width)


class TreeSpan(Span):
    tile: Tile

    @property
    def columns(self) -> int:
        return WORD_BITS

    def prepare(self, with_raters: bool) -> None:
        self.tile = build_tile(self._rows, self.voters, self._width, self._program.planes)
        if with_raters:
            self._find_raters()

    def fill(self, batch: Batch, run: slice, scratch: Scratch, sums: Ints) -> None:
        assert batch.groups is not None
        circuit = self._program.circuit
        counted = counters.count(batch.groups, run, self.tile, circuit, scratch)
        counters.unpack(counted, batch.groups, run, circuit, scratch, sums)


class LoopSpan(Span):
    def prepare(self, with_raters: bool) -> None:
        self._find_raters()

    def fill(self, batch: Batch, run: slice, scratch: Scratch, sums: Ints) -> None:
        targets, lookup = batch.rows.part(run), self._program.sums.lookup
        if lookup.joint:
            add_joint_counts(targets, self.raters, lookup, sums)
        totals = scratch.array("totals", (self.columns,), np.int64)
        for packing in self._program.packings:
            add_moments(targets, self.raters, lookup.values, packing, totals, sums)
