"""A prune: an ID window, a loop start, thresholds and a count, in that order."""

from typing import Any, NamedTuple

import numpy as np

from ptree.arrays import Bools, Floats, Ints
from ptree.engines.kinds import EngineName
from ptree.engines.sums import Lists, N
from ptree.engines.trimming import Trim
from ptree.predict.models.shortlists import best_of_each, ranked
from ptree.predict.voting.comparing import Comparer, Vantage
from ptree.predict.voting.masks import Masker, Sets, after_skipping
from ptree.predict.voting.settings import Prune
from ptree.predict.voting.similarities import similarity_of
from ptree.store.rows import Rows

_LAST = np.finfo(float).min  # the rank of an empty co-support


class Pruning(NamedTuple):
    """One prune at work. It compares members with the anchor, the target on their own axis."""

    prune: Prune
    comparer: Comparer
    masker: Masker
    engine: EngineName
    anchors: Vantage  # over their whole supports
    whole: Sets  # those supports
    left: Sets  # and what earlier prunes left of them

    def of_members(self, members: Sets) -> Sets:
        prune = self.prune
        members = self._windowed(members)
        if prune.skips:
            members = members.keep(after_skipping(members.rows, prune.skip, prune.skip_share))
        if prune.active_thresholds:
            members = members.keep(self._passing(members.rows))
        if prune.count:
            keys, kept = self._order(members.rows), np.zeros(len(members.rows.numbers), bool)
            best = ranked(best_of_each(members.rows.starts, keys, prune.count))
            kept[np.repeat(members.rows.starts[:-1], np.diff(best.starts)) + best.tags] = True
            members = members.keep(kept)
        return members

    def of_co_supports(self, dimensions: Sets, voters: Rows) -> tuple[Rows, bool]:
        """What is left, and whether that is a row for each voter instead of each pair."""
        prune = self.prune
        if not (prune.skips or prune.count):
            return self.of_members(dimensions).rows, False
        rows = self._windowed(dimensions).rows
        keys = self._order(rows) if prune.count else np.zeros(len(rows.numbers))
        keys[~self._passing(rows)] = -np.inf
        ranking = ranked(best_of_each(rows.starts, keys, len(keys), lowest=_LAST))
        count = prune.count or len(keys)
        trim = Trim(float(prune.skip), prune.skip_share, count, ranking.starts, ranking.tags)
        engine = self.comparer.engine(dimensions.owner_axis, "ratings", self.engine)
        lists = Lists(voters.starts, voters.numbers, np.arange(voters.height))
        return engine.trim(rows, lists, trim), True

    def _windowed(self, members: Sets) -> Sets:
        if not self.prune.window_width:
            return members
        return self.masker.in_window(members, self.anchors.members, self.prune)

    def _passing(self, members: Rows) -> Bools:
        passing = np.ones(len(members.numbers), bool)
        for name, least in self.prune.active_thresholds.items():
            order, sizes = self._compared(members, name)
            passing &= (sizes > 0) & (
                similarity_of(name).value(order, self.prune.rate(name)) >= least
            )
        return passing

    def _order(self, members: Rows) -> Floats:
        order, sizes = self._compared(members, self.prune.order_by)
        return np.where(sizes > 0, order, _LAST)

    def _compared(self, members: Rows, name: Any) -> tuple[Floats, Ints]:
        similarity, prune, vantage = similarity_of(name), self.prune, self.anchors
        rows = (self.whole if similarity.ignores_prunes else self.left).rows
        if prune.skip_compared or prune.skip_compared_share:
            rows = rows.keep(after_skipping(rows, prune.skip_compared, prune.skip_compared_share))
        if len(rows.numbers) < len(self.whole.rows.numbers):
            vantage = vantage._replace(kept=rows)
        overlap = self.comparer.listed(vantage, members, similarity, self.engine, (N,))
        return similarity.order(overlap), overlap.n
