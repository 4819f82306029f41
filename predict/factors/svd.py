"""Matrix factorisation by stochastic gradient descent."""

from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from ptree.arrays import Floats
from ptree.predict.factors.descent import Loss, Rates, Shares, descend
from ptree.predict.factors.factorised import (
    FactorModel,
    FactorTrainer,
    factor_count,
    starting_factors,
)
from ptree.predict.factors.penalties import noise_level
from ptree.predict.factors.strata import Block, Strata
from ptree.predict.factors.training import DescentSettings, Lesson
from ptree.predict.models.biases import Biases, fit_biases, shrunk_means
from ptree.predict.models.model import Newcomer
from ptree.runtime.vectors import blank
from ptree.store.rows import Axis
from ptree.store.store import Store

_BIAS_PACE = 0.3  # of the rate: the biases start at the baseline's, which are nearly right

_FROZEN = 1e12  # a penalty that holds a term at 0

BiasKind = Literal["learned", "none", "item-mean"]


class GradientSettings(DescentSettings):
    factors: int = factor_count(64)


class SVDSettings(GradientSettings):
    biases: BiasKind = Field(
        "learned", description="Learn b_u and b_i, do without, or centre on each item's mean."
    )


def starting_biases(store: Store, kind: BiasKind, shrinkage: float) -> Biases:
    if kind == "learned":
        return fit_biases(store, shrinkage, shrinkage)
    users, items = np.zeros(len(store.users)), np.zeros(len(store.items))
    if kind == "none":
        return Biases(store.mean, users, items)
    item_means = shrunk_means(store.rows(Axis.ITEM), store.values - store.mean, users, 0)
    return Biases(store.mean, users, item_means)


class SVDTrainer(FactorTrainer):
    def __init__(
        self, lesson: Lesson, settings: GradientSettings, biases: BiasKind = "learned"
    ) -> None:
        store = lesson.store
        self.settings, self.random = settings, np.random.default_rng(lesson.seed)
        self.bias_pace = _BIAS_PACE if biases == "learned" else 0
        start = starting_biases(store, biases, lesson.shrinkage)
        self.factors = starting_factors(store, start, settings.factors, self.random)
        values = self.factors.units.standard(store.values)
        shares = (
            Shares.of(lesson.regularisation, lesson.shrinkage, store.sizes(axis)) for axis in Axis
        )
        self.loss = Loss(store.rows(Axis.USER), values, blank(1, settings.factors), *shares)
        self.strata = Strata(store)

    def step(self, epoch: int) -> float:
        rate = self.settings.rate_at(epoch)
        rates = Rates(np.float32(rate), np.float32(rate * self.bias_pace))
        return self.strata.sweep(partial(self.descend, rates), self.random) / len(
            self.loss.rows.codes
        )

    def descend(self, rates: Rates, block: Block) -> float:
        return descend(self.factors, self.loss, rates, block)


class SVD(FactorModel[SVDSettings]):
    """μ + b_u + b_i + q_i·p_u, learned by stochastic gradient descent."""

    name = "svd"
    Settings = SVDSettings

    def trainer(self, lesson: Lesson) -> SVDTrainer:
        return SVDTrainer(lesson, self.settings, self.settings.biases)

    def first_regularisation(self, store: Store) -> float:
        return 0.22 * noise_level(store)

    def newcomer_prior(self, newcomer: Newcomer) -> tuple[Floats, Floats]:
        penalties, centre = super().newcomer_prior(newcomer)
        if self.settings.biases != "learned":
            penalties[-1] = _FROZEN
        return penalties, centre

    def fallback_biases(self) -> Biases:
        if self.settings.biases == "item-mean":
            return starting_biases(self.store, "item-mean", 0)
        return super().fallback_biases()
