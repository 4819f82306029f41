"""The draws that every part of the Gibbs sampler makes."""

import math
from functools import cache
from typing import Any

import numpy as np

from ptree.arrays import Floats

# Adler's over-relaxation: a draw lands across the conditional mean from the last one. That keeps
# the posterior as it is, and explores it in under half the sweeps.
RELAXATION = -0.8
FRESH_NOISE = math.sqrt(1 - RELAXATION**2)


def draw_normals(random: np.random.Generator, *shape: int) -> Floats:
    """Unit normals at 16 bits each, which is several times quicker than drawing them in full."""
    count = math.prod(shape)
    places = random.bit_generator.random_raw(count // 4 + 1).view(np.uint16)[:count]
    return _normal_table().take(places, mode="wrap").reshape(shape)


@cache
def _normal_table() -> Floats:
    half = np.abs(np.random.default_rng(0).standard_normal(1 << 15))
    both = np.concatenate([half, -half])
    return (both / both.std()).astype(np.float32)


def draw_precision(random: np.random.Generator, count: int, squares: Any) -> Floats:
    """Of `count` zero-mean normals with this sum of squares, under a Gamma(½, ½) prior."""
    return np.asarray(random.gamma((count + 1) / 2, 2 / (squares + 1)), np.float32)


def column_squares(matrix: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->j", matrix, matrix)
    return squares
