"""Which items each user rates: drawn without replacement, by popularity and by taste."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Bools, Floats, Ints
from ptree.runtime.jit import inline, kernel
from ptree.store.rows import Rows, lower_bound, row
from ptree.synth.effects import Effects

OPEN = 2**32 - 1  # an entry whose item is still to be drawn

_PULL_OF_TASTE = 1.2
_ACTIVITY_CLASSES = 48
_ROUNDS = 25


class Urns(NamedTuple):
    """For each group of users, the items' weights and their running totals."""

    weights: Floats
    totals: Floats


def urns_for(effects: Effects, user_sizes: Ints, item_sizes: Ints) -> Urns:
    liking = np.exp(
        _PULL_OF_TASTE * np.einsum("gk,ik->gi", effects.group_tastes, effects.item_factors)
    )
    weights = liking / liking.mean(axis=0) * _popularity(user_sizes, item_sizes)
    return Urns(weights, np.cumsum(weights, axis=1))


def choose(rows: Rows, groups: Ints, urns: Urns, seed: int) -> None:
    """Fill the `OPEN` entries of some users' rows, and sort each row."""
    items = urns.weights.shape[1]
    _choose(rows, groups, urns, np.uint64(seed), np.zeros(items, bool), np.empty(items))
    keys = rows.owners().astype(np.int64) << 32 | rows.numbers
    keys.sort()
    rows.numbers[:] = keys


def _popularity(user_sizes: Ints, item_sizes: Ints) -> Floats:
    """Weights under which items get about their sizes, though no user can draw one twice.

    A user who draws t times has an item of weight w with chance 1 − exp(−t·w). The draws and the
    weights are scaled in turn until both margins fit.
    """
    classes = (np.log(user_sizes) * _ACTIVITY_CLASSES / np.log(user_sizes.max() + 1)).astype(int)
    members = np.bincount(classes)
    sizes = np.bincount(classes, user_sizes)[members > 0] / members[members > 0]
    members, draws = members[members > 0, None], sizes.copy()
    weights = item_sizes / item_sizes.sum()
    for _ in range(_ROUNDS):
        draws *= sizes / -np.expm1(-np.outer(draws, weights)).sum(axis=1)
        weights *= item_sizes / -(members * np.expm1(-np.outer(draws, weights))).sum(axis=0)
    return weights


@kernel
def _choose(
    rows: Rows, groups: Ints, urns: Urns, state: np.uint64, taken: Bools, left: Floats
) -> None:
    for user in range(len(groups)):
        items, totals, misses = row(rows, user)[0], urns.totals[groups[user]], 0
        for item in items:
            if item != OPEN:
                taken[item] = True
        for place in range(len(items)):
            while items[place] == OPEN:
                state += np.uint64(0x9E3779B97F4A7C15)
                item = min(lower_bound(totals, _uniform(state) * totals[-1]), len(totals) - 1)
                if not taken[item]:
                    items[place], taken[item] = item, True
                elif (misses := misses + 1) > len(totals) // 8:
                    totals, misses = _of_the_rest(urns.weights[groups[user]], taken, left), 0
        for item in items:
            taken[item] = False


@inline
def _of_the_rest(weights: Floats, taken: Bools, totals: Floats) -> Floats:
    """Running totals without the items taken, which a heavy rater would draw over and over."""
    total = 0.0
    for item in range(len(weights)):
        total += 0.0 if taken[item] else weights[item]
        totals[item] = total
    return totals


@inline
def _uniform(state: np.uint64) -> float:
    """SplitMix64's output, between 0 and 1."""
    bits = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) / 2.0**53
