"""Targets with their dimensions in groups of equal value, as the counters take them."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Ints
from ptree.engines.sums import Sums
from ptree.runtime.jit import kernel
from ptree.runtime.threads import parallel
from ptree.store.rows import Rows, row, starts_of

BLOCK = 16  # dimensions that the counters add at once


class Groups(NamedTuple):
    starts: Ints  # of each target's dimensions
    dimensions: Ints  # with a block to spare, for looking ahead
    firsts: Ints  # each target's first group
    codes: Ints  # of each group
    ends: Ints  # of each group's dimensions


def grouped(targets: Rows, sums: Sums) -> Groups:
    """Values descend, with 0 last: short steps from one group to the next take few additions."""
    values = np.array(sums.values)
    order = np.lexsort((-values, values == 0))
    firsts = starts_of(np.minimum(targets.sizes, len(order)))
    codes, ends = np.empty((2, firsts[-1]), np.int64)
    dimensions = np.zeros(len(targets.numbers) + BLOCK, np.uint32)
    groups = Groups(targets.starts, dimensions, firsts, codes, ends)
    parallel(
        lambda run: _group(targets, run.start, run.stop, order, np.empty_like(order), groups),
        targets.tasks(),
    )
    return groups


@kernel
def _group(
    targets: Rows, first: int, last: int, order: Ints, cursors: Ints, groups: Groups
) -> None:
    for target in range(first, last):
        dimensions, codes = row(targets, target)
        cursors[:] = 0
        for code in codes:
            cursors[code] += 1
        group, end = groups.firsts[target], targets.starts[target]
        for code in order:
            size, cursors[code] = cursors[code], end
            if size:
                end += size
                groups.codes[group], groups.ends[group] = code, end
                group += 1
        for i in range(len(codes)):
            groups.dimensions[cursors[codes[i]]] = dimensions[i]
            cursors[codes[i]] += 1
