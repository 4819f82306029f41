"""Choosing each pair's panel: who votes, and with what weight.

Where a weight depends only on the target and the voter, one sweep serves every pair of a target,
or the model has kept the weights. Otherwise each pair is pruned and weighed by itself.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.engines.sweep import Block
from ptree.predict.voting.comparing import Survey
from ptree.predict.voting.overlap import Overlap
from ptree.predict.voting.shortlists import Chosen, Shortlists, offer, shortlists
from ptree.predict.voting.weights import Weigher
from ptree.runtime.jit import inline, kernel
from ptree.runtime.progress import Advance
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
        return Rows(self.starts, self.voters, self.weights)  # type: ignore[arg-type]


def from_sweep(
    survey: Survey, weigher: Weigher, asked: Rows, room: Ints, negative: bool, advance: Advance
) -> Shortlists:
    """`asked` has a row of askers for each target of the survey, and `room` an entry for each."""
    lists = shortlists(room, LIGHTEST)

    def consume(block: Block, overlap: Overlap) -> None:
        starts = asked.starts[block.targets.start : block.targets.stop + 1]
        weights, span = weigher.signed_roots(overlap), block.span
        _offer_raters(weights, starts, asked.numbers, span.raters, span.voters, negative, lists)

    survey.run(consume, with_raters=True, advance=advance)
    return lists


def nearest(
    survey: Survey, weigher: Weigher, members: Ints, count: int, negative: bool, advance: Advance
) -> Shortlists:
    """The heaviest of all voters, for each target of the survey."""
    lists = shortlists(np.full(len(members), count), LIGHTEST)

    def consume(block: Block, overlap: Overlap) -> None:
        weights = weigher.signed_roots(overlap)
        _offer_all(weights, block.targets.start, members, block.span.voters, negative, lists)

    survey.run(consume, with_raters=False, advance=advance)
    return lists


def from_neighbours(
    neighbours: Panels, targets: Ints, askers: Ints, rated: Rows, room: Ints
) -> Shortlists:
    """`rated` has the askers' supports."""
    lists = shortlists(room, LIGHTEST)
    _offer_neighbours(neighbours.rows, targets, askers, rated, lists)
    return lists


@inline
def _offer_voter(lists: Shortlists, number: int, weight: float, voter: int) -> float:
    return offer(lists, number, abs(weight), 2 * voter + (weight < 0))


@kernel
def _offer_raters(
    weights: Floats,
    starts: Ints,
    askers: Ints,
    raters: Rows,
    voters: Ints,
    negative: bool,
    lists: Shortlists,
) -> None:
    for target in range(len(weights)):
        own = weights[target]
        for pair in range(starts[target], starts[target + 1]):
            bar = lists.bars[pair]
            for column in row(raters, askers[pair])[0]:
                if (abs(own[column]) if negative else own[column]) >= bar:
                    bar = _offer_voter(lists, pair, own[column], voters[column])


@kernel
def _offer_all(
    weights: Floats, first: int, members: Ints, voters: Ints, negative: bool, lists: Shortlists
) -> None:
    for target in range(first, first + len(weights)):
        own, bar = weights[target - first], lists.bars[target]
        for column in range(len(voters)):
            key = abs(own[column]) if negative else own[column]
            if key >= bar and voters[column] != members[target]:
                bar = _offer_voter(lists, target, own[column], voters[column])


@kernel
def _offer_neighbours(
    neighbours: Rows, targets: Ints, askers: Ints, rated: Rows, lists: Shortlists
) -> None:
    for pair in range(len(targets)):
        (voters, weights), possible = row(neighbours, targets[pair]), row(rated, askers[pair])[0]
        for i in range(len(voters)):
            if abs(weights[i]) >= lists.bars[pair] and position_of(possible, voters[i]) != ABSENT:
                _offer_voter(lists, pair, weights[i], voters[i])
