"""Implicit terms: what the choice of items says of a user, whatever the ratings were.

They enter as the centre of a user's prior, |N(u)|^−½ Σ y_j. That is the same model as adding them
to the user's vector, but the ratings and the y_j can then be learned in separate, simple passes.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.factors.vectors import LANES, Vector, blank, read, write, zeros
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import parallel
from ptree.runtime.words import prefetch
from ptree.store.pairs import Cells
from ptree.store.rows import ABSENT, Rows, row, starts_of

_USERS_AHEAD = 4
_LONGEST_STEP = np.float32(0.5)


def chosen_rows(rows: Rows, known: Cells | None, hidden_code: int = 0) -> Rows:
    """N(u): each user's rated items, followed by those only known to be rated."""
    if known is None:
        return rows
    hidden = known.take(rows.find(known.users, known.items) == ABSENT)
    keys = np.unique(hidden.users.astype(np.int64) << 32 | hidden.items)
    users, items = keys >> 32, keys.astype(np.uint32)
    starts = starts_of(rows.sizes + np.bincount(users, minlength=rows.height))
    ends = rows.starts[users + 1]
    return Rows(
        starts, np.insert(rows.numbers, ends, items), np.insert(rows.codes, ends, hidden_code)
    )


def inverse_roots(sizes: Ints) -> Floats:
    return (1 / np.sqrt(np.maximum(sizes, 1))).astype(np.float32)


def implied_by(implicit: Floats, items: Ints) -> Floats:
    """|N|^−½ Σ y_j over some items."""
    summed: Floats = implicit[items].sum(axis=0, dtype=np.float64)
    return summed / np.sqrt(max(len(items), 1))


class Regression(NamedTuple):
    chosen: Rows
    scales: Floats
    pulls: Floats


class ImplicitTerms:
    """Gradient descent on ½ Σ pull_u |p_u − scale_u Σ y_j|² + ½ penalty Σ|y_j|², a step a user."""

    def __init__(self, chosen: Rows, items: int, pulls: Floats, penalty: float, factors: int) -> None:
        self.regression = Regression(chosen, inverse_roots(chosen.sizes), pulls)
        self.penalty = penalty
        self.anchors = blank(chosen.height, factors)
        # Each factor is a problem of its own, and a strip of sixteen is small enough for the cache.
        self.strips = {column: blank(items, LANES) for column in range(0, factors, LANES)}

    @property
    def vectors(self) -> Floats:
        return np.hstack(list(self.strips.values()))

    def step(self, tastes: Floats, rate: float) -> None:
        """Move the y_j towards the users' vectors. Each vector then moves with its anchor."""

        def step_strip(column: int) -> None:
            strip = self.strips[column]
            strip /= 1 + rate * self.penalty
            _step(self.regression, np.float32(rate), tastes, self.anchors, column, strip)

        parallel(step_strip, self.strips)


@kernel
def _step(
    loss: Regression, rate: float, tastes: Floats, anchors: Floats, column: int, strip: Floats
) -> None:
    for user in range(len(tastes)):
        coming = (user + _USERS_AHEAD) * tastes.shape[1] + column
        prefetch(tastes, coming)
        prefetch(anchors, coming)
        items, scale = row(loss.chosen, user)[0], loss.scales[user]
        anchor = scale * _summed(strip, items)
        # A longer step would carry a busy user's anchor past the vector that it seeks.
        reach = min(rate * loss.pulls[user], _LONGEST_STEP)
        taste = read(tastes, user, column)
        move = reach * (taste - anchor)
        write(tastes, user, column, taste - read(anchors, user, column) + (anchor + move))
        write(anchors, user, column, anchor + move)
        step = scale * move
        for place in range(len(items)):
            write(strip, items[place], 0, read(strip, items[place], 0) + step)


@inline
def _summed(strip: Floats, items: Ints) -> Vector:
    """Two sums, so that each addition need not wait for the last."""
    even, odd = zeros(), zeros()
    for pair in range(len(items) >> 1):
        even += read(strip, items[2 * pair], 0)
        odd += read(strip, items[2 * pair + 1], 0)
    if len(items) & 1:
        even += read(strip, items[len(items) - 1], 0)
    return even + odd
