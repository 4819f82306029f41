"""Implicit terms: what the choice of items says of a user, whatever the ratings were.

They enter as the centre of a user's prior, |N(u)|^−½ Σ y_j. That is the same model as adding them
to the user's vector, but the ratings and the y_j can then be learned in separate, simple passes.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.runtime.jit import kernel
from ptree.runtime.threads import chunks, parallel
from ptree.runtime.vectors import (
    LANES,
    Single,
    Width,
    add_to_row,
    blank,
    read_row,
    read_wide,
    width_of,
    write,
    zeros,
)
from ptree.runtime.words import prefetch
from ptree.store.pairs import Cells
from ptree.store.rows import ABSENT, Rows, row, starts_of

_STRIP = 2 * LANES  # factors
_FIRST_ANSWERS = 10  # that earn the implicit terms half their weight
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


def implied_by(
    implicit: Floats, items: Ints, offset: Floats | float = 0, typical: Floats | float = 0
) -> Floats:
    """The centre of a newcomer's prior: offset + |N|^−½ Σ y_j, shrunk towards a typical user.

    The y_j were learned from whole histories, and a few first answers say much less.
    """
    implied = offset + implicit[items].sum(axis=0, dtype=np.float64) / np.sqrt(max(len(items), 1))
    centre: Floats = typical + len(items) / (len(items) + _FIRST_ANSWERS) * (implied - typical)
    return centre


class Regression(NamedTuple):
    chosen: Rows
    scales: Floats
    pulls: Floats


class ImplicitTerms:
    """Gradient descent on ½ Σ pull_u |p_u − scale_u Σ y_j|² + ½ penalty Σ|y_j|², a step a user."""

    def __init__(
        self, chosen: Rows, items: int, pulls: Floats, penalty: float, factors: int
    ) -> None:
        self.regression = Regression(chosen, inverse_roots(chosen.sizes), pulls)
        self.penalty = penalty
        self.anchors = blank(chosen.height, factors)
        # Each factor is a problem of its own, and a strip of them is small enough for the cache.
        self.strips = {
            run.start: blank(items, run.stop - run.start) for run in chunks(factors, _STRIP)
        }

    @property
    def vectors(self) -> Floats:
        return np.hstack(list(self.strips.values()))

    def step(self, tastes: Floats, rate: float) -> None:
        """Move the y_j towards the users' vectors. Each vector then moves with its anchor."""

        def step_strip(column: int) -> None:
            strip, users = self.strips[column], (tastes, self.anchors)
            strip /= 1 + rate * self.penalty
            _step(self.regression, np.float32(rate), users, column, strip, width_of(strip))

        parallel(step_strip, self.strips)


@kernel
def _step(
    loss: Regression,
    rate: Single,
    users: tuple[Floats, Floats],
    column: int,
    strip: Floats,
    width: Width,
) -> None:
    tastes, anchors = users
    for user in range(len(tastes)):
        for ahead in range(column, column + strip.shape[1], LANES):
            prefetch(tastes, (user + _USERS_AHEAD) * tastes.shape[1] + ahead)
            prefetch(anchors, (user + _USERS_AHEAD) * tastes.shape[1] + ahead)
        items, scale = row(loss.chosen, user)[0], loss.scales[user]
        summed = zeros(width)
        for item in items:
            summed += read_row(strip, item, width)
        # A longer step would carry a busy user's anchor past the vector that it seeks.
        reach = min(rate * loss.pulls[user], _LONGEST_STEP)
        taste = read_wide(tastes, user, column, width)
        move = reach * (taste - scale * summed)
        for item in items:
            add_to_row(strip, item, scale * move, width)
        anchor = scale * summed + move
        write(tastes, user, column, taste + anchor - read_wide(anchors, user, column, width))
        write(anchors, user, column, anchor)
