"""A correction from what the user rated around the same time.

People rate in runs, and often give a whole page the same mark. A bias for each period captures
a run's level, but not that its ratings agree with each other exactly.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.blending.ridge import Moments, weighted_sum
from ptree.predict.factors.terms import Units
from ptree.predict.models.biases import Biases
from ptree.runtime.jit import kernel
from ptree.runtime.threads import chunks, parallel
from ptree.store.dates import NO_DATE, SECONDS_A_DAY
from ptree.store.pairs import Cells
from ptree.store.rows import Axis, Rows
from ptree.store.store import Store

# How far each window reaches from the asked date, in seconds. The last holds every rating.
REACHES = np.array([0, 5, 20, 60, 300, 3600, SECONDS_A_DAY, NO_DATE])

_COUNT, _GAPS, _SQUARES, _NEARNESS, _NEAR_GAPS, _BIASES = range(6)
_UNANIMOUS = 1e-9  # a variance that is only rounding error
_CELLS_A_TASK = 1 << 12


class Diary(NamedTuple):
    """The users' ratings and the items' biases, as standard scores."""

    rows: Rows
    dates: Ints
    values: Floats
    biases: Floats

    @classmethod
    def of(cls, store: Store, biases: Biases, units: Units) -> "Diary":
        assert store.dates is not None
        values = (store.values - units.mean) / units.deviation
        return cls(store.rows(Axis.USER), store.dates, values, biases.items / units.deviation)

    def sums(self, cells: Cells, guesses: Floats) -> Floats:
        """Each sum, by window and by cell, over the user's ratings of other items."""
        sums = np.zeros((cells.size, len(REACHES), _BIASES + 1))
        _sum_rings(self, cells, guesses, REACHES, sums)
        return np.ascontiguousarray(sums.cumsum(axis=1).T)

    def features(self, cells: Cells, guesses: Floats) -> Floats:
        """A row for each feature. A gap is a rating less the guess."""
        count, gaps, squares, nearness, near_gaps, biases = self.sums(cells, guesses)
        pull, size, divisor = gaps / (count + 1), np.log1p(count), np.maximum(count, 1)
        scatter = np.maximum(squares - gaps**2 / divisor, 0)
        by_window = [
            pull,
            pull * np.sqrt((scatter + 1) / divisor),
            pull * ((count > 1) & (scatter < _UNANIMOUS * squares)),
            pull * size,
            near_gaps / (nearness + 0.5),
            biases / (count + 2),
            size,
            size * guesses,
        ]
        square = guesses * guesses
        return np.concatenate([*by_window, [guesses, square, square * guesses]])


class Correction(NamedTuple):
    weights: Floats
    constant: float

    @classmethod
    def fitted(cls, diary: Diary, cells: Cells, guesses: Floats, targets: Floats) -> "Correction":
        runs = chunks(cells.size, _CELLS_A_TASK)
        features = np.hstack(parallel(lambda r: diary.features(cells.take(r), guesses[r]), runs))
        means, spreads = features.mean(axis=1), np.maximum(features.std(axis=1), 1e-2)
        features -= means[:, None]
        features /= spreads[:, None]
        weights = Moments.of(features, targets - guesses).fit().weights / spreads
        return cls(weights, -float((weights * means).sum()))

    def shifts(self, diary: Diary, cells: Cells, guesses: Floats) -> Floats:
        def shift(run: slice) -> Floats:
            return weighted_sum(self.weights, diary.features(cells.take(run), guesses[run]))

        return np.concatenate(parallel(shift, chunks(cells.size, _CELLS_A_TASK))) + self.constant


@kernel
def _sum_rings(diary: Diary, cells: Cells, guesses: Floats, reaches: Ints, sums: Floats) -> None:
    """A rating adds to the narrowest window that holds it."""
    rows = diary.rows
    for cell in range(len(guesses)):
        user, date = cells.users[cell], np.int64(cells.dates[cell])
        for entry in range(rows.starts[user], rows.starts[user + 1]):
            if rows.numbers[entry] == cells.items[cell]:
                continue
            apart, window = abs(np.int64(diary.dates[entry]) - date), 0
            for reach in reaches:
                window += apart > reach
            gap = diary.values[rows.codes[entry]] - guesses[cell]
            nearness, ring = 1 / (1 + gap * gap) ** 2, sums[cell, window]
            ring[_COUNT] += 1
            ring[_GAPS] += gap
            ring[_SQUARES] += gap * gap
            ring[_NEARNESS] += nearness
            ring[_NEAR_GAPS] += nearness * gap
            ring[_BIASES] += diary.biases[rows.numbers[entry]]
