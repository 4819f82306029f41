"""How much a rating of one item would tell about the ratings of the others.

Part of an item's variance is noise, and part is what earlier answers have already told. Only
the rest is worth a question. Ratings are taken as Gaussian: a few shared tastes, plus noise.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from ptree.arrays import Bools, Floats, Ints
from ptree.engines.engine import Engine
from ptree.engines.kinds import EngineName
from ptree.engines.sums import XY, N, Sums, X
from ptree.engines.sweep import Block
from ptree.store.rows import Axis
from ptree.store.store import Store

_TASTES = 8
_SHRINKAGE = 20.0  # co-ratings' worth of pull towards a covariance of 0
_LEAST_NOISE = 0.3  # of an item's variance


class Tastes:
    """Arrays here have a row for each of `items`, and variances are shares of the store's."""

    def __init__(self, store: Store, items: Ints, variances: Floats, engine: EngineName) -> None:
        covariances = _covariances(store, items, engine)
        # An item's own variance holds its noise, so its highest covariance stands in for it.
        np.fill_diagonal(covariances, 0)
        np.fill_diagonal(covariances, np.abs(covariances).max(axis=1))
        weights = np.sqrt(store.sizes(Axis.ITEM)[items])[:, None]
        with threadpool_limits(1):  # BLAS rounds differently on each number of threads
            strengths, vectors = np.linalg.eigh(covariances * weights * weights.T)
        self._loadings = (vectors * np.sqrt(np.maximum(strengths, 0)) / weights)[:, -_TASTES:]
        shared = (self._loadings**2).sum(axis=1)
        self._noise = np.maximum(variances - shared, _LEAST_NOISE * variances)

    def gains(self, rated: Bools, chances: Floats) -> Floats:
        """How far a rating of each item would lower Σ chance · variance over all of them."""
        loadings, told = self._loadings, self._loadings[rated]
        doubt = np.linalg.inv(np.eye(told.shape[1]) + told.T / self._noise[rated] @ told)
        pulls = loadings @ doubt
        explained = (pulls @ (loadings.T * chances @ loadings) * pulls).sum(axis=1)
        return explained / ((pulls * loadings).sum(axis=1) + self._noise)


def _covariances(store: Store, items: Ints, engine: EngineName) -> Floats:
    """Of each two items' ratings over their co-support, in units of the store's variance."""
    rows = store.rows(Axis.ITEM).take(items)
    sums = Sums.moments(store.scale.levels(store.values), (N, X, XY))
    moments = np.zeros((len(sums.terms), len(items), len(items)))

    def place(block: Block) -> None:
        voters = block.span.voters
        moments[:, block.targets, voters] = block.sums[:, :, : len(voters)]

    Engine(rows, len(store.users), engine).sweep(rows, sums).run(rows, place)
    n, x, xy = moments
    unit = store.scale.step / (store.deviation or 1)
    return (xy - x * x.T / np.maximum(n, 1)) / (n + _SHRINKAGE) * unit**2
