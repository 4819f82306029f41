"""Which item to ask about next: one that is likely to be known, and on which people disagree."""

from collections.abc import Mapping
from enum import Enum, auto
from functools import lru_cache

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.bitmaps.tree import PTree
from ptree.errors import InputError
from ptree.predict.ranking.liking import least_liked
from ptree.predict.ranking.newcomers import Answer
from ptree.runtime.jit import kernel
from ptree.store.columns import rating_column
from ptree.store.rows import Axis, Rows, row
from ptree.store.store import Mark, Store

FEWEST_PEERS = 50

_SHRINKAGE = 10.0  # users' worth of pull from a group's figures towards everyone's
_KEPT_TREES = 4096


class Reaction(Enum):
    LIKED = auto()
    DISLIKED = auto()
    NOT_SEEN = auto()


class Questions:
    """The fixed list and the adaptive one, by item number."""

    def __init__(self, store: Store) -> None:
        if store.clicks:
            raise InputError("onboarding needs ratings, and these are clicks")
        if not len(store):
            raise InputError("there are no ratings to choose questions from")
        self._store, self._liked = store, least_liked(store)
        self._everyone = PTree.from_flags(store.sizes(Axis.USER) > 0)
        self._tree = lru_cache(_KEPT_TREES)(self._answered_alike)
        self._centred = store.values - store.mean
        counts, squares = self._spread(self._everyone)
        self.chances = counts / self._everyone.count()
        self.variances = _shrunk(squares, counts - 1, store.deviation**2)
        merits = _merits(self.chances, self.variances)
        self.fixed: Ints = np.argsort(-merits, kind="stable")[: np.count_nonzero(counts)]

    def after(self, answers: Mapping[int, Answer], adaptive: bool = True) -> int | None:
        """The next item, or `None` once every item has been asked."""
        left = self.fixed[~np.isin(self.fixed, list(answers))]
        if not len(left):
            return None
        peers = self.peers(answers) if adaptive else self._everyone
        if peers.count() == self._everyone.count():
            return int(left[0])
        counts, squares = self._spread(peers)
        chances = _shrunk(counts, peers.count(), self.chances)
        variances = _shrunk(squares, counts - 1, self.variances)
        return int(left[_merits(chances, variances)[left].argmax()])

    def peers(self, answers: Mapping[int, Answer]) -> PTree:
        """The users who answered alike: the rarest answers first, less any that leave too few."""
        trees = [self._tree(item, self._reaction(answers[item])) for item in sorted(answers)]
        peers = self._everyone
        for tree in sorted(trees, key=PTree.count):
            if (narrowed := peers & tree).count() >= FEWEST_PEERS:
                peers = narrowed
        return peers

    def _reaction(self, answer: Answer) -> Reaction:
        if isinstance(answer, Mark):
            return Reaction.NOT_SEEN
        return Reaction.LIKED if answer >= self._liked else Reaction.DISLIKED

    def _answered_alike(self, item: int, reaction: Reaction) -> PTree:
        ratings = rating_column(self._store, Axis.ITEM, item)
        if reaction is Reaction.NOT_SEEN:
            return ~ratings.support
        return ratings >= self._liked if reaction is Reaction.LIKED else ratings < self._liked

    def _spread(self, users: PTree) -> tuple[Floats, Floats]:
        """For each item, its raters among the users, and their squares about their own mean."""
        moments = np.zeros((len(self._store.items), 3))
        members = users.numbers().astype(np.int64)
        _add_moments(self._store.rows(Axis.USER), members, self._centred, moments)
        counts, sums, squares = moments.T
        return counts, squares - sums**2 / np.maximum(counts, 1)


def _shrunk(totals: Floats, counts: Floats | int, prior: Floats | float) -> Floats:
    return (totals + _SHRINKAGE * prior) / (np.maximum(counts, 0) + _SHRINKAGE)


def _merits(chances: Floats, variances: Floats) -> Floats:
    return chances * variances


@kernel
def _add_moments(rows: Rows, users: Ints, values: Floats, moments: Floats) -> None:
    for user in users:
        items, codes = row(rows, user)
        for i in range(len(items)):
            value = values[codes[i]]
            moments[items[i], 0] += 1
            moments[items[i], 1] += value
            moments[items[i], 2] += value * value
