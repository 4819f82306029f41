"""Keeping pairs out of training."""

import numpy as np

from ptree.errors import InputError
from ptree.runtime.progress import note
from ptree.store.pairs import Pairs
from ptree.store.store import Store


def hold_out(store: Store, pairs: Pairs) -> Store:
    """The store less those of the pairs that it holds, unless they are most of it."""
    training = store.without(store.find(store.cells(pairs)))
    held = len(store) - len(training)
    if 2 * held > len(store):
        raise InputError(
            f"holding these pairs out would remove {held:,} of the {len(store):,} ratings: "
            "give --holdout none to train on them, or --holdout FILE to keep fewer out"
        )
    if held:
        note(f"held {held:,} pairs out of training")
    return training


def validation_part(
    store: Store, seed: int, share: float = 0.1, most: int = 200_000
) -> tuple[Store, Pairs]:
    """A store less a random part of its ratings, and that part."""
    size = min(max(int(share * len(store)), len(store) > 1), most)
    entries = np.sort(np.random.default_rng(seed).choice(len(store), size, replace=False))
    return store.without(entries), store.pairs(entries)
