"""Ridge regression from sums of products, which is all that a quiz reveals."""

import math
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from ptree.arrays import Bools, Floats

_BLAS = ThreadpoolController()  # it rounds differently on each number of threads
# Of the targets' mean square. An endless penalty leaves every weight at 0.
_PENALTIES = (math.inf, *np.logspace(1, -6, 22))
_NEGLIGIBLE = 1e-12  # of the largest eigenvalue: a direction in which columns only repeat others
_CAUTION = 1.4  # charging each degree of freedom a little more keeps noise out of small probes


class Fit(NamedTuple):
    weights: Floats
    penalty: float
    squared_error: float  # the mean, on the rows that were fitted
    freedom: float  # the effective number of weights


class Moments(NamedTuple):
    """XᵀX / N, Xᵀy / N and yᵀy / N."""

    gram: Floats
    cross: Floats
    total: float
    rows: int

    @classmethod
    def of(cls, columns: Floats, targets: Floats) -> "Moments":
        """`columns` has a row for each column of X."""
        rows = len(targets)
        with _BLAS.limit(limits=1):
            gram, cross = columns @ columns.T, columns @ targets
            return cls(gram / rows, cross / rows, float(targets @ targets) / rows, rows)

    def only(self, kept: Bools) -> "Moments":
        return self._replace(gram=self.gram[np.ix_(kept, kept)], cross=self.cross[kept])

    def fit(self, penalty: float | None = None) -> Fit:
        """β = (XᵀX + λNI)⁻¹Xᵀy. Unless it is given, λ is chosen by generalised cross-validation."""
        with _BLAS.limit(limits=1):
            spreads, directions = np.linalg.eigh(self.gram)
            kept = spreads > _NEGLIGIBLE * spreads.max(initial=0)
            spreads, directions = spreads[kept], directions[:, kept]
            along = directions.T @ self.cross

            def under(penalty: float) -> Fit:
                steps = along / (spreads + penalty)
                error = self.total - float(steps @ (2 * along - spreads * steps))
                freedom = float((spreads / (spreads + penalty)).sum())
                return Fit(directions @ steps, penalty, error, freedom)

            if penalty is not None:
                return under(penalty)
            unit = self.total or 1.0
            return min((under(float(share * unit)) for share in _PENALTIES), key=self._unseen_error)

    def _unseen_error(self, fit: Fit) -> float:
        left = 1 - _CAUTION * fit.freedom / self.rows
        return fit.squared_error / left**2 if left > 0.5 else math.inf


def weighted_sum(weights: Floats, columns: Floats) -> Floats:
    """Term by term, so that a row's bytes depend on no other row and on no thread count."""
    total = np.zeros(columns.shape[1:])
    for weight, column in zip(weights, columns, strict=True):
        total += weight * column
    return total
