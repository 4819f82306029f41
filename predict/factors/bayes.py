"""Bayesian factorisation with implicit terms on both sides, and terms for time."""

from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field

from ptree.arrays import Floats, Ints
from ptree.predict.factors.factorised import factor_count
from ptree.predict.factors.gibbs import Sampler
from ptree.predict.factors.history import History
from ptree.predict.factors.implicit import chosen_rows, implied_by
from ptree.predict.factors.moods import calendars
from ptree.predict.factors.posterior import Collector, Posterior
from ptree.predict.factors.terms import Factors, Side, Units, scores_of
from ptree.predict.models.answers import Estimates
from ptree.predict.models.model import Model, Newcomer
from ptree.predict.models.settings import Settings
from ptree.runtime.progress import task
from ptree.runtime.vectors import matrix_of
from ptree.store.dates import NO_DATE, SECONDS_A_DAY
from ptree.store.pairs import Cells
from ptree.store.rows import Axis
from ptree.store.store import Store


class BayesSettings(Settings):
    factors: int = factor_count(30)
    sweeps: int = Field(100, ge=1, le=100_000, description="Draws of every term.")
    burn_in: float = Field(0.15, ge=0, lt=1, description="The share of sweeps that is thrown away.")
    snapshots: int = Field(
        4, ge=1, le=100, description="Stretches of sweeps whose mean factors are kept apart."
    )
    time: bool = Field(True, description="Learn terms for time, if the ratings have dates.")
    periods: list[Annotated[int, Field(ge=1, le=NO_DATE)]] = Field(
        [90 * SECONDS_A_DAY, SECONDS_A_DAY, 3600, 300, 30, 1],
        description="Lengths in seconds. A user has a bias for each such period with a rating.",
    )
    item_bins: int = Field(
        10, ge=0, le=1000, description="Stretches of time that each have a bias for every item."
    )


class Bayes(Model[BayesSettings, Posterior]):
    """The posterior mean of μ + b_u + b_i + q_i·p_u + time terms, by Gibbs sampling."""

    name = "bayes"
    Settings = BayesSettings
    Learned = Posterior
    uses_dates = True

    def learn(self, store: Store, known: Cells | None) -> Posterior:
        settings, sampler = self.settings, self.sampler(store, known)
        collector, errors = Collector(sampler, Units.of(store)), []
        kept = np.arange(int(settings.burn_in * settings.sweeps), settings.sweeps)
        ends = {run[-1] for run in np.array_split(kept, min(settings.snapshots, len(kept)))}
        with task(f"sampling {self.name}", settings.sweeps) as advance:
            for sweep in range(settings.sweeps):
                sampler.sweep()
                errors.append(store.deviation * sampler.squared_error**0.5)
                if sweep >= kept[0]:
                    collector.add_draw()
                if sweep in ends:
                    collector.close_snapshot()
                advance(status=f"sweep {sweep + 1}, training RMSE {errors[-1]:.4f}")
        return collector.posterior(History(errors, [], {}))

    def sampler(self, store: Store, known: Cells | None) -> Sampler:
        settings = self.settings
        is_timed = settings.time and store.dates is not None
        times = calendars(store, settings.periods, settings.item_bins) if is_timed else ()
        chosen = chosen_rows(store.rows(Axis.USER), known)
        return Sampler(store, chosen, times, settings.factors, self.seed)

    def score(self, cells: Cells) -> Floats:
        scores = self.learned.factors.score(cells)
        return scores + scores_of(cells, self._fill_moods) if self.learned.moods else scores

    def estimate(self, cells: Cells) -> Estimates:
        """The evidence is the posterior deviation of the score, and that of a rating around it."""
        doubts, noise = (
            [by[axis][cells[axis]] for axis in Axis]
            for by in (self.learned.doubts, self.learned.noise)
        )
        evidence = np.column_stack([np.sqrt(np.add(*doubts)), np.multiply(*noise)])
        return Estimates(self.score(cells), evidence=evidence)

    def score_items(self, users: Ints) -> Floats:
        return self.learned.factors.score_items(users)

    def item_factors(self) -> Floats:
        width = self.settings.factors * len(self.learned.priors)
        return self.learned.factors.items.vectors[:, :width]

    def score_newcomer(self, newcomer: Newcomer, items: Ints) -> Floats:
        scores = []
        for factors, prior in zip(self._snapshots, self.learned.priors, strict=True):
            centre = implied_by(prior.implicit, newcomer.items, prior.means, prior.typical)
            user = factors.folded_in(newcomer, prior.penalties, centre)
            scores.append(factors.score_user(user, items))
        mean: Floats = np.mean(scores, axis=0)
        return mean

    @cached_property
    def _snapshots(self) -> list[Factors]:
        """The items' side of each snapshot."""
        factors, parts = (
            self.learned.factors,
            np.hsplit(self.item_factors(), len(self.learned.priors)),
        )
        return [factors._replace(items=Side(matrix_of(p), factors.items.biases)) for p in parts]

    def _fill_moods(self, cells: Cells, shifts: Floats) -> None:
        """How far each cell's own time terms are from the usual ones."""
        users, items = self.learned.usual_moods
        shifts[:] = -users[cells.users] - items[cells.items]
        for mood in self.learned.moods:
            shifts += mood.at(cells)
        shifts[cells.dates == NO_DATE] = 0
