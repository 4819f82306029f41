"""One panel's regression, in closed form from its Gram matrix."""

import ctypes

import numpy as np
import scipy.linalg.cython_lapack
from numba.extending import get_cython_function_address

from ptree.arrays import Floats
from ptree.errors import InputError
from ptree.predict.ranking.weights import TILE
from ptree.runtime.jit import kernel
from ptree.runtime.scratch import aligned

_BLOCK = 32


def solve(gram: Floats, targets: int, penalty: float, dropout: float) -> Floats:
    """The weights of `Panel`, from `gram[item, bit, item, bit]`, which is overwritten.

    With P the inverse of the penalised matrix and J a target's own bits, the weights for those
    bits that make no use of them are −P[:, J] P[J, J]⁻¹. The last bit is the one wanted.
    """
    items, bits = gram.shape[:2]
    own = np.arange(items)
    gram[own, :, own] = gram[own, :, own] / (1 - dropout) + penalty * np.eye(bits)
    _invert(gram.reshape(items * bits, -1))
    own = own[:targets]
    mixes = -np.linalg.inv(gram[own, :, own])[:, :, -1]
    # Weights that straddle cache lines take longer to add up.
    weights = aligned((-(-targets // TILE), items, bits, TILE), np.float32)
    _mix(gram, np.ascontiguousarray(mixes), weights)
    return weights


def _invert(matrix: Floats) -> None:
    """Invert a positive definite float32 matrix in place.

    LAPACK is called by address, because scipy's wrappers would hold the GIL.
    """
    size, failure = ctypes.c_int(len(matrix)), ctypes.c_int()
    for routine in ("spotrf", "spotri"):
        address = get_cython_function_address(scipy.linalg.cython_lapack.__name__, routine)
        call = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)
        call(b"L", ctypes.byref(size), matrix.ctypes, ctypes.byref(size), ctypes.byref(failure))
        if failure.value:
            raise InputError("the regression of picks is singular: raise the setting penalty")
    _mirror(matrix)


@kernel
def _mirror(matrix: Floats) -> None:
    """Copy the upper triangle to the lower, in blocks that stay in the cache."""
    for top in range(0, len(matrix), _BLOCK):
        for left in range(0, top + 1, _BLOCK):
            for i in range(top, min(top + _BLOCK, len(matrix))):
                for j in range(left, min(left + _BLOCK, i)):
                    matrix[i, j] = matrix[j, i]


@kernel
def _mix(inverse: Floats, mixes: Floats, weights: Floats) -> None:
    """A liked rating sets both bits, so its weight is the sum of theirs."""
    items, bits = inverse.shape[:2]
    for item in range(items):
        for target in range(len(mixes)):
            total = 0.0
            for bit in range(bits if target != item else 0):
                for own in range(bits):
                    total += inverse[item, bit, target, own] * mixes[target, own]
                weights[target // TILE, item, bit, target % TILE] = total
