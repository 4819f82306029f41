"""Sums of chosen rows of a float32 table, a vector word at a time."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from ptree.arrays import Floats
from ptree.runtime.jit import kernel
from ptree.runtime.threads import parallel
from ptree.runtime.words import WORD_BITS, filled, load, store
from ptree.store.rows import Rows, row

FLOATS = WORD_BITS // 32


@intrinsic
def add_floats(_: Any, left: Any, right: Any) -> Any:
    """The sum of two words that each hold `FLOATS` float32 numbers."""

    def generate(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        floats = (builder.bitcast(word, ir.VectorType(ir.FloatType(), FLOATS)) for word in words)
        return builder.bitcast(builder.fadd(*floats), words[0].type)

    return left(left, right), generate


def support_product(rows: Rows, table: Floats) -> Floats:
    """The 0/1 matrix of `rows` times a table."""
    height, width = table.shape
    padded = np.zeros((height, width + -width % FLOATS), np.float32)
    padded[:, :width] = table
    sums = np.empty((rows.height, padded.shape[1]), np.float32)
    parallel(lambda run: _add_up(rows.part(run), padded, sums[run]), rows.tasks())
    return sums[:, :width]


@kernel
def _add_up(rows: Rows, table: Floats, sums: Floats) -> None:
    height, width = sums.shape
    for member in range(height):
        numbers, _ = row(rows, member)
        for column in range(0, width, FLOATS):
            total = filled(0)
            for number in numbers:
                total = add_floats(total, load(table, number * width + column))
            store(sums, member * width + column, total)
