"""A slate of targets votes for many askers, with a lane of each vector for each target.

A search finds the *bar*: the rank below which just enough of an asker's voters lie. Those then
vote in ID order, by the very operations of `ballots`.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.engines.sums import bit_length
from ptree.predict.voting.slates import TARGETS, WIDTH, Slate
from ptree.runtime.jit import inline, kernel
from ptree.runtime.scratch import Scratch
from ptree.runtime.vectors import (
    Vector,
    filled_like,
    magnitudes,
    prefetch_row,
    read_row,
    where,
    write,
)
from ptree.store.rows import Rows, ranges, row, starts_of

_VOTERS_A_BAND = 2048  # their part of a slate stays in a core's own cache
_AHEAD = 24
_STRIDE = 4


class Roll(NamedTuple):
    """Some askers' voters."""

    by_asker: Rows
    by_band: Rows  # a row for each band of voters and each asker, with deviations for codes

    @classmethod
    def of(cls, by_asker: Rows, deviations: Floats, voters: int) -> "Roll":
        # With more bands than an asker has voters, visiting each would be most of the work.
        bands = min(voters // _VOTERS_A_BAND, len(deviations) // by_asker.height // 8) + 1
        keys = by_asker.owners().astype(np.int64) * voters + by_asker.numbers
        bounds = np.arange(bands + 1)[:, None] * voters // bands
        cuts = np.searchsorted(keys, bounds + np.arange(by_asker.height) * voters)
        sizes = np.diff(cuts, axis=0).ravel()
        order = ranges(cuts[:-1].ravel(), sizes)
        return cls(by_asker, Rows(starts_of(sizes), by_asker.numbers[order], deviations[order]))


def vote_sums(slate: Slate, roll: Roll, seats: int, gains: Floats, scratch: Scratch) -> Floats:
    """`[asker, 0, target]` is Σ w·d·gain, and `[asker, 1, target]` Σ|w|. 0 seats are no limit."""
    askers, kind = roll.by_asker.height, slate.ranks.dtype
    gathered = scratch.array("ranks", (int(roll.by_asker.sizes.max()) + _STRIDE, TARGETS), kind)
    bars = scratch.array("bars", (askers, TARGETS), kind)
    bars[:] = slate.longest
    if 0 < seats < slate.longest:
        _find_bars(slate, roll.by_asker, seats, gathered, bars)
    sums = scratch.array("sums", (2 * askers, TARGETS), np.float64)
    sums[:] = 0
    _add_votes(slate, roll.by_band, np.resize(gains, (1, TARGETS)), bars, sums)
    return sums.reshape(askers, 2, TARGETS)


@kernel
def _find_bars(slate: Slate, askers: Rows, seats: int, gathered: Ints, bars: Ints) -> None:
    # A constant 1 would be compiled into a dearer way to count.
    ones = filled_like(min(seats, 1), read_row(bars, 0, WIDTH))
    for asker in range(len(bars)):
        voters = row(askers, asker)[0]
        if len(voters) <= seats:
            continue
        for place in range(len(voters)):
            prefetch_row(slate.ranks, voters[min(place + _AHEAD, len(voters) - 1)], WIDTH)
            write(gathered, place, 0, read_row(slate.ranks, voters[place], WIDTH))
        for place in range(len(voters), len(voters) + _STRIDE):
            write(gathered, place, 0, filled_like(-1, ones))
        bar = filled_like(0, ones)
        for bit in range(bit_length(slate.longest) - 1, -1, -1):
            trial = (1 << bit) + bar
            bar = where(seats < _count_below(gathered[: len(voters)], trial, ones), bar, trial)
        write(bars, asker, 0, bar)


@inline
def _count_below(ranks: Ints, bar: Vector, ones: Vector) -> Vector:
    """It reads on to the end of a stride."""
    a = b = c = d = filled_like(0, bar)
    for place in range(0, len(ranks), _STRIDE):
        a = where(read_row(ranks, place, WIDTH) < bar, a + ones, a)
        b = where(read_row(ranks, place + 1, WIDTH) < bar, b + ones, b)
        c = where(read_row(ranks, place + 2, WIDTH) < bar, c + ones, c)
        d = where(read_row(ranks, place + 3, WIDTH) < bar, d + ones, d)
    return a + b + (c + d)


@kernel
def _add_votes(slate: Slate, bands: Rows, gains: Floats, bars: Ints, sums: Floats) -> None:
    gain = read_row(gains, 0, WIDTH)
    for first in range(0, len(bands.starts) - 1, len(bars)):
        for asker in range(len(bars)):
            (voters, deviations), bar = row(bands, first + asker), read_row(bars, asker, WIDTH)
            total, weight = read_row(sums, 2 * asker, WIDTH), read_row(sums, 2 * asker + 1, WIDTH)
            for place in range(len(voters)):
                is_seated = read_row(slate.ranks, voters[place], WIDTH) < bar
                weights = read_row(slate.weights, voters[place], WIDTH)
                total = where(is_seated, total + weights * (deviations[place] * gain), total)
                weight = where(is_seated, weight + magnitudes(weights), weight)
            write(sums, 2 * asker, 0, total)
            write(sums, 2 * asker + 1, 0, weight)
