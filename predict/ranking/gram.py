"""Root counts of the ANDs of items' seen and liked P-trees."""

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.engines.engine import Engine
from ptree.engines.kinds import EngineName
from ptree.engines.sums import XY, N, Sums, X
from ptree.engines.sweep import Block
from ptree.runtime.jit import kernel
from ptree.store.rows import Axis
from ptree.store.store import Store

SEEN, LIKED = 0, 1


def gram_matrix(store: Store, items: Ints, liked: Ints, engine: EngineName) -> Floats:
    """`[item, bit, item, bit]`, where `liked[code]` is the second bit, unless all are 0."""
    rows, bits = store.rows(Axis.ITEM).take(items), int(liked.max()) + 1
    sums = Sums.moments(liked, (N, X, XY) if liked.any() else (N,))
    gram = np.zeros((len(items), bits, len(items), bits), np.float32)

    def place(block: Block) -> None:
        _place(block.sums, block.span.voters, gram[block.targets])

    Engine(rows, len(store.users), engine).sweep(rows, sums).run(rows, place)
    if liked.any():  # the fourth count is the second, with the two items exchanged
        gram[:, SEEN, :, LIKED] = gram[:, LIKED, :, SEEN].T
    return gram


@kernel
def _place(sums: Ints, voters: Ints, gram: Floats) -> None:
    for target in range(len(gram)):
        for column, voter in enumerate(voters):
            gram[target, SEEN, voter, SEEN] = sums[0, target, column]
            if len(sums) > 1:
                gram[target, LIKED, voter, SEEN] = sums[1, target, column]
                gram[target, LIKED, voter, LIKED] = sums[2, target, column]
