"""Every target against every voter, in blocks of bounded size."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ptree.arrays import Ints
from ptree.engines import planner
from ptree.engines.hpvd.groups import grouped
from ptree.engines.spans import Batch, LoopSpan, Program, Span, TreeSpan
from ptree.runtime.phases import phase
from ptree.runtime.progress import Advance
from ptree.runtime.scratch import Memo, Scratch
from ptree.runtime.threads import parallel, thread_count, weighted_chunks
from ptree.runtime.words import WORD_BITS
from ptree.store.rows import Rows

VIEW_BYTES = 600_000_000  # views beyond this are made as the sweep reaches them, and dropped

_BLOCK_SUMS = 1 << 19
_BLOCK_CELLS = 1 << 17
_VISITS_A_TASK = 1 << 18
_TASKS_A_THREAD = 8


class Block(NamedTuple):
    """It is valid only until its consumer returns."""

    targets: slice
    span: Span  # `span.voters[column]` is a column's voter
    sums: Ints  # [sum, target, column]
    scratch: Scratch


Consumer = Callable[[Block], None]


class Sweep:
    """A plan for one kind of sums. It keeps its views for the next run if they are small."""

    def __init__(
        self, rows: Rows, voters: Ints, job: planner.Job, program: Program, tiles: int
    ) -> None:
        self._rows, self._voters, self._job, self._program = rows, voters, job, program
        self.tiles = tiles
        tree_spans = planner.tree_spans(tiles, len(voters))
        loop_spans = planner.loop_spans(job, tiles)
        self.layout = [(TreeSpan, run) for run in tree_spans] + [
            (LoopSpan, run) for run in loop_spans
        ]
        self._stages = list(self._staged())
        self._kept = Memo()

    @property
    def keeps_views(self) -> bool:
        return len(self._stages) == 1

    def run(
        self,
        targets: Rows,
        consume: Consumer,
        with_raters: bool = False,
        advance: Advance | None = None,
    ) -> None:
        """Hand each block to `consume`, on several threads. A target is on one at a time.

        `advance` hears of the share that is done, out of 1.
        """
        groups = None
        if self.tiles:
            with phase("views"):
                groups = grouped(targets, self._program.sums)
        weights = targets.starts + 64 * np.arange(targets.height + 1)
        weight = min(_VISITS_A_TASK, weights[-1] / (_TASKS_A_THREAD * thread_count()))
        tasks = weighted_chunks(weights, weight if thread_count() > 1 else _VISITS_A_TASK)
        dtype = self._program.sums.dtype(targets.sizes.max(initial=0))
        batch, scratch = Batch(targets, groups), Scratch()

        def sweep(spans: list[Span], task: slice) -> None:
            for span in spans:
                for run in self._blocks(task, span):
                    shape = (len(self._program.sums.terms), run.stop - run.start, span.columns)
                    sums = scratch.array("sums", shape, dtype)
                    with phase("sums"):
                        span.fill(batch, run, scratch, sums)
                    consume(Block(run, span, sums, scratch))
            if advance:
                share = (weights[task.stop] - weights[task.start]) / weights[-1]
                advance(share * len(spans) / len(self.layout))

        for spans in self.views(with_raters):
            parallel(partial(sweep, spans), tasks)
            del spans  # before the next are made

    def views(self, with_raters: bool) -> Iterator[list[Span]]:
        """The spans, as many at a time as fit in `VIEW_BYTES`."""
        for stage in self._stages:
            make = partial(self._prepared, stage, with_raters)
            yield self._kept.get(with_raters, make) if self.keeps_views else make()

    def _prepared(self, stage: slice, with_raters: bool) -> list[Span]:
        width = self._job.width
        spans: list[Span] = [
            kind(self._rows, width, self._voters, run, self._program)
            for kind, run in self.layout[stage]
        ]
        with phase("views"):
            parallel(lambda span: span.prepare(with_raters), spans)
        return spans

    def _staged(self) -> Iterator[slice]:
        width, first, total = self._job.width, 0, 0
        for place, (kind, run) in enumerate(self.layout):
            entries = int(self._job.voter_sizes[run].sum())
            size = 6 * entries + 12 * width
            if kind is TreeSpan:
                size += min(entries, width) * self._program.planes.size * WORD_BITS // 8
            if total + size > VIEW_BYTES and place > first:
                yield slice(first, place)
                first, total = place, 0
            total += size
        yield slice(first, len(self.layout))

    def _blocks(self, task: slice, span: Span) -> Iterator[slice]:
        cells = min(_BLOCK_CELLS, _BLOCK_SUMS // len(self._program.sums.terms))
        height = max(cells // span.columns, 1)
        for start in range(task.start, task.stop, height):
            yield slice(start, min(start + height, task.stop))
