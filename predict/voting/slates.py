"""Every voter's weight and rank for a few targets, side by side, so that a vector holds them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.engines.sweep import Block
from ptree.predict.voting.field import Field
from ptree.predict.voting.overlap import Overlap
from ptree.predict.voting.panels import LIGHTEST
from ptree.runtime.scratch import Scratch, aligned
from ptree.runtime.threads import chunks, parallel
from ptree.runtime.vectors import LANES

WIDTH = (0, 0)
TARGETS = LANES * len(WIDTH)

_MOST_IN_16_BITS = 2**16 - 1

Queue = tuple[Ints, Floats]  # a target's voters and their weights, from the heaviest down


class Slate(NamedTuple):
    """A row for each voter, and a lane for each target."""

    weights: Floats  # of those who can vote
    ranks: Ints  # from 0; for the others, the most that the type holds
    longest: int  # the most who can vote for one target


def slates_of(field: Field, targets: Ints, scratch: Scratch) -> list[Slate]:
    """One for each run of `TARGETS`. They hold until the scratch space is used for more."""
    has_kept = field.state.neighbours is not None
    queue_of = _kept(field, targets) if has_kept else _swept(field, targets, scratch)
    runs, height = chunks(len(targets), TARGETS), len(field.store.ids(field.axis))
    weights = scratch.array("slates", (len(runs), height, TARGETS), np.float64)

    def make(piece: tuple[slice, Floats]) -> Slate:
        run, own_weights = piece
        return _slate(field, list(map(queue_of, range(run.start, run.stop))), own_weights)

    return parallel(make, zip(runs, weights, strict=True))


def _kept(field: Field, targets: Ints) -> Callable[[int], Queue]:
    assert field.state.neighbours is not None
    rows = field.state.neighbours.rows.take(targets)
    return lambda place: (rows.numbers[rows.extent(place)], rows.codes[rows.extent(place)])


def _swept(field: Field, targets: Ints, scratch: Scratch) -> Callable[[int], Queue]:
    survey = field.survey(targets)
    weights = scratch.array("swept", (len(targets), len(survey.voters)), np.float64)

    def consume(block: Block, overlap: Overlap) -> None:
        roots = field.weigher.signed_roots(overlap)[:, : len(block.span.voters)]
        weights[block.targets, block.span.first :][:, : roots.shape[1]] = roots

    def queue_of(place: int) -> Queue:
        keys = np.abs(weights[place]) if field.settings.negative else weights[place]
        columns = np.flatnonzero((keys >= LIGHTEST) & (survey.voters != targets[place]))
        columns = columns[np.argsort(-keys[columns])]
        return _with_ties_by_id(survey.voters[columns], weights[place, columns])

    survey.run(consume, with_raters=False)
    return queue_of


def _with_ties_by_id(voters: Ints, weights: Floats) -> Queue:
    """This second sort spares a stable one, which numpy does not vectorise."""
    sizes = np.abs(weights)
    ties = np.cumsum(np.diff(sizes, prepend=0) != 0)
    keys = np.sort(ties << 32 | 2 * voters + (weights < 0))
    return keys.astype(np.uint32) >> 1, np.where(keys & 1, -sizes, sizes)


def _slate(field: Field, queues: list[Queue], weights: Floats) -> Slate:
    longest = max(len(voters) for voters, _ in queues)
    kind = np.uint16 if longest <= _MOST_IN_16_BITS else np.uint32
    ranks = aligned(weights.shape, kind)
    ranks[:] = np.iinfo(kind).max
    for lane, (voters, roots) in enumerate(queues):
        weights[:, lane][voters] = field.weigher.powered(roots)
        ranks[:, lane][voters] = np.arange(len(voters), dtype=kind)
    return Slate(weights, ranks, longest)
