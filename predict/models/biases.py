"""μ + b_u + b_i: the baseline, and every model's answer where it has none of its own."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.runtime.jit import kernel
from ptree.runtime.threads import parallel
from ptree.store.ids import UNKNOWN
from ptree.store.pairs import Cells
from ptree.store.rows import Axis, Rows, row
from ptree.store.store import Store

SHRINKAGE = 5.0
SWEEPS = 8


class Biases(NamedTuple):
    mean: float
    users: Floats
    items: Floats

    def score(self, cells: Cells) -> Floats:
        """An unknown user or item adds nothing."""
        users, items = self.users.take(cells.users), self.items.take(cells.items)
        users[cells.users == UNKNOWN] = items[cells.items == UNKNOWN] = 0
        return self.mean + users + items

    def newcomer(self, items: Ints, ratings: Floats, shrinkage: float = SHRINKAGE) -> float:
        """The bias of a new user who gave these ratings."""
        deviations = ratings - self.mean - self.items[items]
        return float(deviations.sum() / max(len(items) + shrinkage, 1))


def fit_biases(
    store: Store,
    user_shrinkage: float = SHRINKAGE,
    item_shrinkage: float = SHRINKAGE,
    sweeps: int = SWEEPS,
) -> Biases:
    """b = Σ(r − μ − the other side's bias) / (n + shrinkage), for items and then users in turn."""
    mean = store.mean
    users: Floats = np.zeros(len(store.users))
    items: Floats = np.zeros(len(store.items))
    for _ in range(sweeps):
        items = shrunk_means(store.rows(Axis.ITEM), store.values - mean, users, item_shrinkage)
        users = shrunk_means(store.rows(Axis.USER), store.values - mean, items, user_shrinkage)
    return Biases(mean, users, items)


def shrunk_means(rows: Rows, values: Floats, offsets: Floats, shrinkage: float) -> Floats:
    """Σ(value − the other axis's offset) / (n + shrinkage) of each row, or 0 if it is empty."""
    return row_totals(rows, values, offsets) / np.maximum(rows.sizes + shrinkage, 1)


def row_totals(rows: Rows, values: Floats, offsets: Floats | None = None) -> Floats:
    totals, less = np.empty(rows.height), np.empty(0) if offsets is None else offsets
    parallel(lambda run: _totals(rows.part(run), values, less, totals[run]), rows.tasks())
    return totals


@kernel
def _totals(rows: Rows, values: Floats, offsets: Floats, totals: Floats) -> None:
    for member in range(len(totals)):
        numbers, codes = row(rows, member)
        total = 0.0
        for i in range(len(numbers)):
            total += values[codes[i]] - (offsets[numbers[i]] if len(offsets) else 0.0)
        totals[member] = total
