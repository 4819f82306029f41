"""The ratings on which a blend's weights are fitted."""

import math

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.store.dates import latest_entries
from ptree.store.pairs import Cells
from ptree.store.rows import Axis
from ptree.store.store import Store

_FEWEST_RATINGS = 30  # fewer would pick a member by luck


def probe_of(
    store: Store, seed: int, latest: bool, share: float, most: int
) -> tuple[Store, Cells, Floats]:
    """The store less a probe, and those of the probe's ratings that members can then score."""
    # A stream of its own, or a member's validation part would be drawn from the same places.
    random, size = np.random.default_rng([seed, 1]), min(int(share * len(store)), most)
    if size < _FEWEST_RATINGS:
        entries: Ints = np.empty(0, np.int64)
    elif latest:
        entries = _latest(store, size, random)
    else:
        entries = random.choice(len(store), size, replace=False)
    rest, (cells, ratings) = store.without(entries), store.entries(np.sort(entries))
    usable = rest.knows_both(cells)
    return rest, cells.take(usable), ratings[usable]


def _latest(store: Store, size: int, random: np.random.Generator) -> Ints:
    assert store.dates is not None
    count = math.ceil(size / np.count_nonzero(store.sizes(Axis.USER)))
    entries = latest_entries(store.rows(Axis.USER), store.dates, count, random)
    return random.permutation(entries)[:size]
