"""The draws that every part of the Gibbs sampler makes."""

import math
from typing import Any

import numpy as np

from ptree.arrays import Floats

# Adler's over-relaxation: a draw lands across the conditional mean from the last one. That keeps
# the posterior as it is, and explores it in under half the sweeps.
RELAXATION = -0.7
FRESH_NOISE = math.sqrt(1 - RELAXATION**2)

FIRST_PRECISION = 100.0


def draw_precision(random: np.random.Generator, count: int, squares: Any) -> Floats:
    """Of `count` zero-mean normals with this sum of squares, under a Gamma(½, ½) prior."""
    return np.asarray(random.gamma((count + 1) / 2, 2 / (squares + 1)), np.float32)


def column_squares(matrix: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->j", matrix, matrix)
    return squares
