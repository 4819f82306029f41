"""Root counts of the ANDs of items' seen and liked P-trees."""

import numpy as np
import scipy.sparse

from ptree.arrays import Floats, Ints
from ptree.store.rows import Axis
from ptree.store.store import Store


def gram_matrix(store: Store, items: Ints, liked: Ints) -> Floats:
    """`[item, bit, item, bit]`, where bit 0 is seen, and bit 1 is `liked[code]` if any is."""
    rows = store.rows(Axis.ITEM).take(items)
    bits = int(liked.max()) + 1
    gram = np.empty((len(items), bits, len(items), bits), np.float32)
    trees = [
        scipy.sparse.csr_array(
            ((liked[rows.codes] >= bit).astype(np.float32), rows.numbers, rows.starts),
            (len(items), len(store.users)),
        )
        for bit in range(bits)
    ]
    for a in range(bits):
        for b in range(bits):
            gram[:, a, :, b] = (trees[a] @ trees[b].T).toarray()
    return gram
