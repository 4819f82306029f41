"""The two models that every other has to beat."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from ptree.arrays import Floats, Ints
from ptree.predict.models.biases import SHRINKAGE, SWEEPS, Biases, fit_biases
from ptree.predict.models.model import Model, Newcomer
from ptree.predict.models.settings import Settings
from ptree.store.pairs import Cells
from ptree.store.store import Store


class Constant(NamedTuple):
    mean: float


class Mean(Model[Settings, Constant]):
    """μ, the mean of all ratings."""

    name = "mean"
    Settings = Settings
    Learned = Constant

    def learn(self, store: Store, known: Cells | None) -> Constant:
        return Constant(store.mean)

    def score(self, cells: Cells) -> Floats:
        return np.full(cells.size, self.learned.mean)

    def score_items(self, users: Ints) -> Floats:
        return np.full((len(users), len(self.store.items)), self.learned.mean)

    def score_newcomer(self, newcomer: Newcomer, items: Ints) -> Floats:
        return np.full(len(items), self.learned.mean)

    def fall_back(self, cells: Cells) -> Floats:
        return self.score(cells)


class BaselineSettings(Settings):
    user_shrinkage: float = Field(
        SHRINKAGE, ge=0, description="Ratings' worth of pull towards 0 on a user's bias."
    )
    item_shrinkage: float = Field(SHRINKAGE, ge=0, description="The same for an item's bias.")
    sweeps: int = Field(SWEEPS, ge=1, description="Alternations between items and users.")


class Baseline(Model[BaselineSettings, Biases]):
    """μ + b_u + b_i, with shrunk biases."""

    name = "baseline"
    Settings = BaselineSettings
    Learned = Biases

    def learn(self, store: Store, known: Cells | None) -> Biases:
        return fit_biases(store, **self.settings.model_dump())

    def score(self, cells: Cells) -> Floats:
        return self.learned.score(cells)

    def score_items(self, users: Ints) -> Floats:
        biases = self.learned
        return (biases.mean + biases.users[users, None]) + biases.items

    def score_newcomer(self, newcomer: Newcomer, items: Ints) -> Floats:
        biases = self.learned
        bias = biases.newcomer(newcomer.items, newcomer.ratings, self.settings.user_shrinkage)
        return biases.mean + bias + biases.items[items]

    def fallback_biases(self) -> Biases:
        return self.learned
