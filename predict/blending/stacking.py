"""From the members' predictions of a probe to a blend's weights, and the report on them."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.blending.mixing import Mixture
from ptree.predict.blending.report import Line
from ptree.predict.blending.sessions import Correction, Diary
from ptree.predict.evaluation.errors import rmse
from ptree.predict.factors.terms import Units
from ptree.predict.models.biases import fit_biases
from ptree.store.dates import NO_DATE
from ptree.store.pairs import Cells
from ptree.store.rows import Axis
from ptree.store.store import Store

_FEWEST_FOR_SESSIONS = 500


class Probe(NamedTuple):
    rest: Store  # what the members learned from
    cells: Cells
    ratings: Floats
    predictions: Floats  # a row for each member


class _Standard(NamedTuple):
    """A probe in standard scores."""

    scores: Floats
    targets: Floats
    sizes: list[Ints]
    bounds: Floats
    deviation: float

    @classmethod
    def of(cls, probe: Probe, units: Units) -> "_Standard":
        rest, cells, ratings, predictions = probe
        scores, targets, bounds = (
            (values - units.mean) / units.deviation
            for values in (predictions, ratings, np.array(rest.rating_range))
        )
        sizes = [rest.sizes(axis)[cells[axis]] for axis in Axis]
        return cls(scores, targets, sizes, bounds, units.deviation)

    def mixture(self, penalties: Sequence[float | None]) -> Mixture:
        return Mixture.fitted(self.scores, self.targets, self.sizes, penalties)

    def error(self, guesses: Floats) -> float:
        return self.deviation * rmse(guesses.clip(*self.bounds), self.targets)

    def error_under(self, penalties: Sequence[float]) -> float:
        return self.error(self.mixture(penalties).mix(self.scores, self.sizes))

    def without(self, member: int) -> "_Standard":
        return self._replace(scores=np.delete(self.scores, member, axis=0))


def stacked(
    probe: Probe, labels: list[str], units: Units, by_support: bool, sessions: bool
) -> tuple[Mixture, Correction | None, list[Line]]:
    standard, (rest, cells, *_) = _Standard.of(probe, units), probe
    mixture = standard.mixture([None, None if by_support else math.inf])
    if not cells.size:
        return mixture, None, [Line(label, weight=1 / len(labels)) for label in labels]
    mixed, correction = mixture.mix(standard.scores, standard.sizes), None
    uncorrected = standard.error(mixed)
    lines = list(_lines(standard, mixture, labels, uncorrected))
    if sessions and (dated := cells.dates != NO_DATE).sum() >= _FEWEST_FOR_SESSIONS:
        asked = Diary.of(rest, fit_biases(rest), units), cells.take(dated), mixed[dated]
        correction = Correction.fitted(*asked, standard.targets[dated])
        mixed[dated] += correction.shifts(*asked)
        lines.append(Line("sessions", cost=uncorrected - standard.error(mixed)))
    return mixture, correction, [*lines, Line("blend", standard.error(mixed))]


def _lines(
    standard: _Standard, mixture: Mixture, labels: list[str], error: float
) -> Iterator[Line]:
    weights = mixture.weights[:-1].tolist()
    for member, label in enumerate(labels):
        cost = standard.without(member).error_under(mixture.penalties) - error
        yield Line(label, standard.error(standard.scores[member]), weights[member], cost)
    yield Line("constant", standard.error(np.zeros(len(standard.targets))), 1 - sum(weights))
    if mixture.slopes.any():
        yield Line(
            "by support", cost=standard.error_under([mixture.penalties[0], math.inf]) - error
        )
