"""Bell and Koren's jointly solved weights: min wᵀAw − 2bᵀw for 0 ≤ w ≤ 1.

A holds the mean products of the voters' residuals with each other, and b with the target's.
Each is shrunk, the more the smaller its co-support, towards the panel's own mean product.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.engines.sums import XY, N
from ptree.predict.voting.comparing import Vantage
from ptree.predict.voting.field import Field
from ptree.predict.voting.overlap import Overlap
from ptree.predict.voting.panels import Panels
from ptree.predict.voting.similarities import Similarity
from ptree.runtime.jit import inline, kernel
from ptree.store.rows import Rows, ranges, starts_of

PRODUCTS = Similarity(lambda overlap: overlap.xy, "residuals", terms=(N, XY))

_SWEEPS = 30
_SETTLED = 1e-5


class _Products(NamedTuple):
    totals: Floats  # Σxy, in variances
    sizes: Ints


def interpolation_weights(field: Field, panels: Panels, with_target: Overlap) -> Floats:
    settings, unit = field.settings, field.state.spread**-2
    # Each voter meets the panel up to itself. Sorted by voter, each is one target of a sweep.
    order = np.argsort(panels.voters, kind="stable")
    firsts = np.repeat(panels.starts[:-1], panels.sizes)[order]
    sizes = order - firsts + 1
    met = Rows(starts_of(sizes), panels.voters[ranges(firsts, sizes)], np.empty(0, np.uint16))
    among = field.listed(Vantage(field.axis, panels.voters[order]), met, PRODUCTS)
    places = np.empty_like(order)
    places[order] = met.starts[:-1]
    weights, matrix = np.zeros(len(order)), np.empty((panels.sizes.max(initial=0),) * 2)
    a, b = (_Products(overlap.xy * unit, overlap.n) for overlap in (among, with_target))
    penalties = settings.interpolation_shrinkage, settings.interpolation_ridge
    _solve_all(panels.starts, places, a, b, penalties, matrix, weights)
    return weights


@kernel
def _solve_all(
    starts: Ints,
    places: Ints,
    among: _Products,
    with_target: _Products,
    penalties: tuple[float, float],
    a: Floats,
    weights: Floats,
) -> None:
    """Entry `places[v] + j` of `among` is voter v with the j-th of its panel."""
    shrinkage, ridge = penalties
    for pair in range(len(starts) - 1):
        start, stop = starts[pair], starts[pair + 1]
        typical, b = _typical(among, places[start:stop]), with_target.totals[start:stop]
        for i in range(stop - start):
            for j in range(i):
                a[i, j] = a[j, i] = _shrunk(among, places[start + i] + j, typical, shrinkage)
            a[i, i], b[i] = 1 + ridge, _shrunk(with_target, start + i, typical, shrinkage)
        _descend(a, b, weights[start:stop])


@inline
def _typical(among: _Products, places: Ints) -> float:
    total = size = 0.0
    for i in range(len(places)):
        for j in range(places[i], places[i] + i):
            total, size = total + among.totals[j], size + among.sizes[j]
    return total / max(size, 1.0)


@inline
def _shrunk(products: _Products, entry: int, typical: float, shrinkage: float) -> float:
    total, size = products.totals[entry] + shrinkage * typical, products.sizes[entry] + shrinkage
    return float(total / max(size, 1.0))


@inline
def _descend(a: Floats, slack: Floats, weights: Floats) -> None:
    """Coordinate descent, which keeps `slack` at b − Aw."""
    for _ in range(_SWEEPS):
        moved = 0.0
        for i in range(len(weights)):
            change = min(max(weights[i] + slack[i] / a[i, i], 0.0), 1.0) - weights[i]
            if change:
                weights[i] += change
                moved = max(moved, abs(change))
                for j in range(len(weights)):
                    slack[j] -= change * a[i, j]
        if moved < _SETTLED:
            return
