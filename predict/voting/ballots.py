"""The vote itself: prediction = base + Σ w·d / (Σ|w| + damping), summed in ID order."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.voting.field import Field
from ptree.predict.voting.grids import cells_on
from ptree.predict.voting.interpolation import PRODUCTS, interpolation_weights
from ptree.predict.voting.polling import Poll
from ptree.predict.voting.similarities import SIMILARITIES
from ptree.runtime.jit import kernel
from ptree.store.pairs import Cells


class Tally(NamedTuple):
    """Each pair's outcome."""

    scores: Floats
    voted: Floats  # how many
    weight: Floats  # Σ|w|
    disagreement: Floats  # the weighted standard deviation of the votes
    divisor: Floats


class Ballots(NamedTuple):
    starts: Ints
    ratings: Floats  # what each voter and the asker gave each other
    weights: Floats
    deviations: Floats
    bases: Floats  # of each pair
    damping: float
    is_normalised: bool = True

    def tally(self) -> Tally:
        tally = Tally(*np.empty((len(Tally._fields), len(self.bases))))
        _count(self, tally)
        return tally


def cast(field: Field, cells: Cells, poll: Poll) -> Ballots:
    """A pair without voters gets the base model's score, whatever the kind of vote."""
    axis, settings, panels = field.axis, field.settings, poll.panels
    askers, rows = np.repeat(cells[axis.other], panels.sizes), field.sources.rows(axis.other)
    ratings = field.store.values[rows.codes[rows.find(askers, panels.voters)]]
    bases = field.base.score(cells)
    deviations: Floats
    if settings.vote in ("residual", "scaled-residual", "interpolated"):
        deviations = ratings - field.sources.expected(cells_on(axis, panels.voters, askers))
        if settings.vote == "scaled-residual":
            scales = field.residual_scales
            deviations *= np.repeat(scales[cells[axis]], panels.sizes) / scales[panels.voters]
    else:
        means, deviations = _around_means(field, cells[axis], ratings, poll)
        bases = np.where(panels.sizes > 0, means, bases)
    if settings.vote != "interpolated":
        weights = field.weigher.powered(panels.weights)
        return Ballots(
            panels.starts, ratings, weights, deviations, bases, settings.resolved_damping
        )
    weights = interpolation_weights(field, panels, poll.overlap(field, PRODUCTS))
    return Ballots(panels.starts, ratings, weights, deviations, bases, 0.0, is_normalised=False)


def _around_means(
    field: Field, targets: Ints, ratings: Floats, poll: Poll
) -> tuple[Floats, Floats]:
    """The bases and deviations of the votes that use no model."""
    voters, of_voter = poll.panels.voters, np.repeat(targets, poll.panels.sizes)
    match field.settings.vote:
        case "raw":
            return np.full(len(targets), field.store.mean), ratings - field.store.mean
        case "shifted":
            deviations = ratings - field.means[voters]
        case "co-shifted":
            overlap = poll.overlap(field, SIMILARITIES["pearson"])
            deviations = ratings + (overlap.x - overlap.y) / overlap.n - field.means[of_voter]
        case _:
            spreads = np.where(field.deviations[voters] > 0, field.deviations[voters], np.inf)
            deviations = (ratings - field.means[voters]) / spreads * field.deviations[of_voter]
    return field.means[targets], deviations


@kernel
def _count(ballots: Ballots, tally: Tally) -> None:
    for pair in range(len(ballots.bases)):
        voted = weight = total = squares = 0.0
        for voter in range(ballots.starts[pair], ballots.starts[pair + 1]):
            w, d = ballots.weights[voter], ballots.deviations[voter]
            voted, weight = voted + (w != 0), weight + abs(w)
            total, squares = total + w * d, squares + abs(w) * d * d
        divisor = weight + ballots.damping if ballots.is_normalised and weight else 1.0
        variance = squares / weight - (total / weight) ** 2 if weight else 0.0
        tally.scores[pair], tally.divisor[pair] = ballots.bases[pair] + total / divisor, divisor
        tally.voted[pair], tally.weight[pair] = voted, weight
        tally.disagreement[pair] = np.sqrt(max(variance, 0.0))
