"""Cutting each voter's co-support down to its best dimensions."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Ints
from ptree.engines.hpvd.pairs import SUPPORT, Words, words_of
from ptree.engines.sums import Lists
from ptree.runtime.jit import inline, kernel
from ptree.runtime.words import lowest_bit, popcount
from ptree.store.rows import Rows, row

_ONE = np.uint64(1)


class Trim(NamedTuple):
    """Skip the first ⌊skip + share · size⌋ of a co-support, then keep the `most` best."""

    skip: float
    share: float
    most: int
    starts: Ints  # of each target's ranking
    ranking: Ints  # positions in the target's row, best first; any left out are never kept


class _Masks(NamedTuple):
    target: Ints  # bits over the dimensions
    shared: Ints  # the same, for the co-support
    kept: Ints  # bits over the target's row


def trimmed(targets: Rows, lists: Lists, voters: Rows | Words, trim: Trim, width: int) -> Rows:
    """For each entry of the lists, the part of its target's row that it keeps."""
    most = np.minimum(np.diff(trim.starts), trim.most)[lists.targets] @ lists.sizes
    starts = np.zeros(len(lists.voters) + 1, np.int64)
    out = Rows(starts, np.empty(most, np.uint32), np.empty(most, targets.codes.dtype))
    masks = _Masks(*np.zeros((3, width // 64 + 1), np.uint64))
    if isinstance(voters, Words):
        _trim_by_trees(targets, lists, voters, trim, masks, out)
    else:
        _trim_by_loops(targets, lists, voters, trim, masks, out)
    return Rows(starts, out.numbers[: starts[-1]], out.codes[: starts[-1]])


@kernel
def _trim_by_trees(
    targets: Rows, lists: Lists, voters: Words, trim: Trim, masks: _Masks, out: Rows
) -> None:
    for number, target in enumerate(lists.targets):
        _flip(masks.target, row(targets, target)[0])
        for entry in range(lists.starts[number], lists.starts[number + 1]):
            (places, bits), size = words_of(voters, lists.voters[entry]), 0
            for i in range(len(places)):
                shared = masks.shared[places[i]] = masks.target[places[i]] & bits[i, SUPPORT]
                size += popcount(shared)
            _keep_best(targets, target, size, trim, masks, out, entry)
            for place in places:
                masks.shared[place] = 0
        _flip(masks.target, row(targets, target)[0])


@kernel
def _trim_by_loops(
    targets: Rows, lists: Lists, voters: Rows, trim: Trim, masks: _Masks, out: Rows
) -> None:
    for number, target in enumerate(lists.targets):
        _flip(masks.target, row(targets, target)[0])
        for entry in range(lists.starts[number], lists.starts[number + 1]):
            dimensions, size = row(voters, lists.voters[entry])[0], 0
            for dimension in dimensions:
                is_shared = _has(masks.target, dimension)
                masks.shared[dimension >> 6] |= np.uint64(is_shared) << np.uint64(dimension & 63)
                size += is_shared
            _keep_best(targets, target, size, trim, masks, out, entry)
            for dimension in dimensions:
                masks.shared[dimension >> 6] = 0
        _flip(masks.target, row(targets, target)[0])


@inline
def _flip(mask: Ints, positions: Ints) -> None:
    for position in positions:
        mask[position >> 6] ^= _ONE << np.uint64(position & 63)


@inline
def _has(mask: Ints, position: int) -> bool:
    return bool(mask[position >> 6] >> np.uint64(position & 63) & _ONE)


@inline
def _keep_best(
    targets: Rows, target: int, size: int, trim: Trim, masks: _Masks, out: Rows, entry: int
) -> None:
    dimensions, codes = row(targets, target)
    skipped, first = min(int(trim.skip + trim.share * size), size), 0
    wanted = min(trim.most, size - skipped)
    while skipped:
        skipped -= _has(masks.shared, dimensions[first])
        first += 1
    for position in trim.ranking[trim.starts[target] : trim.starts[target + 1]]:
        if wanted == 0:
            break
        is_kept = (position >= first) & _has(masks.shared, dimensions[position])
        masks.kept[position >> 6] |= np.uint64(is_kept) << np.uint64(position & 63)
        wanted -= is_kept
    end = out.starts[entry]
    for word in range((len(dimensions) + 63) >> 6):
        bits, masks.kept[word] = masks.kept[word], 0
        while bits:
            position = 64 * word + lowest_bit(bits)
            out.numbers[end], out.codes[end] = dimensions[position], codes[position]
            bits, end = bits & (bits - _ONE), end + 1
    out.starts[entry + 1] = end
