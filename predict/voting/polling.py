"""Pair by pair: candidates, the three prunes, and the weights of the voters that are left."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Array, Ints
from ptree.engines.sums import N, Term
from ptree.predict.models.shortlists import best_of_each, by_tag
from ptree.predict.voting.comparing import Vantage
from ptree.predict.voting.field import Field
from ptree.predict.voting.masks import Sets, supports
from ptree.predict.voting.overlap import Overlap
from ptree.predict.voting.panels import LIGHTEST, Panels, from_neighbours
from ptree.predict.voting.prunes import Pruning
from ptree.predict.voting.settings import Prune
from ptree.predict.voting.similarities import Similarity
from ptree.runtime.phases import phase
from ptree.store.ids import UNKNOWN
from ptree.store.pairs import Cells
from ptree.store.rows import ABSENT, Axis, starts_of

Funnel = dict[str, Array]  # for each step, what each pair has left


class Poll(NamedTuple):
    panels: Panels
    funnel: Funnel
    vantage: Vantage  # what the voters are compared with
    is_trimmed: bool = False  # then the vantage has a target for each voter, not each pair

    def overlap(
        self, field: Field, similarity: Similarity, extra: tuple[Term, ...] = ()
    ) -> Overlap:
        """Each voter's, over what the prunes left of its co-support."""
        rows = self.panels.rows
        if self.is_trimmed:
            rows = rows._replace(starts=np.arange(len(rows.numbers) + 1))
        return field.listed(self.vantage, rows, similarity, extra)


def is_rated(field: Field, cells: Cells) -> Array:
    """Which pairs are in the training data. Such a rating has no say in its own votes."""
    other = field.axis.other
    return field.sources.rows(other).find(cells[other], cells[field.axis]) != ABSENT


def seats(field: Field, cells: Cells) -> Ints:
    """The most voters that each pair can have."""
    sizes = field.store.sizes(field.axis.other)[cells[field.axis.other]]
    return np.minimum(sizes, field.settings.voters or sizes)


def unpruned(field: Field, cells: Cells, panels: Panels) -> Poll:
    """The poll of panels that were chosen from whole supports."""
    rated, axis = is_rated(field, cells), field.axis
    dimensions, voters = (field.store.sizes(a)[cells[a]] - rated for a in (axis, axis.other))
    kept = voters
    if field.masks.heaviest is not None:
        kept = field.heavy_voters[cells[axis.other]] - rated * np.isin(
            cells[axis], field.masks.heaviest
        )
    funnel = _funnel(dimensions, dimensions, voters, kept)
    return Poll(panels, funnel, _whole_supports(cells, axis, rated))


def poll(field: Field, cells: Cells) -> Poll:
    axis, neighbours = field.axis, field.state.neighbours
    if neighbours is not None:
        rows, room = field.sources.rows(axis.other), seats(field, cells)
        lists = from_neighbours(neighbours, cells[axis], cells[axis.other], rows, room)
        return unpruned(field, cells, Panels.of(by_tag(lists)))
    with phase("prune"):
        everyone = _pruned(field, cells) if field.settings.depends_on_pair else _whole(field, cells)
    with phase("vote"):
        return _heaviest(field, everyone)


def _funnel(dimensions: Array, kept_dimensions: Array, voters: Array, kept_voters: Array) -> Funnel:
    return {
        "dimensions": dimensions,
        "dimensions_kept": kept_dimensions,
        "voters": voters,
        "voters_kept": kept_voters,
    }


def _whole_supports(cells: Cells, axis: Axis, rated: Array) -> Vantage:
    return Vantage(axis, cells[axis], np.where(rated, cells[axis.other], UNKNOWN))


def _whole(field: Field, cells: Cells) -> Poll:
    """As `_pruned` where nothing is, without a copy of each pair's dimensions."""
    asker = field.axis.other
    vantage = _whole_supports(cells, asker, is_rated(field, cells))
    voters = _allowed(field, cells, supports(field.sources.rows(asker), vantage)).rows
    return unpruned(field, cells, Panels(voters.starts, voters.numbers, np.empty(0)))


def _pruned(field: Field, cells: Cells) -> Poll:
    """A poll of all the voters that are left, as yet without weights."""
    settings, axis, rated = field.settings, field.axis, is_rated(field, cells)
    vantages = {a: _whole_supports(cells, a, rated) for a in Axis}
    # By owner: the target's support holds the dimensions, and the asker's the voters.
    whole = {a: supports(field.sources.rows(a), vantages[a]) for a in Axis}
    left = whole | {axis.other: _allowed(field, cells, whole[axis.other])}
    if (items := field.masks.items(cells.items)) is not None:
        left[Axis.USER] = field.masker.among(left[Axis.USER], items)

    def pruning(prune: Prune, anchor: Axis) -> Pruning:
        comparing = field.comparer, field.masker, field.pruning_engine
        return Pruning(prune, *comparing, vantages[anchor], whole[anchor], left[anchor])

    left[axis] = pruning(settings.prune_dimensions, axis.other).of_members(left[axis])
    left[axis.other] = pruning(settings.prune_voters, axis).of_members(left[axis.other])
    voters = left[axis.other].rows
    funnel = _funnel(*(sets[a].rows.sizes for a in (axis, axis.other) for sets in (whole, left)))
    last = pruning(settings.prune_co_support, axis.other)
    kept, is_trimmed = last.of_co_supports(left[axis], voters)
    vantage = vantages[axis]
    if is_trimmed:
        vantage = Vantage(axis, np.repeat(vantage.members, voters.sizes), kept=kept)
    elif len(kept.numbers) < len(whole[axis].rows.numbers):
        vantage = vantage._replace(kept=kept)
    return Poll(Panels(voters.starts, voters.numbers, np.empty(0)), funnel, vantage, is_trimmed)


def _allowed(field: Field, cells: Cells, voters: Sets) -> Sets:
    candidates = field.masks.voters(cells[field.axis])
    return voters if candidates is None else field.masker.among(voters, candidates)


def _heaviest(field: Field, everyone: Poll) -> Poll:
    settings, weigher, starts = field.settings, field.weigher, everyone.panels.starts
    counts_co_support = settings.prune_co_support.is_active
    extra = weigher.extra_terms + (N,) * counts_co_support
    overlap, funnel = everyone.overlap(field, weigher.similarity, extra), everyone.funnel
    if counts_co_support:
        totals = np.diff(starts_of(overlap.n)[starts])
        funnel = funnel | {"co_support_kept": totals / np.maximum(np.diff(starts), 1)}
    weights = weigher.signed_roots(overlap)
    keys = np.abs(weights) if settings.negative else weights
    if settings.voters:
        best = by_tag(best_of_each(starts, keys, settings.voters, LIGHTEST))
        entries, starts = np.repeat(starts[:-1], np.diff(best.starts)) + best.tags, best.starts
    else:
        entries = np.flatnonzero(keys >= LIGHTEST)
        starts = np.searchsorted(entries, starts)
    panels = Panels(starts, everyone.panels.voters[entries], weights[entries])
    vantage = everyone.vantage.take(entries) if everyone.is_trimmed else everyone.vantage
    return Poll(panels, funnel, vantage, everyone.is_trimmed)
