"""timeSVD++: biases and tastes that drift, and that differ from day to day."""

from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from ptree.arrays import Floats
from ptree.errors import InputError
from ptree.predict.factors.descent import Rates
from ptree.predict.factors.drift import Drift
from ptree.predict.factors.drift_descent import Kinds, Problem, descend_in_time
from ptree.predict.factors.history import History
from ptree.predict.factors.strata import Block
from ptree.predict.factors.svdpp import ImplicitModel, SVDppSettings, SVDppTrainer
from ptree.predict.factors.terms import Factors
from ptree.predict.factors.timeline import Timeline
from ptree.predict.factors.training import Lesson
from ptree.predict.models.settings import Settings
from ptree.runtime.vectors import width_of
from ptree.store.dates import NO_DATE
from ptree.store.pairs import Cells
from ptree.store.store import Store

_KINDS_OF_VARIANT = {
    "A": ("bin_bias", "slope"),
    "B": ("bin_bias", "slope", "day_bias"),
    "C": ("bin_bias", "slope", "day_bias", "slope_vector"),
    "full": Kinds._fields,
}

# Each kind's share of the learning rate.
_PACES = Kinds(
    slope=0.05,
    day_bias=0.3,
    bin_bias=0.1,
    scale=0.3,
    day_scale=0.3,
    frequency_bias=0.1,
    slope_vector=0.04,
    day_vector=0.3,
)


def _penalty(default: float, terms: str) -> Any:
    return Field(default, ge=0, le=1e6, description=f"On {terms}.")


class TimePenalties(Settings):
    slope: float = _penalty(100, "α_u, the drift of a user's bias")
    day_bias: float = _penalty(12, "b_ut, a user's bias on one day")
    bin_bias: float = _penalty(200, "b_i,bin, an item's bias in one stretch of time")
    scale: float = _penalty(10, "c_u, a user's scale on the item's bias")
    day_scale: float = _penalty(10, "c_ut, that scale on one day")
    frequency_bias: float = _penalty(200, "b_if, an item's bias by how many ratings came that day")
    slope_vector: float = _penalty(300, "α_uk, the drift of a user's factors")
    day_vector: float = _penalty(20, "p_ut, a user's factors on one day")


class TimeSVDppSettings(SVDppSettings):
    variant: Literal["A", "B", "C", "full"] = Field(
        "full", description="A: drifting biases. B: and day biases. C: and drifting factors."
    )
    item_bins: int = Field(30, ge=1, le=1000, description="Stretches of time for items' biases.")
    penalties: TimePenalties = Field(
        TimePenalties(), description="On the squares of the time terms, in ratings' worth."
    )


class Timed(NamedTuple):
    factors: Factors  # for a cell without a date
    implicit: Floats
    drift: Drift
    history: History


class TimeSVDppTrainer(SVDppTrainer):
    def __init__(self, lesson: Lesson, settings: TimeSVDppSettings) -> None:
        super().__init__(lesson, settings)
        kinds = _KINDS_OF_VARIANT[settings.variant]
        self.paces = [pace * (kind in kinds) for kind, pace in _PACES._asdict().items()]
        self.timeline = Timeline(lesson.store, settings.item_bins)
        vectors = "slope_vector" in kinds, "day_vector" in kinds
        terms = self.timeline.blank_terms(settings.factors, *vectors)
        self.drift = Drift(self.factors, terms, self.timeline.clock)
        penalties = (getattr(settings.penalties, kind) for kind in Kinds._fields)
        self.time_loss = self.timeline.loss(Kinds._make(map(np.float32, penalties)))

    def descend(self, rates: Rates, block: Block) -> float:
        time_rates = Kinds._make(np.float32(pace * rates.vectors) for pace in self.paces)
        losses, width = (self.loss, self.time_loss), width_of(self.loss.anchors)
        problem = Problem(self.factors, self.drift.terms, *losses, rates, time_rates, width)
        return descend_in_time(problem, block)

    def score(self, cells: Cells) -> Floats:
        return _scores(self.factors, self.drift, cells)

    def learned(self, history: History) -> Timed:
        usual = self.timeline.usual(self.drift, self.settings.factors)
        return Timed(usual, self.implicit.vectors, self.drift, history)


class TimeSVDpp(ImplicitModel[TimeSVDppSettings]):
    """SVD++ with terms for time. Where a cell has no date, each is at its usual value."""

    name = "timesvd++"
    Settings = TimeSVDppSettings
    Learned = Timed
    uses_dates = True

    def learn(self, store: Store, known: Cells | None) -> Any:
        if store.dates is None or store.dates.min() == NO_DATE:
            raise InputError(
                f"{self.name} needs the ratings' dates, and these have none: "
                "add a date column, or use svd++"
            )
        return super().learn(store, known)

    def trainer(self, lesson: Lesson) -> TimeSVDppTrainer:
        return TimeSVDppTrainer(lesson, self.settings)

    def score(self, cells: Cells) -> Floats:
        return _scores(self.factors, self.learned.drift, cells)


def _scores(undated: Factors, drift: Drift, cells: Cells) -> Floats:
    is_dated, scores = cells.dates != NO_DATE, np.empty(cells.size)
    scores[is_dated] = drift.score(cells.take(is_dated))
    scores[~is_dated] = undated.score(cells.take(~is_dated))
    return scores
