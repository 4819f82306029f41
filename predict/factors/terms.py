"""μ + b_u + b_i + q_i·p_u: the form that most factor models end in, and how it is scored."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.models.model import Newcomer
from ptree.runtime.jit import inline, kernel
from ptree.runtime.threads import chunks, parallel
from ptree.runtime.vectors import dot, matrix_of
from ptree.store.pairs import Cells
from ptree.store.store import Store

_CELLS_A_TASK = 1 << 16
_USERS_A_TASK = 64
_ITEMS_IN_CACHE = 128


class Units(NamedTuple):
    """Models learn standard scores, so that one setting suits every scale."""

    mean: float
    deviation: float

    @classmethod
    def of(cls, store: Store) -> "Units":
        return cls(store.mean, store.deviation if len(store.values) > 1 else 1.0)

    def standard(self, ratings: Floats) -> Floats:
        return ((ratings - self.mean) / self.deviation).astype(np.float32)

    def ratings(self, standard: Floats) -> Floats:
        return self.mean + self.deviation * standard


class Side(NamedTuple):
    """The terms of the users, or of the items."""

    vectors: Floats  # a padded float32 matrix
    biases: Floats

    @classmethod
    def of(cls, terms: Floats, factors: int) -> "Side":
        """From rows that each hold a vector and then a bias."""
        return cls(matrix_of(terms[:, :factors]), terms[:, factors].astype(np.float32))


class Factors(NamedTuple):
    units: Units
    users: Side
    items: Side

    def score(self, cells: Cells) -> Floats:
        return scores_of(cells, lambda part, out: _score(self, part.users, part.items, out))

    def score_items(self, users: Ints) -> Floats:
        users = users.astype(np.int32)
        scores = np.empty((len(users), len(self.items.biases)))
        runs = chunks(len(users), _USERS_A_TASK)
        parallel(lambda run: _score_items(self, users[run], scores[run]), runs)
        return scores

    def score_user(self, user: Side, items: Ints) -> Floats:
        """Scores for the one user of another side."""
        return self._replace(users=user).score(Cells.of(np.zeros_like(items), items))

    def folded_in(self, newcomer: Newcomer, penalties: Floats, centre: Floats | float = 0) -> Side:
        """A new user's terms, by ridge regression on the items' vectors and a constant.

        `penalties` and `centre` give the prior of each factor, and then that of the bias.
        """
        factors = len(penalties) - 1
        design = np.ones((len(newcomer.items), factors + 1))
        design[:, :factors] = self.items.vectors[newcomer.items, :factors]
        targets = self.units.standard(newcomer.ratings) - self.items.biases[newcomer.items]
        gram = design.T @ design + np.diag(penalties)
        terms = np.linalg.solve(gram, design.T @ targets + penalties * centre)
        return Side.of(terms[None], factors)


def scores_of(cells: Cells, fill: Callable[[Cells, Floats], None]) -> Floats:
    """The scores that `fill` writes for each run of cells."""
    users, items = (np.ascontiguousarray(numbers, np.int32) for numbers in cells[:2])
    cells = Cells(users, items, np.ascontiguousarray(cells.dates, np.uint32))
    scores = np.empty(cells.size)
    parallel(lambda run: fill(cells.take(run), scores[run]), chunks(cells.size, _CELLS_A_TASK))
    return scores


@inline
def _rating(factors: Factors, user: int, item: int) -> float:
    units, users, items = factors
    taste = dot(users.vectors, user, items.vectors, item)
    return float(units.mean + units.deviation * (users.biases[user] + items.biases[item] + taste))


@kernel
def _score(factors: Factors, users: Ints, items: Ints, scores: Floats) -> None:
    for cell in range(len(scores)):
        scores[cell] = _rating(factors, users[cell], items[cell])


@kernel
def _score_items(factors: Factors, users: Ints, scores: Floats) -> None:
    for first in range(0, scores.shape[1], _ITEMS_IN_CACHE):
        for place in range(len(users)):
            user, row = users[place], scores[place, first : first + _ITEMS_IN_CACHE]
            for offset in range(len(row)):
                row[offset] = _rating(factors, user, first + offset)
