"""`blend`: several models, weighted on a probe and then refitted on everything."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import Field

from ptree.arrays import Floats, Ints
from ptree.errors import InputError
from ptree.predict.blending.members import Split, bases_of, fitted_members
from ptree.predict.blending.mixing import Mixture
from ptree.predict.blending.probes import probe_of
from ptree.predict.blending.report import Line, report_of
from ptree.predict.blending.sessions import Correction, Diary
from ptree.predict.blending.stacking import Probe, stacked
from ptree.predict.factors.terms import Units
from ptree.predict.models.answers import Estimates
from ptree.predict.models.model import AnyModel, Model, Newcomer
from ptree.predict.models.settings import Recipe, Settings, merged
from ptree.runtime.progress import note
from ptree.runtime.threads import refilled
from ptree.store.dates import NO_DATE
from ptree.store.pairs import Cells
from ptree.store.rows import Axis
from ptree.store.store import Store

_BAYES = {"model": "bayes", "factors": 62}  # with the bias and the target, 64 lanes
_MEMBERS: list[Any] = [
    _BAYES,
    {"model": "item-vote", "base": _BAYES},
    "timesvd++",
    "svd",
    "item-vote",
    "user-vote",
]
_NEEDS_DATES = "timesvd++"


class BlendSettings(Settings):
    probe: Literal["random", "latest"] = Field(
        "random", description="Fit the weights on any ratings, or on each user's latest."
    )
    probe_share: float = Field(0.1, gt=0, le=0.5, description="The probe's share of the ratings.")
    probe_most: int = Field(200_000, ge=1, description="And its largest size.")
    by_support: bool = Field(
        True, description="Let the weights shift with the user's and the item's support."
    )
    sessions: bool = Field(
        True, description="Correct by what the user rated around the asked date."
    )
    members: list[Recipe] = Field(
        _MEMBERS, min_length=1, validate_default=True, description="The models that are blended."
    )

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """A key such as `members.0.factors` reaches into the default members."""
        return super().of(merged({"members": _MEMBERS}, values))


class Stack(NamedTuple):
    members: list[AnyModel]
    mixture: Mixture
    correction: Correction | None
    report: list[Line]


class Blend(Model[BlendSettings, Stack]):
    """constant + Σ weight · a member's clipped score, and a correction for the user's session."""

    name = "blend"
    Settings = BlendSettings
    Learned = Stack

    @property
    def members(self) -> list[AnyModel]:
        return self.learned.members

    @property
    def report(self) -> pl.DataFrame:
        """Each member's RMSE on the probe, its weight, and the RMSE that leaving it out adds."""
        return report_of(self.learned.report)

    @property
    def uses_dates(self) -> bool:  # type: ignore[override]
        return self.learned.correction is not None or any(m.uses_dates for m in self.members)

    @property
    def shares_work(self) -> bool:  # type: ignore[override]
        return any(member.shares_work for member in self.members)

    def learn(self, store: Store, known: Cells | None) -> Stack:
        settings, models = self.settings, self._usable_members(store)
        rest, cells, ratings = probe_of(
            store, self.seed, settings.probe == "latest", settings.probe_share, settings.probe_most
        )
        members = fitted_members(models, Split(store, rest, cells, known))
        probe = Probe(rest, cells, ratings, np.array([member.predictions for member in members]))
        parts = stacked(
            probe, _labels(models), Units.of(store), settings.by_support, settings.sessions
        )
        return Stack([member.model for member in members], *parts)

    def score(self, cells: Cells) -> Floats:
        return self._blended(cells, self._standard(m.score(cells) for m in self.members))

    def estimate(self, cells: Cells) -> Estimates:
        """The evidence is the members' own, and how far they disagree."""
        estimates = [member.estimate(cells) for member in self.members]
        scores = self._standard(estimate.scores for estimate in estimates)
        evidence = [estimate.evidence for estimate in estimates if estimate.evidence is not None]
        disagreement = np.ptp(scores, axis=0)
        return Estimates(self._blended(cells, scores), None, np.c_[disagreement, *evidence])

    def score_items(self, users: Ints) -> Floats:
        tables = [member.score_items(users) for member in self.members]

        def mixed(run: slice) -> Floats:
            scores = self._standard(table[run] for table in tables)
            sizes = [self.store.sizes(Axis.USER)[users[run], None], self.store.sizes(Axis.ITEM)]
            return self._units.ratings(self.learned.mixture.mix(scores, sizes))

        return refilled(tables[0], mixed)

    def score_newcomer(self, newcomer: Newcomer, items: Ints) -> Floats:
        return self.score_newcomers([newcomer], [items])[0]

    def score_newcomers(self, newcomers: Sequence[Newcomer], asked: Sequence[Ints]) -> list[Floats]:
        def mixed(newcomer: Newcomer, items: Ints, *scores: Floats) -> Floats:
            sizes = [np.array([len(newcomer.items)]), self.store.sizes(Axis.ITEM)[items]]
            return self._units.ratings(self.learned.mixture.mix(self._standard(scores), sizes))

        by_member = [member.score_newcomers(newcomers, asked) for member in self.members]
        return list(map(mixed, newcomers, asked, *by_member))

    def item_factors(self) -> Floats | None:
        """Those of the heaviest member that has any."""
        heaviest_first = np.argsort(-self.learned.mixture.weights[:-1], kind="stable")
        spaces = (self.members[place].item_factors() for place in heaviest_first)
        return next((space for space in spaces if space is not None), None)

    @cached_property
    def _units(self) -> Units:
        return Units.of(self.store)

    def _standard(self, scores: Iterable[Floats]) -> Floats:
        clipped = np.array(list(scores)).clip(*self.store.rating_range)
        standard: Floats = (clipped - self._units.mean) / self._units.deviation
        return standard

    def _blended(self, cells: Cells, scores: Floats) -> Floats:
        store, correction = self.store, self.learned.correction
        mixed = self.learned.mixture.mix(scores, [store.sizes(axis)[cells[axis]] for axis in Axis])
        if correction is not None and (dated := cells.dates != NO_DATE).any():
            diary = Diary.of(store, self.biases, self._units)
            mixed[dated] += correction.shifts(diary, cells.take(dated), mixed[dated])
        return self._units.ratings(mixed)

    def _usable_members(self, store: Store) -> list[AnyModel]:
        models = [self.sibling(recipe) for recipe in self.settings.members]
        for model in models:
            if model.ranks_only:
                raise InputError(f"members: {model.name} only ranks, so it cannot be blended")
        if store.dates is not None and store.dates.min() != NO_DATE:
            return models
        if self.settings.probe == "latest":
            raise InputError("probe = latest needs the ratings' dates, and these have none")
        timeless = [model for model in models if model.name != _NEEDS_DATES]
        if 0 < len(timeless) < len(models):
            note(f"the blend leaves out {_NEEDS_DATES}, since the ratings have no dates")
        return timeless or models


def _labels(models: list[AnyModel]) -> list[str]:
    """Names such as `item-vote on svd`, numbered where they repeat."""

    def label(model: AnyModel) -> str:
        bases = [base["model"] for base in bases_of(model) if base["model"] != "baseline"]
        return " on ".join([model.name, *bases[:1]])

    labels, seen = list(map(label, models)), Counter[str]()
    numbered = []
    for name in labels:
        seen[name] += 1
        numbered.append(f"{name} ({seen[name]})" if labels.count(name) > 1 else name)
    return numbered
