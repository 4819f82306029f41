"""The values that a side compares: ratings, residuals of its base, or ratings less a mean."""

from dataclasses import dataclass, field

import numpy as np

from ptree.arrays import Floats
from ptree.predict.models.biases import row_totals
from ptree.predict.models.model import AnyModel
from ptree.predict.voting import grids
from ptree.predict.voting.settings import SideSettings
from ptree.predict.voting.similarities import Source
from ptree.store.pairs import Cells
from ptree.store.rows import Axis, Rows
from ptree.store.store import Store

_NOISE = 1e-9  # of the rating range: anything below it is only rounding error


@dataclass(frozen=True)
class Sources:
    store: Store
    settings: SideSettings
    base: AnyModel | None
    spread: float = 1.0  # σ of the base's residuals
    partial_rows: dict[Axis, Rows] = field(default_factory=dict)  # stand in for the store's

    def rows(self, axis: Axis) -> Rows:
        return self.partial_rows[axis] if axis in self.partial_rows else self.store.rows(axis)

    def expected(self, rated: Cells) -> Floats:
        """The base's scores of cells that the store holds, on the days that they were rated."""
        assert self.base is not None
        if self.base.uses_dates and self.store.dates is not None:
            rated = rated._replace(dates=self.store.dates[self.store.find(rated)])
        return self.base.score(rated)

    def means(self, axis: Axis) -> Floats:
        rows = self.rows(axis)
        return row_totals(rows, self.store.values) / np.maximum(rows.sizes, 1)

    def deviations(self, axis: Axis) -> Floats:
        """The standard deviation of each member's ratings."""
        rows, values = self.rows(axis), self.store.values - self.store.values[0]
        sizes = np.maximum(rows.sizes, 1)
        variances = row_totals(rows, values**2) / sizes - (row_totals(rows, values) / sizes) ** 2
        return np.sqrt(np.where(variances > _NOISE * values[-1] ** 2, variances, 0.0))

    def spread_around(self, expected: grids.Expectation) -> float:
        low, high = self.store.rating_range
        return max(grids.spread_around(expected, self.store), _NOISE * ((high - low) or 1))

    def grid(self, axis: Axis, source: Source) -> grids.Grid:
        if source == "ratings":
            return grids.rating_grid(self.store, self.rows(axis))
        if source == "residuals":
            return self._rounded(axis, self.expected, self.spread)
        means = self.means(axis.other)

        def mean_of_dimension(cells: Cells) -> Floats:
            return means[cells[axis.other]]

        return self._rounded(axis, mean_of_dimension, self.spread_around(mean_of_dimension))

    def _rounded(self, axis: Axis, expected: grids.Expectation, spread: float) -> grids.Grid:
        bits, step = self.settings.bits, spread * self.settings.resolved_step
        return grids.rounded_grid(self.store, axis, self.rows(axis), expected, bits, step)
