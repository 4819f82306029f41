"""Small rating sets with structure to find."""

import numpy as np

from ptree.store.build import store_of

SCALES = {
    "stars": np.arange(1, 6.0),
    "halves": np.arange(1, 11) / 2,
    "tens": np.arange(0, 11.0),
    "signed": np.arange(-1000, 1001) / 100,
}


def sample_columns(users=60, items=40, density=0.35, scale="stars", seed=0):
    """Users, items, ratings and dates, with biases, two tastes and uneven activity."""
    random, grid = np.random.default_rng(seed), SCALES[scale]
    chance = density * np.outer(random.uniform(0.3, 1.7, users), random.uniform(0.3, 1.7, items))
    user, item = np.nonzero(random.random((users, items)) < chance)
    tastes = random.normal(size=(users, 2)) @ random.normal(size=(2, items))
    liking = tastes + random.normal(size=(users, 1)) + random.normal(size=items)
    shares = 0.6 + 0.13 * (liking[user, item] + 0.5 * random.normal(size=len(user)))
    ratings = grid[np.rint(shares.clip(0, 1) * (len(grid) - 1)).astype(int)]
    dates = 1_000_000_000 + 86_400 * random.integers(0, 400, len(user))
    return 3 * user + 1, 2 * item + 10, ratings, dates


def sample_store(**shape):
    return store_of(*sample_columns(**shape))
