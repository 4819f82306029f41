"""A low-rank form of the 0/1 matrix of who rated what."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ptree.arrays import Floats
from ptree.predict.ranking.products import support_product
from ptree.store.rows import Axis
from ptree.store.store import Store

_ITERATIONS = 3


class Spectrum(NamedTuple):
    """`users @ items.T` approximates the matrix. The strongest direction comes first."""

    users: Floats
    items: Floats


def support_spectrum(store: Store, rank: int, seed: int) -> Spectrum:
    """Subspace iteration on the matrix scaled by 1/√size on both sides.

    The scaling leaves popularity to the first direction, and taste to the others.
    """
    by_user, by_item = (store.rows(axis) for axis in Axis)
    user_scale, item_scale = (np.sqrt(store.sizes(axis) + 1.0)[:, None] for axis in Axis)
    basis: Floats = np.random.default_rng(seed).normal(size=(len(store.items), rank))
    with threadpool_limits(1):  # BLAS rounds differently on each number of threads
        for _ in range(_ITERATIONS):
            users = support_product(by_user, basis / item_scale) / user_scale**2
            basis = np.linalg.qr(support_product(by_item, users) / item_scale).Q
        users = support_product(by_user, basis / item_scale) / user_scale
        squares, turn = (part[..., ::-1] for part in np.linalg.eigh(users.T @ users))
        share = np.maximum(squares, 1e-12) ** 0.25  # each side takes √(singular value)
        return Spectrum(users @ turn / share * user_scale, basis @ turn * share * item_scale)


def directions(vectors: Floats) -> Floats:
    """Each row of a side of a spectrum without its popularity, at unit length."""
    tastes = vectors[:, 1:]
    return tastes / np.maximum(np.linalg.norm(tastes, axis=1, keepdims=True), 1e-12)
