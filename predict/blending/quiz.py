"""What reported RMSEs reveal of hidden ratings."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats
from ptree.errors import InputError
from ptree.predict.blending.ridge import Moments


class Quiz(NamedTuple):
    """The mean and variance of hidden ratings, and their number if only some pairs are scored."""

    mean: float
    variance: float
    size: int | None = None

    @classmethod
    def of_constants(cls, errors: Mapping[float, float], size: int | None = None) -> "Quiz":
        """From the RMSEs of two constant submissions: RMSE² = variance + (constant − mean)²."""
        if len(errors) != 2:
            raise InputError("a quiz's mean and variance need the RMSEs of two different constants")
        (first, first_error), (second, second_error) = errors.items()
        mean = (first + second + (first_error**2 - second_error**2) / (second - first)) / 2
        variance = first_error**2 - (first - mean) ** 2
        if not (variance > 0 and min(first_error, second_error) > 0):
            raise InputError(
                f"no ratings give the constant {first:g} an RMSE of {first_error:g} "
                f"and the constant {second:g} one of {second_error:g}"
            )
        return cls(mean, variance, size)

    def moments(self, predictions: Floats, errors: Sequence[float]) -> Moments:
        """Centred on the mean, x·y / N = (var(y) + mean(x²) − RMSE²) / 2."""
        members, rows = predictions.shape
        if not (math.isfinite(self.mean) and 0 < self.variance < math.inf):
            raise InputError("a quiz's mean must be a number, and its variance above 0")
        if self.size is not None and not 0 < self.size <= rows:
            raise InputError(f"a quiz of {self.size:,} pairs is no part of these {rows:,}")
        if len(errors) != members:
            raise InputError(f"there are {members} files of predictions but {len(errors)} RMSEs")
        if not all(0 <= error < math.inf for error in errors):
            raise InputError("an RMSE must be a number that is not negative")
        gram = Moments.of(predictions - self.mean, np.zeros(rows)).gram
        cross = (self.variance + gram.diagonal() - np.square(errors)) / 2
        return Moments(gram, cross, self.variance, self.size or rows)
