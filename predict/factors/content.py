"""A ridge regression for each user on what the items are."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from ptree.arrays import Floats, Ints
from ptree.predict.factors.als import ALSTrainer
from ptree.predict.factors.factorised import FactorModel
from ptree.predict.factors.features import Features, item_features
from ptree.predict.factors.history import History
from ptree.predict.factors.terms import Factors
from ptree.predict.factors.training import Lesson, PenalisedSettings
from ptree.predict.models.biases import fit_biases
from ptree.predict.models.model import Newcomer
from ptree.store.ids import UNKNOWN
from ptree.store.pairs import Cells
from ptree.store.rows import Axis
from ptree.store.store import Store


class ContentSettings(PenalisedSettings):
    features: str | None = Field(
        None, description="A table of items, and then their features. Unset: genres and years."
    )


class Regressions(NamedTuple):
    factors: Factors  # the items' vectors are their features, and the users' are weights on those
    features: list[str]
    history: History


class ContentTrainer(ALSTrainer):
    """The users' half of an ALS epoch, against features and shrunk item biases."""

    def __init__(self, lesson: Lesson, features: Features) -> None:
        super().__init__(lesson, len(features.names))
        self.names = features.names
        biases = (
            fit_biases(lesson.store, lesson.shrinkage, lesson.shrinkage).items
            / self.units.deviation
        )
        self.terms[Axis.ITEM][:, : self.rank + 1] = np.column_stack([features.values, biases])

    def step(self, epoch: int) -> float:
        return self.solve_side(Axis.USER) / len(self.lesson.store)

    def vector_penalties(self, sizes: Ints) -> Floats:
        return np.full(len(sizes), self.lesson.regularisation)

    def learned(self, history: History) -> Regressions:
        return Regressions(self.factors, self.names, history)


class Content(FactorModel[ContentSettings]):
    """μ + b_u + b_i + w_u·x_i, where x_i is the item's features."""

    name = "content"
    Settings = ContentSettings
    Learned = Regressions

    _features: Features  # read once for all the trials of a fit

    @property
    def rank(self) -> int:
        return len(self.learned.features)

    def learn(self, store: Store, known: Cells | None) -> Regressions:
        self._features = item_features(store, self.settings.features)
        learned: Regressions = super().learn(store, known)
        return learned

    def trainer(self, lesson: Lesson) -> ContentTrainer:
        return ContentTrainer(lesson, self._features)

    def first_regularisation(self, store: Store) -> float:
        return 20.0

    def newcomer_prior(self, newcomer: Newcomer) -> tuple[Floats, Floats]:
        penalties, centre = super().newcomer_prior(newcomer)
        penalties[:-1] = self.learned.history.chosen["regularisation"]
        return penalties, centre

    def fall_back(self, cells: Cells) -> Floats:
        """An item needs no ratings to have features."""
        scores = super().fall_back(cells)
        listed = (cells.users != UNKNOWN) & (cells.items != UNKNOWN)
        scores[listed] = self.score(cells.take(listed))
        return scores
