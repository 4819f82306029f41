"""Measures of the error of predicted ratings."""

import numpy as np

from ptree.arrays import Floats


def rmse(predictions: Floats, ratings: Floats) -> float:
    return float(np.sqrt(np.mean((predictions - ratings) ** 2)))


def mae(predictions: Floats, ratings: Floats) -> float:
    return float(np.mean(np.abs(predictions - ratings)))


def asymmetric_error(predictions: Floats, ratings: Floats, factor: float = 2.0) -> float:
    """RMSE with the squares of over-predictions weighted by `factor`."""
    errors = predictions - ratings
    return float(np.sqrt(np.mean(np.where(errors > 0, factor, 1.0) * errors**2)))


def above_water(error: float, reference: float) -> float:
    """The percentage by which an RMSE beats a reference RMSE."""
    return 100 * (1 - error / reference)
