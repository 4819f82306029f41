"""Which item to ask about next: one that is likely to be known, and on which people disagree."""

from collections.abc import Mapping
from enum import Enum, auto
from functools import cache, lru_cache

import numpy as np
from pyroaring import FrozenBitMap

from ptree.arrays import Floats, Ints
from ptree.bitmaps.tree import PTree
from ptree.engines.kinds import EngineName
from ptree.errors import InputError
from ptree.predict.onboarding.tastes import Tastes
from ptree.predict.ranking.liking import least_liked
from ptree.predict.ranking.newcomers import Answer
from ptree.runtime.jit import kernel
from ptree.store.columns import rating_column
from ptree.store.rows import Axis, Rows, row
from ptree.store.store import Mark, Store

FEWEST_PEERS = 50

_SHRINKAGE = 10.0  # users' worth of pull from a group's figures towards everyone's
_POOL = 1000  # the start of the fixed list, from which the adaptive one chooses
_KEPT_GROUPS = 4096
_CHANCE_POWER = 0.7  # below 1, since the best known items tell less than their gains promise


class Reaction(Enum):
    LIKED = auto()
    DISLIKED = auto()
    NOT_SEEN = auto()


class Questions:
    """The fixed list, by item number: from the greatest chance × variance down."""

    def __init__(self, store: Store) -> None:
        if store.clicks:
            raise InputError("onboarding needs ratings, and these are clicks")
        if not len(store):
            raise InputError("there are no ratings to choose questions from")
        self._store = store
        self._standard = (store.values - store.mean) / (store.deviation or 1)
        self._everyone = PTree.from_flags(store.sizes(Axis.USER) > 0)
        counts, squares = self._spread(self._everyone.numbers())
        self.chances = counts / self._everyone.count()
        self._variances = _shrunk(squares, counts - 1, 1.0)
        by_merit = np.argsort(-self.chances * self._variances, kind="stable")
        self.fixed: Ints = by_merit[: np.count_nonzero(counts)]

    @property
    def deviations(self) -> Floats:
        return np.sqrt(self._variances) * self._store.deviation

    def after(self, answers: Mapping[int, Answer]) -> int | None:
        """The next item, or `None` once every item has been asked."""
        return next((int(item) for item in self.fixed if item not in answers), None)

    def _spread(self, users: Ints) -> tuple[Floats, Floats]:
        """For each item, its raters among the users, and their squares about their own mean."""
        moments = np.zeros((len(self._store.items), 3))
        _add_moments(self._store.rows(Axis.USER), users.astype(np.int64), self._standard, moments)
        counts, sums, squares = moments.T
        return counts, squares - sums**2 / np.maximum(counts, 1)


class AdaptiveQuestions(Questions):
    """Chance and variance are those among the users who answered alike."""

    def __init__(self, store: Store, engine: EngineName = EngineName.AUTO) -> None:
        super().__init__(store)
        self._liked, self._pool = least_liked(store), self.fixed[:_POOL]
        self._tastes = Tastes(store, self._pool, self._variances[self._pool], engine)
        self._tree = cache(self._answered_alike)
        self._figures = lru_cache(_KEPT_GROUPS)(self._figures_among)  # interviews often start alike
        self._tree(int(self._pool[0]), Reaction.LIKED)  # the slices are made now, not mid-interview

    def after(self, answers: Mapping[int, Answer]) -> int | None:
        pool, is_asked = self._pool, np.isin(self._pool, list(answers))
        if is_asked.all():
            return super().after(answers)
        chances, disagreement = self._figures(self.peers(answers).to_roaring())
        rated = np.isin(pool, [item for item in answers if not isinstance(answers[item], Mark)])
        merits = chances**_CHANCE_POWER * np.sqrt(disagreement) * self._tastes.gains(rated, chances)
        return int(pool[np.where(is_asked, -np.inf, merits).argmax()])

    def peers(self, answers: Mapping[int, Answer]) -> PTree:
        """The users who answered alike: the rarest answers first, less any that leave too few."""
        trees = [self._tree(item, self._reaction(answers[item])) for item in sorted(answers)]
        peers = self._everyone
        for tree in sorted(trees, key=PTree.count):
            if (narrowed := peers & tree).count() >= FEWEST_PEERS:
                peers = narrowed
        return peers

    def _figures_among(self, peers: FrozenBitMap) -> tuple[Floats, Floats]:
        """The pool's chances, and its variances over everyone's."""
        pool, variances = self._pool, self._variances[self._pool]
        counts, squares = (
            f[pool] for f in self._spread(np.frombuffer(peers.to_array(), np.uint32))
        )
        chances = _shrunk(counts, len(peers), self.chances[pool])
        return chances, _shrunk(squares, counts - 1, variances) / variances

    def _reaction(self, answer: Answer) -> Reaction:
        if isinstance(answer, Mark):
            return Reaction.NOT_SEEN
        return Reaction.LIKED if answer >= self._liked else Reaction.DISLIKED

    def _answered_alike(self, item: int, reaction: Reaction) -> PTree:
        ratings = rating_column(self._store, Axis.ITEM, item)
        if reaction is Reaction.NOT_SEEN:
            return ~ratings.support
        return ratings >= self._liked if reaction is Reaction.LIKED else ratings < self._liked


def _shrunk(totals: Floats, counts: Floats | int, prior: Floats | float) -> Floats:
    return (totals + _SHRINKAGE * prior) / (np.maximum(counts, 0) + _SHRINKAGE)


@kernel
def _add_moments(rows: Rows, users: Ints, values: Floats, moments: Floats) -> None:
    for user in users:
        items, codes = row(rows, user)
        for i in range(len(items)):
            value = values[codes[i]]
            moments[items[i], 0] += 1
            moments[items[i], 1] += value
            moments[items[i], 2] += value * value
