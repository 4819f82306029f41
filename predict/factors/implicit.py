"""Implicit terms: what the choice of items says of a user, whatever the ratings were.

They enter as the centre of a user's prior, |N(u)|^−½ Σ y_j. That is the same model as adding them
to the user's vector, but the ratings and the y_j can then be learned in separate, simple passes.
"""

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.factors.vectors import LANES, blank
from ptree.store.pairs import Cells
from ptree.store.rows import ABSENT, Axis, Rows, starts_of
from ptree.store.store import Store


def chosen_rows(store: Store, known: Cells | None) -> Rows:
    """N(u): each user's rated items, followed by those only known to be rated."""
    rows = store.rows(Axis.USER)
    if known is None:
        return rows
    hidden = known.take(store.find(known) == ABSENT)
    keys = np.unique(hidden.users.astype(np.int64) << 32 | hidden.items)
    users, items = keys >> 32, keys.astype(np.uint32)
    sizes, ends = rows.sizes + np.bincount(users, minlength=rows.height), rows.starts[users + 1]
    return Rows(
        starts_of(sizes), np.insert(rows.numbers, ends, items), np.insert(rows.codes, ends, 0)
    )


def inverse_roots(sizes: Ints) -> Floats:
    return (1 / np.sqrt(np.maximum(sizes, 1))).astype(np.float32)


def implied_by(implicit: Floats, items: Ints) -> Floats:
    """|N|^−½ Σ y_j over some items."""
    summed: Floats = implicit[items].sum(axis=0, dtype=np.float64)
    return summed / np.sqrt(max(len(items), 1))


def slabs(members: int, columns: int) -> list[Floats]:
    """A matrix as strips of one vector's width. Each factor's implicit terms are a problem of
    their own, so threads can take a strip each, and a strip is small enough for the cache.
    """
    return [blank(members, LANES) for _ in range(0, columns, LANES)]
