"""Limiting sets of members to a window or to candidates: by P-tree algebra, or by loops."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from pyroaring import BitMap, FrozenBitMap

from ptree.arrays import Bools, Ints
from ptree.errors import InputError
from ptree.predict.voting.comparing import Vantage
from ptree.predict.voting.settings import Prune
from ptree.runtime.jit import kernel
from ptree.store.ids import UNKNOWN
from ptree.store.rows import Axis, Rows, ranges, row, starts_of
from ptree.store.store import Store


class Sets(NamedTuple):
    """For each pair, part of one owner's support. A code is a position in the owners' rows."""

    owner_axis: Axis
    owners: Ints
    rows: Rows

    def keep(self, entries: Bools) -> "Sets":
        return self._replace(rows=self.rows.keep(entries))


def supports(rows: Rows, vantage: Vantage) -> Sets:
    """Each target's whole support, less its excluded member."""
    owners, excluded = vantage.members, vantage.excluded
    sizes = rows.starts[1:][owners] - rows.starts[:-1][owners]
    entries = ranges(rows.starts[owners], sizes)
    sets = Sets(vantage.axis, owners, Rows(starts_of(sizes), rows.numbers[entries], entries))
    if excluded is None or (excluded == UNKNOWN).all():
        return sets
    return sets.keep(sets.rows.numbers != np.repeat(excluded, sizes))


def after_skipping(rows: Rows, skip: int, share: float) -> Bools:
    """Which entries come after the first ⌊skip + share · size⌋ of their row."""
    firsts = rows.starts[:-1] + (skip + share * rows.sizes).astype(np.int64)
    return np.arange(len(rows.numbers)) >= np.repeat(firsts, rows.sizes)


def check_window(store: Store, axis: Axis, prune: Prune, key: str) -> None:
    if prune.window_width and prune.window_by == "id" and store.ids(axis).integers is None:
        raise InputError(
            f"{key}.window_width (mpp's width) needs numeric {axis.noun} IDs, and these are text: "
            f"set {key}.window_by to 'rank', or the width to 0"
        )


class Masker(NamedTuple):
    store: Store
    by_trees: bool

    def in_window(self, sets: Sets, anchors: Ints, prune: Prune) -> Sets:
        """Members from anchor + start to just before anchor + start + width."""
        ids = self.store.ids(sets.owner_axis.other)
        places = ids.integers if prune.window_by == "id" else np.arange(len(ids))
        assert places is not None
        # Python's integers, so that no ID or width is too large.
        opening = places[anchors].astype(object) + prune.window_start
        firsts, stops = (_count_below(places, opening + width) for width in (0, prune.window_width))
        if self.by_trees:
            return self._and(
                sets, [BitMap(range(*ends)) for ends in zip(firsts, stops, strict=True)]
            )
        numbers, sizes = sets.rows.numbers, sets.rows.sizes
        return sets.keep(
            (numbers >= np.repeat(firsts, sizes)) & (numbers < np.repeat(stops, sizes))
        )

    def among(self, sets: Sets, masks: Sequence[FrozenBitMap]) -> Sets:
        """Members that are in their own pair's mask."""
        if self.by_trees:
            return self._and(sets, masks)
        return self._intersected(sets, masks)

    def _and(self, sets: Sets, masks: Sequence[BitMap | FrozenBitMap]) -> Sets:
        support = cache(lambda owner: self.store.support(sets.owner_axis, owner))
        owners = sets.owners.tolist()
        return self._intersected(sets, [support(o) & m for o, m in zip(owners, masks, strict=True)])

    def _intersected(self, sets: Sets, trees: Sequence[FrozenBitMap]) -> Sets:
        distinct = {id(tree): tree for tree in trees}
        places = {key: place for place, key in enumerate(distinct)}
        numbers = np.frombuffer(
            bytearray().join(t.to_array() for t in distinct.values()), np.uint32
        )
        starts = starts_of(np.array([len(tree) for tree in distinct.values()]))
        kept = np.empty(len(sets.rows.numbers), bool)
        _intersect(sets.rows, starts, numbers, np.array([places[id(t)] for t in trees]), kept)
        return sets.keep(kept)


def _count_below(ascending: Ints, edges: Ints) -> Ints:
    low, high = int(ascending[0]), int(ascending[-1])
    within = np.searchsorted(ascending, np.clip(edges, low, high).astype(ascending.dtype))
    return np.where(edges > high, len(ascending), within)


@kernel
def _intersect(rows: Rows, starts: Ints, numbers: Ints, masks: Ints, kept: Bools) -> None:
    for pair in range(len(masks)):
        members, flags = row(rows, pair)[0], kept[rows.starts[pair] :]
        place, stop = starts[masks[pair]], starts[masks[pair] + 1]
        for i in range(len(members)):
            while place < stop and numbers[place] < members[i]:
                place += 1
            flags[i] = place < stop and numbers[place] == members[i]
