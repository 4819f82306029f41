"""Alternating least squares with biases."""

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.factors.factorised import FactorModel, FactorTrainer, factor_count
from ptree.predict.factors.penalties import noise_level, vector_penalties
from ptree.predict.factors.squares import Others, Priors, blank_terms, solve, solving_tasks
from ptree.predict.factors.terms import Factors, Side, Units
from ptree.predict.factors.training import Lesson, TrainingSettings
from ptree.runtime.threads import parallel
from ptree.store.rows import Axis
from ptree.store.store import Store

_START = 0.03


class ALSSettings(TrainingSettings):
    factors: int = factor_count(30)


class ALSTrainer(FactorTrainer):
    def __init__(self, lesson: Lesson, rank: int) -> None:
        self.lesson, self.rank, self.units = lesson, rank, Units.of(lesson.store)
        self.terms = [blank_terms(len(lesson.store.ids(axis)), rank) for axis in Axis]
        users = self.terms[Axis.USER][:, :rank]
        users[:] = _START * np.random.default_rng(lesson.seed).standard_normal(users.shape)

    @property
    def factors(self) -> Factors:  # type: ignore[override]
        return Factors(self.units, *(Side.of(terms, self.rank) for terms in self.terms))

    def step(self, epoch: int) -> float:
        self.solve_side(Axis.ITEM)
        return self.solve_side(Axis.USER) / len(self.lesson.store)

    def solve_side(self, axis: Axis) -> float:
        """Give one side its best terms for the other's. Returns the sum of squared errors."""
        rows, fixed = self.lesson.store.rows(axis), self.terms[axis.other]
        others = Others(fixed, np.ones(len(fixed), np.float32), self.rank)
        values = self.units.standard(self.lesson.store.values)

        def solve_run(run: slice) -> float:
            part, solved = rows.part(run), self.terms[axis][run]
            penalties, nothing = self._penalties(part.sizes), np.zeros_like(solved)
            priors = Priors(penalties, nothing, nothing)
            least = solve(part, values.take(part.codes), others, priors, solved)
            return least - float((penalties * solved**2).sum())

        return max(sum(parallel(solve_run, solving_tasks(rows))), 0)

    def vector_penalties(self, sizes: Ints) -> Floats:
        return vector_penalties(self.lesson.regularisation, sizes)

    def _penalties(self, sizes: Ints) -> Floats:
        penalties = blank_terms(len(sizes), self.rank)
        penalties[:, : self.rank] = self.vector_penalties(sizes)[:, None]
        penalties[:, self.rank] = self.lesson.shrinkage
        return penalties


class ALS(FactorModel[ALSSettings]):
    """μ + b_u + b_i + q_i·p_u, with each side in turn solved exactly."""

    name = "als"
    Settings = ALSSettings
    most_epochs = 20
    patience = 2

    def trainer(self, lesson: Lesson) -> ALSTrainer:
        return ALSTrainer(lesson, self.settings.factors)

    def first_regularisation(self, store: Store) -> float:
        return 0.3 * noise_level(store)
