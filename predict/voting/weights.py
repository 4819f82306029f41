"""From a similarity and the size of its co-support to a voter's weight."""

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.engines.sums import XY, N
from ptree.predict.voting.overlap import Overlap
from ptree.predict.voting.settings import SideSettings
from ptree.predict.voting.similarities import similarity_of
from ptree.runtime.jit import kernel

_Z_95 = 1.96
_BELOW_ONE = 1 - 1e-9


class Weigher:
    """Similarity, Fisher bound, significance, shrinkage and power, in that order."""

    def __init__(self, settings: SideSettings) -> None:
        self._settings = settings
        self.similarity = similarity_of(settings.similarity)
        is_plain = not (settings.fisher or settings.significance or settings.shrinkage)
        # Σxy alone is 0 on an empty co-support, so nothing then needs n.
        self._needs_sizes = not (is_plain and self.similarity.terms == (XY,))
        self.extra_terms = (N,) if self._needs_sizes else ()

    def signed_roots(self, overlap: Overlap) -> Floats:
        """Weights before the power, which changes no order and so waits for the few that vote."""
        settings, similarity = self._settings, self.similarity
        weights = similarity.value(similarity.order(overlap), settings.rate(settings.similarity))
        if settings.fisher:
            weights = _fisher(weights, overlap.n)
        if self._needs_sizes:
            flat = weights.reshape(-1), overlap.n.reshape(-1)
            _discount(*flat, float(settings.significance), settings.shrinkage)
        return weights

    def powered(self, weights: Floats) -> Floats:
        power = self._settings.power
        return weights if power == 1 else np.copysign(np.abs(weights) ** power, weights)


def _fisher(correlations: Floats, n: Ints) -> Floats:
    """L² ln n, where L = tanh(atanh|ρ| − 1.96 / √(n − 3)) is the lower confidence bound."""
    sizes = np.arange(n.max(initial=0) + 1)
    margins = np.where(sizes > 3, np.tanh(_Z_95 / np.sqrt(np.maximum(sizes - 3, 1))), 1.0)
    weights = np.empty_like(correlations)
    flat = correlations.reshape(-1), n.reshape(-1)
    _bound(*flat, margins, np.log(np.maximum(sizes, 1)), weights.reshape(-1))
    return weights


@kernel
def _bound(correlations: Floats, n: Ints, margins: Floats, logs: Floats, weights: Floats) -> None:
    for i in range(len(weights)):
        size, margin = min(abs(correlations[i]), _BELOW_ONE), margins[n[i]]
        bound = max((size - margin) / (1 - size * margin), 0.0)  # the tanh of a difference
        weights[i] = np.copysign(bound * bound * logs[n[i]], correlations[i])


@kernel
def _discount(weights: Floats, n: Ints, significance: float, shrinkage: float) -> None:
    if significance:
        for i in range(len(weights)):
            weights[i] *= min(n[i], significance) / significance
    for i in range(len(weights)):
        weights[i] = weights[i] * (n[i] / (n[i] + shrinkage)) if n[i] > 0 else 0.0
