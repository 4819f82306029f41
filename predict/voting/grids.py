"""The integers that the engines compare: ratings on their own grid, or rounded deviations."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.engines.sums import CO_MOMENTS, Sums, Term
from ptree.predict.models.biases import row_totals
from ptree.predict.voting.similarities import Similarity
from ptree.runtime.progress import task
from ptree.runtime.threads import parallel
from ptree.store.pairs import Cells
from ptree.store.rows import Axis, Rows
from ptree.store.store import Store

MOST_BINS = 16

_SPREAD_SAMPLE = 200_000

Expectation = Callable[[Cells], Floats]


class Grid:
    """Rows whose code c stands for `offset + step · levels[c]`."""

    def __init__(self, rows: Rows, levels: Ints, offset: float, step: float) -> None:
        self.rows, self.levels = rows, levels.astype(np.int64)
        self.offset, self.step = offset, step

    def sums(self, similarity: Similarity, extra: tuple[Term, ...]) -> tuple[Sums, float, float]:
        """What to ask an engine for, and the offset and step of the integers that it adds."""
        low, top = int(self.levels[0]), int(self.levels[-1] - self.levels[0])
        if similarity.joint:
            width = top // MOST_BINS + 1
            middle = self.offset + self.step * (low + (width - 1) / 2)
            return Sums.joint_counts((self.levels - low) // width), middle, self.step * width
        centre = low + (top + 1) // 2 if similarity.ignores_shift else 0
        wanted = CO_MOMENTS if self.offset and not similarity.ignores_shift else similarity.terms
        terms = tuple(term for term in CO_MOMENTS if term in wanted + extra)
        return (
            Sums.moments(self.levels - centre, terms),
            self.offset + self.step * centre,
            self.step,
        )

    def whole(self, power: int) -> Floats:
        """Σ value^power over each member's whole support, for a power of 0 or 2."""
        return self._squares if power else self._sizes

    @cached_property
    def _sizes(self) -> Floats:
        return self.rows.sizes.astype(float)

    @cached_property
    def _squares(self) -> Floats:
        return row_totals(self.rows, (self.offset + self.step * self.levels) ** 2)


def rating_grid(store: Store, rows: Rows) -> Grid:
    """Levels count from a rating of 0 where that is cheap, which spares a cosine two sums."""
    scale = store.scale
    levels, below = scale.levels(store.values).astype(np.int64), scale.offset / scale.step
    if abs(below - round(below)) < 1e-9 and abs(below) <= scale.top + 1:
        return Grid(rows, levels + round(below), 0.0, scale.step)
    return Grid(rows, levels, scale.offset, scale.step)


def spread_around(expected: Expectation, store: Store) -> float:
    """The root mean square of rating − expectation, on evenly spaced entries."""
    size = int(store.sizes(Axis.ITEM).sum())  # which leaves out any newcomers' entries
    cells, ratings = store.entries(np.arange(0, size, size // _SPREAD_SAMPLE + 1))
    return float(np.sqrt(np.mean((ratings - expected(cells)) ** 2)))


def rounded_grid(
    store: Store, axis: Axis, rows: Rows, expected: Expectation, bits: int, step: float
) -> Grid:
    """rating − expectation, to the nearest of 2^bits − 1 levels around 0."""
    half, codes = (1 << bits - 1) - 1, np.empty_like(rows.codes)
    with task("rounding residuals", rows.height) as advance:

        def round_run(run: slice) -> None:
            part = rows.part(run)
            cells = cells_on(axis, part.owners() + run.start, part.numbers)
            levels = np.rint((store.values[part.codes] - expected(cells)) / step).clip(-half, half)
            codes[rows.entries(run)] = levels + half
            advance(run.stop - run.start)

        parallel(round_run, rows.tasks())
    return Grid(rows._replace(codes=codes), np.arange(-half, half + 1), 0.0, step)


def cells_on(axis: Axis, members: Ints, others: Ints) -> Cells:
    """Undated cells from numbers on one axis and on the other."""
    return Cells.of(members, others) if axis == Axis.USER else Cells.of(others, members)
