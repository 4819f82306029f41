"""What counts as liking an item."""

import numpy as np

from ptree.arrays import Floats
from ptree.store.rows import Axis
from ptree.store.store import Store

_LIKED_FROM = 0.7  # of the way up the scale: 4 of five stars, and 7 on a scale from 0 to 10


def least_liked(store: Store) -> float:
    """Where the top of the scale starts. The highest rating given is always in it."""
    low, high = store.rating_range
    return min(round(low + _LIKED_FROM * (high - low), 9), float(store.values[-1]))


def liked_shares(store: Store, liked: float) -> Floats:
    """For each item, the share of the users with ratings who gave it `liked` or more."""
    from_code = np.searchsorted(store.values, liked)
    rows, counts = store.rows(Axis.USER), np.zeros(len(store.items))
    for run in rows.tasks():
        part = rows.part(run)
        counts += np.bincount(part.numbers[part.codes >= from_code], minlength=len(counts))
    return counts / np.count_nonzero(store.sizes(Axis.USER))
