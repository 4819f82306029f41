"""The trained models that end in μ + b_u + b_i + q_i·p_u."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from ptree.arrays import Floats, Ints
from ptree.predict.factors.history import History
from ptree.predict.factors.penalties import newcomer_penalties, noise_level
from ptree.predict.factors.terms import Factors, Side, Units
from ptree.predict.factors.training import Trained, Trainer, TrainingSettingsT
from ptree.predict.models.biases import Biases, fit_biases
from ptree.predict.models.model import Newcomer
from ptree.runtime.vectors import blank
from ptree.store.pairs import Cells
from ptree.store.store import Store

_WIDEST_START = 0.03


class Factorised(NamedTuple):
    factors: Factors
    history: History


def factor_count(default: int) -> Any:
    """The setting `factors`."""
    return Field(default, ge=1, le=1024, description="The length of a user's or item's vector.")


def starting_factors(
    store: Store, biases: Biases, factors: int, random: np.random.Generator
) -> Factors:
    """Given biases, and vectors so short that the strongest factors grow before noise does."""
    units, spread = Units.of(store), min(0.1 * noise_level(store) ** 2, _WIDEST_START)

    def side(own_biases: Floats) -> Side:
        vectors = blank(len(own_biases), factors)
        vectors[:, :factors] = spread * random.standard_normal((len(vectors), factors), np.float32)
        return Side(vectors, (own_biases / units.deviation).astype(np.float32))

    return Factors(units, side(biases.users), side(biases.items))


class FactorTrainer(Trainer):
    factors: Factors

    def score(self, cells: Cells) -> Floats:
        return self.factors.score(cells)

    def learned(self, history: History) -> Any:
        return Factorised(self.factors, history)


class FactorModel(Trained[TrainingSettingsT, Any]):
    """Its settings include `factors`, and what it learns has the fields of `Factorised`."""

    Learned: ClassVar[type[Any]] = Factorised

    @property
    def factors(self) -> Factors:
        factors: Factors = self.learned.factors
        return factors

    @property
    def rank(self) -> int:
        return int(self.settings.factors)  # type: ignore[attr-defined]

    def score(self, cells: Cells) -> Floats:
        return self.factors.score(cells)

    def score_items(self, users: Ints) -> Floats:
        return self.factors.score_items(users)

    def fallback_biases(self) -> Biases:
        shrinkage = self.learned.history.chosen["shrinkage"]
        return fit_biases(self.store, shrinkage, shrinkage)

    def item_factors(self) -> Floats:
        return self.factors.items.vectors[:, : self.rank]

    def score_newcomer(self, newcomer: Newcomer, items: Ints) -> Floats:
        user = self.factors.folded_in(newcomer, *self.newcomer_prior(newcomer))
        return self.factors.score_user(user, items)

    def newcomer_prior(self, newcomer: Newcomer) -> tuple[Floats, Floats]:
        """The penalties on a new user's factors and bias, and the values that they pull towards."""
        chosen, size = self.learned.history.chosen, len(newcomer.items)
        penalties = newcomer_penalties(
            chosen["regularisation"], chosen["shrinkage"], size, self.rank
        )
        return penalties, np.zeros(self.rank + 1)
