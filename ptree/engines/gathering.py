"""Listed pairs out of a sweep, which pays when the lists cover many of the voters."""

import numpy as np

from ptree.arrays import Ints
from ptree.engines.sums import Lists
from ptree.engines.sweep import Block, Sweep
from ptree.runtime.jit import kernel
from ptree.runtime.phases import phase
from ptree.store.rows import Rows, lower_bound


def gathered(
    sweep: Sweep, order: Ints, members: int, targets: Rows, lists: Lists, result: Ints
) -> None:
    """Set `result[sum, entry of the lists]`, where the sweep takes its voters in `order`."""
    # Members that the sweep leaves out go to a span past the last, and their sums stay 0.
    spans, columns = np.full(members, len(sweep.layout), np.uint32), np.zeros(members, np.uint32)
    for number, (_, run) in enumerate(sweep.layout):
        spans[order[run]], columns[order[run]] = number, np.arange(run.stop - run.start)
    with phase("sums"):
        starts = lists.starts[np.searchsorted(lists.targets, np.arange(targets.height + 1))]
        by_target = Rows(starts, spans[lists.voters], np.empty(0, np.uint16))
        entries = np.arange(len(lists.voters), dtype=np.uint32)
        span_starts, owners, entries = by_target.transpose(len(sweep.layout) + 1, entries)

    def gather(block: Block) -> None:
        span = spans[block.span.voters[0]]
        wanted = slice(span_starts[span], span_starts[span + 1])
        first = block.targets.start
        with phase("sums"):
            _gather(
                block.sums, first, owners[wanted], entries[wanted], lists.voters, columns, result
            )

    sweep.run(targets, gather)


@kernel
def _gather(
    sums: Ints, first: int, owners: Ints, entries: Ints, voters: Ints, columns: Ints, result: Ints
) -> None:
    for i in range(lower_bound(owners, first), lower_bound(owners, first + sums.shape[1])):
        entry, target = entries[i], np.uint64(owners[i] - first)
        column = columns[voters[entry]]
        for term in range(len(sums)):
            result[term, entry] = sums[term, target, column]
