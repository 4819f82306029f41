"""The members' weights, and how they shift with the user's and the item's support."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.blending.ridge import Moments, weighted_sum


class Gauge(NamedTuple):
    """A support's size as a standard score of its logarithm, held within the probe's range."""

    low: float
    high: float
    mean: float
    deviation: float

    @classmethod
    def of(cls, sizes: Ints) -> "Gauge":
        logs = np.log1p(sizes) if len(sizes) else np.zeros(1)
        return cls(*map(float, (logs.min(), logs.max(), logs.mean(), max(logs.std(), 1e-3))))

    def read(self, sizes: Ints) -> Floats:
        return (np.log1p(sizes).clip(self.low, self.high) - self.mean) / self.deviation


class Mixture(NamedTuple):
    """Scores and results are standard scores. The last weight of each kind is the constant's."""

    weights: Floats
    slopes: Floats  # a row for the user's support, and one for the item's
    gauges: list[Gauge]
    penalties: list[float]  # on the weights, and on the slopes

    @classmethod
    def fitted(
        cls, scores: Floats, targets: Floats, sizes: list[Ints], penalties: Sequence[float | None]
    ) -> "Mixture":
        """`scores` has a row for each member, and `sizes` the users' supports and the items'.

        A penalty that is not given is chosen from the data.
        """
        count, gauges, columns = len(scores), list(map(Gauge.of, sizes)), _with_constant(scores)
        weights = np.zeros(count + 1)
        if not len(targets):
            weights[:-1] = 1 / count
            return cls(weights, np.zeros((2, count + 1)), gauges, [])
        if count:  # the penalty pulls towards the best member, which a small probe should not leave
            weights[((scores - targets) ** 2).sum(axis=1).argmin()] = 1
        level = Moments.of(columns, targets - weighted_sum(weights, columns)).fit(penalties[0])
        weights += level.weights
        tilted = np.vstack([columns * g.read(n) for g, n in zip(gauges, sizes, strict=True)])
        tilt = Moments.of(tilted, targets - weighted_sum(weights, columns)).fit(penalties[1])
        return cls(weights, tilt.weights.reshape(2, -1), gauges, [level.penalty, tilt.penalty])

    def mix(self, scores: Floats, sizes: list[Ints]) -> Floats:
        """The sizes may be of any shape that broadcasts against a member's scores."""
        mixed = _affine(self.weights, scores)
        for slopes, gauge, size in zip(self.slopes, self.gauges, sizes, strict=True):
            if slopes.any():
                mixed += gauge.read(size) * _affine(slopes, scores)
        return mixed


def _with_constant(scores: Floats) -> Floats:
    return np.vstack([scores, np.ones(scores.shape[1])])


def _affine(weights: Floats, scores: Floats) -> Floats:
    total: Floats = weighted_sum(weights[:-1], scores) + weights[-1]
    return total
