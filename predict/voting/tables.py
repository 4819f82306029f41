"""The votes on every pair of some users and all items, as lists need them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ptree.arrays import Bools, Floats, Ints
from ptree.predict.voting import votes
from ptree.predict.voting.field import Field
from ptree.predict.voting.seating import Roll, vote_sums
from ptree.predict.voting.settings import SideSettings
from ptree.predict.voting.slates import TARGETS, Slate, slates_of
from ptree.runtime.jit import kernel
from ptree.runtime.scratch import Memo, Scratch
from ptree.runtime.threads import chunks, parallel
from ptree.store.rows import Axis

_PAIRS_A_SWEEP = 1 << 24  # of a target and a voter; more in a store with more ratings
_KEPT_PAIRS = 350_000_000  # of items, at 10 bytes; the rest are swept again for each block


class Table(NamedTuple):
    scores: Floats
    has_voters: Bools


def can_tabulate(settings: SideSettings) -> bool:
    return not settings.depends_on_pair and settings.vote not in ("co-shifted", "interpolated")


class Tabulator:
    """Tables for blocks of users. What the items need is the same for each, and so is kept."""

    def __init__(self, field: Field) -> None:
        self._field, self._scratch = field, Scratch()
        self._items = np.arange(len(field.store.items))
        self._kept = Memo()

    def table(self, users: Ints) -> Table:
        """With a row for each user. Scores of rated pairs mean nothing."""
        scores = self._field.base.score_items(users)
        table = Table(scores, np.zeros(scores.shape, bool))
        if self._field.axis == Axis.USER:
            self._fill(table, users, self._item_roll)
        else:
            self._fill(Table(scores.T, table.has_voters.T), self._items, _roll(self._field, users))
        return table

    @cached_property
    def _item_roll(self) -> Roll:
        return _roll(self._field, self._items)

    def _fill(self, table: Table, targets: Ints, roll: Roll) -> None:
        field, settings = self._field, self._field.settings

        def hold(piece: tuple[int, Slate]) -> None:
            run, slate = slice(piece[0], piece[0] + TARGETS), piece[1]
            gains, anchors = votes.gains(field, targets[run]), votes.anchors(field, targets[run])
            sums = vote_sums(slate, roll, settings.voters, gains, self._scratch)
            part = Table(table.scores[run], table.has_voters[run])
            anchors = np.empty(0) if anchors is None else anchors
            _enter(sums, anchors, settings.resolved_damping, part)

        pairs, voters = max(_PAIRS_A_SWEEP, len(field.store)), len(field.store.ids(field.axis))
        for run in chunks(len(targets), TARGETS * (pairs // voters // TARGETS + 1)):
            firsts = range(run.start, run.stop, TARGETS)
            parallel(hold, zip(firsts, self._slates(run.start, targets[run]), strict=True))

    def _slates(self, first: int, targets: Ints) -> list[Slate]:
        field, pairs = self._field, (first + len(targets)) * len(self._items)
        if field.axis == Axis.USER or pairs > _KEPT_PAIRS:
            return slates_of(field, targets, self._scratch)
        return self._kept.get(first, lambda: slates_of(field, targets, Scratch()))


def _roll(field: Field, askers: Ints) -> Roll:
    rated = field.store.rows(field.axis.other).take(askers)
    deviations = np.empty(len(rated.codes))

    def fill(run: slice) -> None:
        part = rated.part(run)
        deviations[rated.entries(run)] = votes.deviations(
            field, part.numbers, askers[run][part.owners()], field.store.values[part.codes]
        )

    parallel(fill, rated.tasks())
    return Roll.of(rated, deviations, len(field.store.ids(field.axis)))


@kernel
def _enter(sums: Floats, anchors: Floats, damping: float, table: Table) -> None:
    """The table is by target and asker. Without anchors, its scores are the bases."""
    for asker in range(len(sums)):
        for target in range(len(table.scores)):
            total, weight = sums[asker, 0, target], sums[asker, 1, target]
            base = anchors[target] if len(anchors) and weight else table.scores[target, asker]
            table.scores[target, asker] = base + total / (weight + damping if weight else 1.0)
            table.has_voters[target, asker] = weight > 0
