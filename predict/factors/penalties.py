"""The penalty of svd and als: λ(n + 25)|p|² on a vector with n ratings, and κb² on a bias."""

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.models.biases import SHRINKAGE, fit_biases, shrunk_means
from ptree.store.rows import Axis
from ptree.store.store import Store

# Under λn alone, a member with one rating would be as free to fit it as one with a thousand.
EXTRA_RATINGS = 25.0

_SHRINKAGE_ROUNDS = 4
_SHRINKAGE_BOUNDS = 0.5, 100.0


def vector_penalties(regularisation: float, sizes: Ints | int) -> Floats:
    return np.asarray(regularisation * (sizes + EXTRA_RATINGS), np.float32)


def newcomer_penalties(regularisation: float, shrinkage: float, size: int, factors: int) -> Floats:
    """The penalty on each factor of a user with `size` ratings, and then on the bias."""
    return np.append(np.full(factors, vector_penalties(regularisation, size)), shrinkage)


def likeliest_shrinkage(store: Store) -> float:
    """κ: the variance of the noise over that of the biases, by MacKay's fixed point."""
    centred, sizes = store.values - store.mean, np.concatenate([store.sizes(axis) for axis in Axis])
    offsets = [np.zeros(len(store.ids(axis.other))) for axis in Axis]
    means = [shrunk_means(store.rows(axis), centred, offsets[axis], 0) for axis in Axis]
    sums, shrinkage = sizes * np.concatenate(means), SHRINKAGE
    for _ in range(_SHRINKAGE_ROUNDS):
        biases = np.concatenate(fit_biases(store, shrinkage, shrinkage, sweeps=2)[1:])
        noise = store.deviation**2 - (biases * sums).sum() / len(store)
        determined = (sizes / (sizes + shrinkage)).sum()
        if squares := (biases**2).sum():
            shrinkage = float(np.clip(noise * determined / squares, *_SHRINKAGE_BOUNDS))
    return shrinkage


def noise_level(store: Store) -> float:
    """The largest singular value that unit noise has once rows and columns are weighted by counts.

    A factor survives λ only if its own singular value is above λ, so λ scales with this.
    """
    return sum(float(np.sqrt(np.count_nonzero(store.sizes(axis)) / len(store))) for axis in Axis)
