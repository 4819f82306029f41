"""Gradient descent on many threads, with the same result on any number of them.

Users and items are each cut into G runs. A stratum is G blocks of ratings that share no user and
no item, so its blocks can be learned in any order or at once. G depends on the data alone.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ptree.arrays import Ints
from ptree.runtime.jit import kernel
from ptree.runtime.threads import parallel
from ptree.store.rows import Axis, Rows, lower_bound, row, starts_of
from ptree.store.store import Store

_FEWEST_A_BLOCK = 50_000  # ratings
_MOST_RUNS = 16


class Block(NamedTuple):
    """User `first_user + u` has the entries from `starts[u]` up to `stops[u]`."""

    first_user: int
    starts: Ints
    stops: Ints


class Strata:
    def __init__(self, store: Store) -> None:
        rows = store.rows(Axis.USER)
        affordable = max(int(np.sqrt(len(store) / _FEWEST_A_BLOCK)), 1)
        self.runs = min(1 << (affordable.bit_length() - 1), _MOST_RUNS)
        self._users, items = (_even_bounds(store.sizes(axis), self.runs) for axis in Axis)
        self._cuts = np.empty((self.runs + 1, rows.height), np.int64)
        parallel(lambda cut: _cut(rows, items[cut], self._cuts[cut]), range(self.runs + 1))

    def blocks(self, stratum: int) -> list[Block]:
        return [self._block(run, (run + stratum) % self.runs) for run in range(self.runs)]

    def sweep(self, learn: Callable[[Block], float], random: np.random.Generator) -> float:
        """The total of `learn` over every block."""
        order = random.permutation(self.runs)
        return sum(sum(parallel(learn, self.blocks(stratum))) for stratum in order)

    def _block(self, user_run: int, item_run: int) -> Block:
        users = slice(*self._users[user_run : user_run + 2])
        return Block(users.start, self._cuts[item_run, users], self._cuts[item_run + 1, users])


def _even_bounds(sizes: Ints, runs: int) -> list[int]:
    """Bounds of runs of members that have about equal numbers of ratings."""
    starts = starts_of(sizes)
    return [*np.searchsorted(starts, np.arange(runs) * starts[-1] // runs).tolist(), len(sizes)]


@kernel
def _cut(rows: Rows, item: int, entries: Ints) -> None:
    for user in range(len(entries)):
        entries[user] = rows.starts[user] + lower_bound(row(rows, user)[0], item)
