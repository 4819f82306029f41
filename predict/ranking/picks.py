"""The model that ranks by the chance that a user both picks and likes an item."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import Field, field_validator
from threadpoolctl import threadpool_limits

from ptree.arrays import Floats, Ints
from ptree.errors import InputError
from ptree.predict.models.model import AnyModel, Model, Newcomer
from ptree.predict.models.registry import model_class
from ptree.predict.models.settings import Recipe, Settings
from ptree.predict.ranking.liking import least_liked, liked_shares
from ptree.predict.ranking.panels import Plan, plan_panels, suitable_inputs
from ptree.predict.ranking.weights import Panel, Weights
from ptree.runtime.progress import task
from ptree.runtime.threads import chunks, parallel
from ptree.store.ids import UNKNOWN
from ptree.store.pairs import Cells
from ptree.store.rows import Axis, Rows, starts_of
from ptree.store.store import Store

_PENALTY_FACTOR = 40.0
_USERS_A_TASK = 256


class PicksSettings(Settings):
    liked: float | None = Field(
        None, description="The lowest rating that counts as liked. Unset: 70% up the scale."
    )
    penalty: float | None = Field(
        None, gt=0, description="The ridge penalty. Unset: 40 √(mean ratings of a user)."
    )
    dropout: float = Field(
        1 / 3, ge=0, lt=1, description="Fit as if this share of each user's ratings were missing."
    )
    prior: float = Field(
        0.01, ge=0, description="The weight of the share of users who like an item."
    )
    head: int = Field(
        2048, ge=1, description="How many of the most rated items are solved jointly."
    )
    inputs: int | None = Field(
        None, ge=2, description="Items that each other item is regressed on. Unset: up to 1,024."
    )
    rater: Recipe = Field(
        "baseline", validate_default=True, description="The model of the rating beside each pick."
    )

    @field_validator("rater")
    @classmethod
    def _predicts_ratings(cls, rater: Recipe) -> Recipe:
        if model_class(rater["model"]).ranks_only:
            raise ValueError(f"{rater['model']} only ranks, so it predicts no rating")
        return rater


class Regression(NamedTuple):
    panels: list[Panel]
    liked: float
    penalty: float
    shares: Floats  # of the users who like each item
    rater: AnyModel | None  # none for clicks


class Picks(Model[PicksSettings, Regression]):
    """A ridge regression of each item's liked bit on the seen and liked bits of the others."""

    name = "picks"
    Settings = PicksSettings
    Learned = Regression
    ranks_only = True

    def learn(self, store: Store, known: Cells | None) -> Regression:
        # Imported here so that a saved model answers without loading LAPACK.
        from ptree.predict.ranking.gram import gram_matrix
        from ptree.predict.ranking.ridge import solve

        settings, liked = self.settings, self._least_liked(store)
        activity = len(store) / np.count_nonzero(store.sizes(Axis.USER))
        penalty = settings.penalty or _PENALTY_FACTOR * math.sqrt(activity)
        inputs, levels = settings.inputs or suitable_inputs(store), _levels(store, liked)
        store.rows(Axis.ITEM)  # once, and not by each thread

        def fit_panel(plan: Plan) -> Panel:
            gram = gram_matrix(store, plan.items, levels, self.engine)
            weights = solve(gram, plan.targets, penalty, settings.dropout)
            advance(len(plan.items) ** 2)
            return Panel(*plan, weights)

        # BLAS rounds differently on each number of threads, so each panel gets one.
        with threadpool_limits(1):
            plans = plan_panels(store, settings.head, inputs, penalty, self.seed)
            with task("fitting picks", sum(len(plan.items) ** 2 for plan in plans)) as advance:
                panels = parallel(fit_panel, plans)
        rater = None if store.clicks else self.sibling(settings.rater).fit(store, known=known)
        return Regression(panels, liked, penalty, liked_shares(store, liked), rater)

    def score(self, cells: Cells) -> Floats:
        users, places = np.unique(cells.users, return_inverse=True)
        scores = np.empty(cells.size)
        for run in chunks(len(users), _USERS_A_TASK):
            asked = np.flatnonzero((places >= run.start) & (places < run.stop))
            table = self.score_items(users[run])
            scores[asked] = table[places[asked] - run.start, cells.items[asked]]
        return scores

    def score_items(self, users: Ints) -> Floats:
        rated = self.store.sheet.rows_of(Axis.USER, users)
        return self._weights.scores(self._as_inputs(rated, self.store.values))

    def score_newcomer(self, newcomer: Newcomer, items: Ints) -> Floats:
        liked = _levels(self.store, self.learned.liked, newcomer.ratings)
        rated = Rows(starts_of(np.array([len(liked)])), newcomer.items.astype(np.uint32), liked)
        return self._weights.scores(rated)[0, items].astype(float)

    def fall_back(self, cells: Cells) -> Floats:
        return np.where(cells.items == UNKNOWN, 0.0, self.learned.shares[cells.items])

    def effects(self, rated: Rows, values: Floats, picks: Ints) -> Floats:
        """What each rating in row r adds to item `picks[r]`. With the prior, they are its score."""
        return self._weights.effects(self._as_inputs(rated, values), picks)

    @cached_property
    def _weights(self) -> Weights:
        return Weights(self.learned.panels, self.settings.prior * self.learned.shares)

    def _as_inputs(self, rated: Rows, values: Floats) -> Rows:
        return rated._replace(codes=_levels(self.store, self.learned.liked, values)[rated.codes])

    def _least_liked(self, store: Store) -> float:
        liked, highest = self.settings.liked, store.values[-1]
        if liked is None or store.clicks:
            return least_liked(store)
        if liked > highest:
            raise InputError(f"liked = {liked:g} is above the highest rating, {highest:g}")
        return liked


def _levels(store: Store, liked: float, ratings: Floats | None = None) -> Ints:
    """1 for a liked rating. Where all that is seen is liked, as with clicks, one bit says both."""
    given = store.values if ratings is None else ratings
    return ((given >= liked) & (store.values[0] < liked)).astype(np.uint16)
