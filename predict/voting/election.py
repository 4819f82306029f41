"""One side's votes on any number of pairs, in bounded memory."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Bools, Floats, Ints
from ptree.predict.models.shortlists import by_tag
from ptree.predict.voting import polling
from ptree.predict.voting.ballots import Tally, cast
from ptree.predict.voting.field import Field
from ptree.predict.voting.panels import Panels, from_sweep
from ptree.runtime.phases import phase
from ptree.runtime.progress import Advance, task
from ptree.runtime.threads import parallel, weighted_chunks
from ptree.store.pairs import Cells
from ptree.store.rows import Rows, starts_of

_SEATS_A_SWEEP = 1 << 24
_SEATS_A_COUNT = 1 << 16
_ENTRIES_A_POLL = 1 << 20
_PRODUCTS_A_COUNT = 1 << 22  # the more that share a sweep of the voters, the better


class Outcome(NamedTuple):
    tally: Tally
    funnel: dict[str, Floats]


def elect(field: Field, cells: Cells) -> Outcome:
    with task(f"{field.axis.noun} voting", cells.size) as advance:
        election = _Election(field, cells, advance)
        election.poll(np.flatnonzero(~election.sweep()))
    return election.outcome


class _Election:
    def __init__(self, field: Field, cells: Cells, advance: Advance) -> None:
        self._field, self._cells, self._advance = field, cells, advance
        self._axis, self._settings = field.axis, field.settings
        self._seats = polling.seats(field, cells)
        steps = ["dimensions", "dimensions_kept", "voters", "voters_kept"]
        steps += ["co_support_kept"] * self._settings.prune_co_support.is_active
        tally = Tally(*np.empty((len(Tally._fields), cells.size)))
        self.outcome = Outcome(tally, {step: np.empty(cells.size) for step in steps})

    def sweep(self) -> Bools:
        """Decide the pairs that are best served by comparing their targets with all voters."""
        settings, decided = self._settings, np.zeros(self._cells.size, bool)
        has_own_panels = settings.depends_on_pair or settings.neighbours or not settings.voters
        if has_own_panels or not self._field.lists_askers:
            return decided
        pairs = np.flatnonzero(~polling.is_rated(self._field, self._cells))
        pairs = pairs[np.argsort(self._cells[self._axis][pairs], kind="stable")]
        for run in weighted_chunks(starts_of(self._seats[pairs]), _SEATS_A_SWEEP):
            decided[pairs[run]] = self._sweep_round(pairs[run])
        return decided

    def poll(self, pairs: Ints) -> None:
        """Decide pairs one by one, with those that share their comparisons side by side."""
        settings, store = self._settings, self._field.store
        compares_askers = settings.prune_dimensions.is_active or settings.prune_co_support.is_active
        shared = self._axis.other if compares_askers else self._axis
        pairs = pairs[np.argsort(self._cells[shared][pairs], kind="stable")]
        dimensions, voters = (
            store.sizes(a)[self._cells[a][pairs]] for a in (self._axis, self._axis.other)
        )
        trim = settings.prune_co_support
        kept = np.minimum(dimensions, trim.count or dimensions * trim.skips)
        entries = dimensions + voters * (1 + kept // 4) + self._counting_work(pairs)

        def decide(run: slice) -> None:
            cells = self._cells.take(pairs[run])
            self._count(pairs[run], cells, polling.poll(self._field, cells))
            self._advance(cells.size)

        parallel(decide, weighted_chunks(starts_of(entries), _ENTRIES_A_POLL))

    def _sweep_round(self, pairs: Ints) -> bool:
        field, cells = self._field, self._cells.take(pairs)
        targets, firsts = np.unique(cells[self._axis], return_index=True)
        askers = cells[self._axis.other]
        survey = field.survey(targets)
        if not survey.beats_listing(
            np.add.reduceat(field.store.sizes(self._axis.other)[askers], firsts)
        ):
            return False
        asked = Rows(np.append(firsts, len(pairs)), askers.view(np.uint32), np.empty(0, np.uint16))

        def advance(amount: float = 1, status: str = "") -> None:
            self._advance(amount * len(pairs))

        negative = self._settings.negative
        lists = from_sweep(survey, field.weigher, asked, self._seats[pairs], negative, advance)

        def decide(run: slice) -> None:
            with phase("vote"):
                part, panels = cells.take(run), Panels.of(by_tag(lists.part(run)))
                self._count(pairs[run], part, polling.unpruned(field, part, panels))

        size = _PRODUCTS_A_COUNT if self._settings.vote == "interpolated" else _SEATS_A_COUNT
        parallel(decide, weighted_chunks(starts_of(self._counting_work(pairs)), size))
        return True

    def _counting_work(self, pairs: Ints) -> Ints:
        seats = self._seats[pairs]
        return seats * (seats + 1) // 2 if self._settings.vote == "interpolated" else seats

    def _count(self, pairs: Ints, cells: Cells, poll: polling.Poll) -> None:
        with phase("vote"):
            for whole, part in zip(
                self.outcome.tally, cast(self._field, cells, poll).tally(), strict=True
            ):
                whole[pairs] = part
            for step, left in poll.funnel.items():
                self.outcome.funnel[step][pairs] = left
