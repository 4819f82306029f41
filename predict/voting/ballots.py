"""The vote itself: prediction = base + Σ w·d / (Σ|w| + damping), summed in ID order."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.voting import votes
from ptree.predict.voting.field import Field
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
    bases, anchors = field.base.score(cells), votes.anchors(field, cells[axis])
    if anchors is not None:
        bases = np.where(panels.sizes > 0, anchors, bases)
    deviations: Floats
    if settings.vote == "co-shifted":
        overlap = poll.overlap(field, SIMILARITIES["pearson"])
        means = np.repeat(field.means[cells[axis]], panels.sizes)
        deviations = ratings + (overlap.x - overlap.y) / overlap.n - means
    else:
        deviations = votes.deviations(field, panels.voters, askers, ratings)
        deviations *= np.repeat(votes.gains(field, cells[axis]), panels.sizes)
    if settings.vote != "interpolated":
        weights = field.weigher.powered(panels.weights)
        return Ballots(
            panels.starts, ratings, weights, deviations, bases, settings.resolved_damping
        )
    weights = interpolation_weights(field, panels, poll.overlap(field, PRODUCTS))
    return Ballots(panels.starts, ratings, weights, deviations, bases, 0.0, is_normalised=False)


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
