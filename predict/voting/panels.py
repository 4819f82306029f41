"""Choosing each pair's panel: who votes, and with what weight.

Where a weight depends only on the target and the voter, one sweep serves every pair of a target,
or the model has kept the weights. Otherwise each pair is pruned and weighed by itself.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.engines.sweep import Block
from ptree.predict.models.shortlists import (
    Chosen,
    Open,
    Shortlists,
    close,
    offer,
    opened,
    shortlists,
)
from ptree.predict.voting.comparing import Survey
from ptree.predict.voting.overlap import Overlap
from ptree.predict.voting.weights import Weigher
from ptree.runtime.jit import inline, kernel
from ptree.runtime.progress import Advance
from ptree.runtime.words import lowest_bit, prefetch
from ptree.store.rows import ABSENT, Rows, position_of, row

LIGHTEST = 1e-300  # a weight of 0 casts no vote


class Panels(NamedTuple):
    """A list of voters for each pair or target."""

    starts: Ints
    voters: Ints  # uint32
    weights: Floats

    @classmethod
    def of(cls, chosen: Chosen) -> "Panels":
        """A tag is twice the voter's number, plus 1 if its weight is negative."""
        weights = np.where(chosen.tags & 1, -chosen.keys, chosen.keys)
        return cls(chosen.starts, chosen.tags >> 1, weights)

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    @property
    def rows(self) -> Rows:
        return Rows(self.starts, self.voters, self.weights)


def from_sweep(
    survey: Survey, weigher: Weigher, asked: Rows, room: Ints, negative: bool, advance: Advance
) -> Shortlists:
    """`asked` has a row of askers for each target of the survey, and `room` an entry for each."""
    lists = shortlists(room, LIGHTEST)

    def consume(block: Block, overlap: Overlap) -> None:
        starts = asked.starts[block.targets.start : block.targets.stop + 1]
        weights, span = weigher.signed_roots(overlap), block.span
        offered = _Offered(weights, span.voters, negative)
        passed = block.scratch.array("passed", (span.columns,), np.uint32)
        _offer_raters(offered, starts, asked.numbers, span.raters, passed, lists)

    survey.run(consume, with_raters=True, advance=advance)
    return lists


def nearest(
    survey: Survey, weigher: Weigher, members: Ints, count: int, negative: bool, advance: Advance
) -> Shortlists:
    """The heaviest of all voters, for each target of the survey."""
    lists = shortlists(np.full(len(members), count), LIGHTEST)

    def consume(block: Block, overlap: Overlap) -> None:
        offered = _Offered(weigher.signed_roots(overlap), block.span.voters, negative)
        _offer_all(offered, members[block.targets], lists.part(block.targets))

    survey.run(consume, with_raters=False, advance=advance)
    return lists


def from_neighbours(
    neighbours: Panels, targets: Ints, askers: Ints, rated: Rows, room: Ints
) -> Shortlists:
    """`rated` has the askers' supports."""
    lists = shortlists(room, LIGHTEST)
    _offer_neighbours(neighbours.rows, targets, askers, rated, lists)
    return lists


class _Offered(NamedTuple):
    weights: Floats  # [target, column]
    voters: Ints  # of each column
    negative: bool  # whether a negative weight counts by its size


@inline
def _key(weight: float, negative: bool) -> float:
    return max(weight, weight * (1.0 - 2.0 * negative))


@inline
def _offer_voter(shortlist: Open, weight: float, voter: int) -> Open:
    return offer(shortlist, abs(weight), 2 * voter + (weight < 0))


@kernel
def _offer_raters(
    offered: _Offered, starts: Ints, askers: Ints, raters: Rows, passed: Ints, lists: Shortlists
) -> None:
    for target in range(len(offered.weights)):
        weights = offered.weights[target]
        for pair in range(starts[target], starts[target + 1]):
            _look_ahead(raters, askers, pair, lists)
            bar, count = lists.bars[pair], np.uint64(0)
            for column in row(raters, askers[pair])[0]:
                passed[count] = column
                count += np.uint64(_key(weights[column], offered.negative) >= bar)
            if count:
                shortlist = opened(lists, pair)
                for column in passed[:count]:
                    shortlist = _offer_voter(shortlist, weights[column], offered.voters[column])
                close(lists, pair, shortlist)


@inline
def _look_ahead(raters: Rows, askers: Ints, pair: int, lists: Shortlists) -> None:
    soon, later = min(pair + 2, len(askers) - 1), min(pair + 4, len(askers) - 1)
    prefetch(raters.starts, askers[later])
    prefetch(raters.numbers, raters.starts[askers[soon]])
    prefetch(lists.keys, lists.starts[soon] + lists.sizes[soon])
    prefetch(lists.tags, lists.starts[soon] + lists.sizes[soon])


@kernel
def _offer_all(offered: _Offered, members: Ints, lists: Shortlists) -> None:
    for target in range(len(members)):
        weights, shortlist = offered.weights[target], opened(lists, target)
        for start in range(0, len(offered.voters), 64):
            strip, voters = weights[start:], offered.voters[start : start + 64]
            passing = 0
            for i in range(len(voters)):
                passing |= (_key(strip[i], offered.negative) >= shortlist.bar) << i
            while passing:
                i, passing = lowest_bit(passing), passing & (passing - 1)
                if voters[i] != members[target]:
                    shortlist = _offer_voter(shortlist, strip[i], voters[i])
        close(lists, target, shortlist)


@kernel
def _offer_neighbours(
    neighbours: Rows, targets: Ints, askers: Ints, rated: Rows, lists: Shortlists
) -> None:
    for pair in range(len(targets)):
        (voters, weights), possible = row(neighbours, targets[pair]), row(rated, askers[pair])[0]
        shortlist = opened(lists, pair)
        for i in range(len(voters)):
            if abs(weights[i]) >= shortlist.bar and position_of(possible, voters[i]) != ABSENT:
                shortlist = _offer_voter(shortlist, weights[i], voters[i])
        close(lists, pair, shortlist)
