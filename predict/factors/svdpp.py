"""SVD++: a user's vector is drawn towards what the choice of items implies."""

from typing import Any, NamedTuple

from pydantic import Field

from ptree.arrays import Floats
from ptree.predict.factors.factorised import FactorModel
from ptree.predict.factors.history import History
from ptree.predict.factors.implicit import ImplicitTerms, chosen_rows, implied_by
from ptree.predict.factors.penalties import noise_level, vector_penalties
from ptree.predict.factors.svd import GradientSettings, SVDTrainer
from ptree.predict.factors.terms import Factors
from ptree.predict.factors.training import Lesson, TrainingSettingsT
from ptree.predict.models.model import Newcomer
from ptree.store.rows import Axis
from ptree.store.store import Store

_IMPLICIT_PACE = 0.15  # of the rate: a y_j is stepped by every user who chose it


class SVDppSettings(GradientSettings):
    implicit_penalty: float = Field(
        100.0, gt=0, le=1e4, description="The penalty on |y_j|², as a multiple of regularisation."
    )


class Implied(NamedTuple):
    factors: Factors  # a user's vector includes the implicit sum
    implicit: Floats  # y_j
    history: History


class SVDppTrainer(SVDTrainer):
    def __init__(self, lesson: Lesson, settings: SVDppSettings) -> None:
        super().__init__(lesson, settings)
        store, regularisation = lesson.store, lesson.regularisation
        self.implicit = ImplicitTerms(
            chosen_rows(store.rows(Axis.USER), lesson.known),
            len(store.items),
            vector_penalties(regularisation, store.sizes(Axis.USER)),
            regularisation * settings.implicit_penalty,
            settings.factors,
        )
        self.loss = self.loss._replace(anchors=self.implicit.anchors)

    def step(self, epoch: int) -> float:
        error = super().step(epoch)
        self.implicit.step(
            self.factors.users.vectors, _IMPLICIT_PACE * self.settings.rate_at(epoch)
        )
        return error

    def learned(self, history: History) -> Any:
        return Implied(self.factors, self.implicit.vectors, history)


class ImplicitModel(FactorModel[TrainingSettingsT]):
    """What it learns has the fields of `Implied`."""

    def first_regularisation(self, store: Store) -> float:
        return 0.3 * noise_level(store)

    def newcomer_prior(self, newcomer: Newcomer) -> tuple[Floats, Floats]:
        penalties, centre = super().newcomer_prior(newcomer)
        centre[:-1] = implied_by(self.learned.implicit, newcomer.items)[: self.rank]
        return penalties, centre


class SVDpp(ImplicitModel[SVDppSettings]):
    """μ + b_u + b_i + q_i·(p_u + |N(u)|^−½ Σ y_j)."""

    name = "svd++"
    Settings = SVDppSettings
    Learned = Implied

    def trainer(self, lesson: Lesson) -> SVDppTrainer:
        return SVDppTrainer(lesson, self.settings)
