"""Listed pairs by root counts: Σ f(x)·g(y) = Σ weight_j · weight_k · rootcount(X_j AND Y_k)."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Ints
from ptree.engines.hpvd.planes import Planes, blank_words, planes_of
from ptree.engines.sums import Lists, Sums
from ptree.runtime.jit import inline, kernel
from ptree.runtime.words import LANES, filled, lane_counts, lane_sum, load, store
from ptree.store.rows import ABSENT, Rows, position_of, row, starts_of

SUPPORT = 0

_SEARCH_STEPS = 8  # about what finding one word costs, in words scanned


class Words(NamedTuple):
    """Each member's planes over the dimensions, in 64-bit words, without the empty ones."""

    starts: Ints
    places: Ints  # which word of the dimensions each is
    bits: Ints  # [word, plane]


def products_of(sums: Sums) -> tuple[Planes, Ints]:
    """The planes, and a row (sum, x's plane, y's plane, weight) for each root count."""
    planes = planes_of(sums.features, np.ravel(sums.terms).tolist(), with_support=True)
    products = [
        (place, j, k, planes.weights[f, j] * planes.weights[g, k])
        for place, (f, g) in enumerate(sums.terms)
        for j in np.flatnonzero(planes.weights[f])
        for k in np.flatnonzero(planes.weights[g])
    ]
    return planes, np.array(products, np.int64).reshape(-1, 4)


def packed(rows: Rows, planes: Planes) -> Words:
    sizes = np.empty(rows.height, np.int64)
    _count_words(rows, sizes)
    starts = starts_of(sizes)
    bits = blank_words(int(starts[-1]) * planes.size).reshape(-1, planes.size)
    words = Words(starts, np.empty(starts[-1], np.uint32), bits)
    _pack(rows, planes.of_code, words)
    return words


def root_counts(
    targets: Words, voters: Words, lists: Lists, products: Ints, width: int, sums: Ints
) -> None:
    """Add to `sums[sum, entry of the lists]`."""
    most = int(np.diff(targets.starts).max(initial=0)) + LANES
    shared = np.zeros((2, targets.bits.shape[1], most), np.uint64)
    slots = np.full(width // 64 + 1, ABSENT, np.int64)
    _root_counts(targets, voters, lists, products, slots, shared, sums)


@inline
def words_of(words: Words, member: int) -> tuple[Ints, Ints]:
    start, stop = words.starts[member], words.starts[member + 1]
    return words.places[start:stop], words.bits[start:stop]


@kernel
def _count_words(rows: Rows, sizes: Ints) -> None:
    for member in range(len(sizes)):
        numbers = row(rows, member)[0]
        size = min(len(numbers), 1)
        for i in range(1, len(numbers)):
            size += numbers[i] >> 6 != numbers[i - 1] >> 6
        sizes[member] = size


@kernel
def _pack(rows: Rows, planes_of_code: Ints, words: Words) -> None:
    for member in range(len(rows.starts) - 1):
        numbers, codes = row(rows, member)
        word, place = words.starts[member] - 1, -1
        for i in range(len(numbers)):
            word += numbers[i] >> 6 != place
            place = words.places[word] = numbers[i] >> 6
            membership, bits = planes_of_code[codes[i]], words.bits[word]
            for plane in range(len(bits)):
                bits[plane] |= np.uint64((membership >> plane & 1) << (numbers[i] & 63))


@kernel
def _root_counts(
    targets: Words,
    voters: Words,
    lists: Lists,
    products: Ints,
    slots: Ints,
    shared: Ints,
    sums: Ints,
) -> None:
    for number in range(len(lists.targets)):
        places, bits = words_of(targets, lists.targets[number])
        for slot in range(len(places)):
            slots[places[slot]] = slot
        for entry in range(lists.starts[number], lists.starts[number + 1]):
            size = _line_up((places, bits), slots, words_of(voters, lists.voters[entry]), shared)
            for product in range(len(products) if size else 0):
                term, j, k, weight = products[product]
                sums[term, entry] += weight * _root_count(shared[0, j], shared[1, k], size)
        for place in places:
            slots[place] = ABSENT


@inline
def _line_up(target: tuple[Ints, Ints], slots: Ints, voter: tuple[Ints, Ints], shared: Ints) -> int:
    """Copy the words in which the two supports meet to `shared`, and count them."""
    (places, x), (voter_places, y), size = target, voter, 0
    is_short = _SEARCH_STEPS * len(places) < len(voter_places)
    for i in range(len(places) if is_short else len(voter_places)):
        ours, theirs = (
            (i, position_of(voter_places, places[i])) if is_short else (slots[voter_places[i]], i)
        )
        if min(ours, theirs) != ABSENT and x[ours, SUPPORT] & y[theirs, SUPPORT]:
            for plane in range(x.shape[1]):
                shared[0, plane, size], shared[1, plane, size] = x[ours, plane], y[theirs, plane]
            size += 1
    for plane in range(x.shape[1]):
        store(shared[0, plane], size, filled(0))
    return size


@inline
def _root_count(left: Ints, right: Ints, size: int) -> int:
    counts = filled(0)
    for i in range(0, size, LANES):
        counts += lane_counts(load(left, i) & load(right, i))
    return int(lane_sum(counts))
