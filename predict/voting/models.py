"""`item-vote`, `user-vote` and `vote`."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np
import pydantic

from ptree.arrays import Floats, Ints
from ptree.predict.models.answers import Estimates
from ptree.predict.models.biases import Biases
from ptree.predict.models.model import AnyModel, Model, Newcomer
from ptree.predict.models.settings import Settings
from ptree.predict.voting.election import Outcome, elect
from ptree.predict.voting.field import Field, SideState
from ptree.predict.voting.newcomers import asked_cells, with_newcomers
from ptree.predict.voting.settings import SideSettings, UserVoteSettings
from ptree.predict.voting.tables import Tabulator, can_tabulate
from ptree.runtime.threads import refilled
from ptree.store.pairs import Cells
from ptree.store.rows import Axis
from ptree.store.store import Store

SettingsT = TypeVar("SettingsT", bound=Settings)

_FEWEST_TO_TABULATE = 32  # users; for fewer, a vote on each pair is quicker, and gives the same


class Side(NamedTuple):
    axis: Axis
    settings: SideSettings
    weight: float = 1.0


class Sides(NamedTuple):
    states: list[SideState]


class Voting(Model[SettingsT, Sides]):
    """The weighted mean of the sides that found voters."""

    Learned = Sides

    _just_learned: list[Field] | None = None

    @property
    @abstractmethod
    def sides(self) -> list[Side]: ...

    @property
    def uses_dates(self) -> bool:  # type: ignore[override]
        return any(field.base.uses_dates for field in self.fields)

    @property
    def shares_work(self) -> bool:  # type: ignore[override]
        return all(can_tabulate(side.settings) for side in self.sides)

    @cached_property
    def fields(self) -> list[Field]:
        fields, self._just_learned = self._just_learned, None  # their views may be made already
        return fields or [
            Field(self.store, side.axis, side.settings, self.engine, state)
            for side, state in zip(self.sides, self.learned.states, strict=True)
        ]

    def learn(self, store: Store, known: Cells | None) -> Sides:
        bases: dict[str, AnyModel] = {}
        fields = []
        for axis, settings, _ in self.sides:
            if (key := repr(settings.base)) not in bases:
                bases[key] = self.fitted_sibling(settings.base, store, known)
            fields.append(Field.learned(store, axis, settings, bases[key]))
        self._just_learned = fields
        return Sides([field.state for field in fields])

    def score(self, cells: Cells) -> Floats:
        return self.estimate(cells).scores

    def estimate(self, cells: Cells) -> Estimates:
        return self._combined([elect(field.narrowed(cells), cells) for field in self.fields])

    def score_items(self, users: Ints) -> Floats:
        if len(users) < _FEWEST_TO_TABULATE or not self.shares_work:
            return super().score_items(users)
        tables = [tabulator.table(users) for tabulator in self._tabulators]

        def combined(run: slice) -> Floats:
            shares = self.shares(np.array([table.has_voters[run].ravel() for table in tables]))
            return np.sum(shares * [table.scores[run].ravel() for table in tables], axis=0)

        return refilled(tables[0].scores, combined) if tables[1:] else tables[0].scores

    def score_newcomer(self, newcomer: Newcomer, items: Ints) -> Floats:
        return self.score_newcomers([newcomer], [items])[0]

    def score_newcomers(self, newcomers: Sequence[Newcomer], asked: Sequence[Ints]) -> list[Floats]:
        has_window = any(
            p.window_width for side in self.sides for p in side.settings.prunes.values()
        )
        if has_window and len(newcomers) > 1:  # a window lies round the ID that a newcomer is given
            return super().score_newcomers(newcomers, asked)
        cells = asked_cells(self.store, asked)
        outcomes = [elect(with_newcomers(field, newcomers, asked), cells) for field in self.fields]
        return np.split(self._combined(outcomes).scores, np.cumsum(list(map(len, asked)))[:-1])

    def fallback_biases(self) -> Biases:
        return self.fields[0].base.biases

    def shares(self, voted: Floats) -> Floats:
        """Each side's part in each prediction, given how many voted on each."""
        weights = np.array([[side.weight] for side in self.sides])
        counted = weights * ((voted > 0) | ~voted.any(axis=0))
        return np.asarray(counted / counted.sum(axis=0))

    @cached_property
    def _tabulators(self) -> list[Tabulator]:
        return list(map(Tabulator, self.fields))

    def _combined(self, outcomes: list[Outcome]) -> Estimates:
        tallies = [outcome.tally for outcome in outcomes]
        voted = np.array([tally.voted for tally in tallies])
        scores = (self.shares(voted) * [tally.scores for tally in tallies]).sum(axis=0)
        evidence, funnel = [], dict[str, float]()
        for side, (tally, steps) in zip(self.sides, outcomes, strict=True):
            evidence += [np.log1p(tally.voted), np.log1p(tally.weight), tally.disagreement]
            prefix = f"{side.axis.noun}_" * (len(outcomes) > 1)
            steps = steps | {"voted": tally.voted}
            funnel |= {
                prefix + step: float(left.sum() / max(len(left), 1)) for step, left in steps.items()
            }
        return Estimates(scores, voted.sum(axis=0) > 0, np.transpose(evidence), funnel)


class ItemVote(Voting[SideSettings]):
    """The items that the user rated vote on the asked item."""

    name = "item-vote"
    Settings = SideSettings

    @property
    def sides(self) -> list[Side]:
        return [Side(Axis.ITEM, self.settings)]


class UserVote(Voting[UserVoteSettings]):
    """The users who rated the item vote for the asking user."""

    name = "user-vote"
    Settings = UserVoteSettings

    @property
    def sides(self) -> list[Side]:
        return [Side(Axis.USER, self.settings)]


class VoteSettings(Settings):
    item_weight: float = pydantic.Field(0.6, ge=0, description="The weight of item voting.")
    user_weight: float = pydantic.Field(0.4, ge=0, description="The weight of user voting.")
    item: SideSettings = pydantic.Field(SideSettings(), description="Item voting.")
    user: UserVoteSettings = pydantic.Field(UserVoteSettings(), description="User voting.")

    @pydantic.model_validator(mode="after")
    def _someone_votes(self) -> Self:
        if not (self.item_weight or self.user_weight):
            raise ValueError("item_weight and user_weight are both 0")
        return self


class Vote(Voting[VoteSettings]):
    """Both sides."""

    name = "vote"
    Settings = VoteSettings

    @property
    def sides(self) -> list[Side]:
        item = Side(Axis.ITEM, self.settings.item, self.settings.item_weight)
        user = Side(Axis.USER, self.settings.user, self.settings.user_weight)
        return [side for side in (item, user) if side.weight]
