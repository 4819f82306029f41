"""Listed pairs by a loop over each voter's record."""

import numpy as np

from ptree.arrays import Ints
from ptree.engines.sums import Lists, Lookup
from ptree.runtime.jit import inline, kernel
from ptree.store.rows import ABSENT, Rows, position_of, row

_SEARCH_STEPS = 24  # about what finding one dimension costs, in dimensions scanned


def loop_sums(
    targets: Rows, voters: Rows, lists: Lists, lookup: Lookup, width: int, sums: Ints
) -> None:
    """Add to `sums[sum, entry of the lists]`."""
    shared = np.empty((2, targets.sizes.max(initial=0) + 1), np.int32)
    _loop_sums(targets, voters, lists, lookup, np.full(width, ABSENT, np.int32), shared, sums)


@kernel
def _loop_sums(
    targets: Rows, voters: Rows, lists: Lists, lookup: Lookup, dense: Ints, shared: Ints, sums: Ints
) -> None:
    xs, ys = shared[0], shared[1]
    for number in range(len(lists.targets)):
        dimensions, codes = row(targets, lists.targets[number])
        for i in range(len(dimensions)):
            dense[dimensions[i]] = codes[i]
        for entry in range(lists.starts[number], lists.starts[number + 1]):
            voter = row(voters, lists.voters[entry])
            if _SEARCH_STEPS * len(dimensions) < len(voter[0]):
                size = _search((dimensions, codes), voter, xs, ys)
            else:
                size = _scan(dense, voter, xs, ys)
            if lookup.joint:
                _add_joint_counts(xs[:size], ys, lookup, sums, entry)
            else:
                _add_moments(xs[:size], ys, lookup, sums, entry)
        for dimension in dimensions:
            dense[dimension] = ABSENT


@inline
def _scan(dense: Ints, voter: tuple[Ints, Ints], xs: Ints, ys: Ints) -> int:
    """Write both sides' codes on the co-support, and count them."""
    (dimensions, codes), size = voter, np.uint64(0)
    for j in range(len(dimensions)):
        x = dense[dimensions[j]]
        xs[size], ys[size] = x, codes[j]
        size += np.uint64(x != ABSENT)
    return np.int64(size)  # type: ignore[return-value]


@inline
def _search(target: tuple[Ints, Ints], voter: tuple[Ints, Ints], xs: Ints, ys: Ints) -> int:
    size = 0
    for i in range(len(target[0])):
        j = position_of(voter[0], target[0][i])
        xs[size], ys[size] = target[1][i], voter[1][j]
        size += j != ABSENT
    return size


@inline
def _add_moments(xs: Ints, ys: Ints, lookup: Lookup, sums: Ints, entry: int) -> None:
    sum_x = sum_y = sum_xx = sum_yy = sum_xy = 0
    for i in range(len(xs)):
        x, y = lookup.values[np.uint32(xs[i])], lookup.values[np.uint32(ys[i])]
        sum_x, sum_y = sum_x + x, sum_y + y
        sum_xx, sum_yy, sum_xy = sum_xx + x * x, sum_yy + y * y, sum_xy + x * y
    moments = (
        (0, 0, len(xs)),
        (1, 0, sum_x),
        (0, 1, sum_y),
        (2, 0, sum_xx),
        (0, 2, sum_yy),
        (1, 1, sum_xy),
    )
    for x_power, y_power, total in moments:
        if lookup.places[x_power, y_power] >= 0:
            sums[lookup.places[x_power, y_power], entry] += total


@inline
def _add_joint_counts(xs: Ints, ys: Ints, lookup: Lookup, sums: Ints, entry: int) -> None:
    for i in range(len(xs)):
        term = lookup.places[lookup.values[xs[i]], lookup.values[ys[i]]]
        if term >= 0:
            sums[term, entry] += 1
