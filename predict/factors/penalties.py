"""The penalty of svd and als: λ(n + 25)|p|² on a vector with n ratings, and 5b² on a bias."""

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.models.biases import SHRINKAGE
from ptree.store.rows import Axis
from ptree.store.store import Store

# Under λn alone, a member with one rating would be as free to fit it as one with a thousand.
EXTRA_RATINGS = 25.0
BIAS_PENALTY = SHRINKAGE


def vector_penalties(regularisation: float, sizes: Ints | int) -> Floats:
    return np.asarray(regularisation * (sizes + EXTRA_RATINGS), np.float32)


def newcomer_penalties(regularisation: float, size: int, factors: int) -> Floats:
    """The penalty on each factor of a user with `size` ratings, and then on the bias."""
    return np.append(np.full(factors, vector_penalties(regularisation, size)), BIAS_PENALTY)


def noise_level(store: Store) -> float:
    """The largest singular value that unit noise has once rows and columns are weighted by counts.

    A factor survives λ only if its own singular value is above λ, so λ scales with this.
    """
    return sum(float(np.sqrt(np.count_nonzero(store.sizes(axis)) / len(store))) for axis in Axis)
