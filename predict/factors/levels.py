"""The states of an RBM's visible units, and what is expected of their weights beforehand.

A plain RBM has to learn for every item that its levels are ordered, and that a generous user is
generous to it too. Few items have the ratings for that, so it is given to them as a prior.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats
from ptree.predict.factors.terms import Units
from ptree.predict.factors.training import Lesson
from ptree.predict.models.biases import fit_biases
from ptree.runtime.vectors import matrix_of
from ptree.store.rows import Rows
from ptree.store.store import Store

_LLOYD_STEPS = 30
_USUAL_RATINGS = 100.0  # how many ratings' worth the expected shares of the levels count for
# Prior variances, beside 1 for weights that rise evenly with the rating.
_UNORDERED_VARIANCE = 0.1
_CONDITIONAL_VARIANCE = 4.0


class Priors(NamedTuple):
    covariances: Floats  # of each item's L + 1 rows of weights; steps are taken in this metric
    tilts: Floats  # an item's row l is expected at its `tilts[l]` times `shared`
    shared: Floats  # a padded matrix of one row
    level_biases: Floats


def binned(store: Store, most: int) -> tuple[Floats, Floats]:
    """Each level's mean rating, and the bounds between levels.

    A scale with too many values is cut by Lloyd's algorithm, which loses little in squares.
    """
    values, counts = store.values, store.histogram
    levels = values if len(values) <= most else np.linspace(values[0], values[-1], most)
    for _ in range(_LLOYD_STEPS):
        of_value = np.searchsorted((levels[1:] + levels[:-1]) / 2, values)
        sizes = np.bincount(of_value, counts)
        levels = np.bincount(of_value, counts * values)[sizes > 0] / sizes[sizes > 0]
    return levels, (levels[1:] + levels[:-1]) / 2


def priors_for(
    lesson: Lesson, rated: Rows, levels: Floats, units: int, random: np.random.Generator
) -> Priors:
    """`rated` is the users' rows, with levels for codes."""
    scores, count = Units.of(lesson.store).standard(levels), len(levels)
    shares = _level_shares(lesson, rated, scores)
    # Rows that average 0 under an item's shares leave it to d_i to say that the item was rated.
    centring = np.zeros((len(shares), count + 1, count))
    centring[:, :count] = np.eye(count) - shares[:, None, :]
    tilts = np.einsum("ilm,m->il", centring, scores)
    unordered = _UNORDERED_VARIANCE * np.einsum("ilm,ikm->ilk", centring, centring)
    covariances = tilts[:, :, None] * tilts[:, None, :] + unordered + _CONDITIONAL_VARIANCE
    # Through units of slope ¼, this length passes on the shrunk mean of a typical user's ratings.
    length = np.sqrt(4 / (len(rated.codes) / np.count_nonzero(rated.sizes) + lesson.shrinkage))
    shared = matrix_of(length / np.sqrt(units) * random.standard_normal((1, units)))
    return Priors._make(
        values.astype(np.float32) for values in (covariances, tilts, shared, np.log(shares))
    )


def _level_shares(lesson: Lesson, rated: Rows, scores: Floats) -> Floats:
    """Each item's, smoothed towards everyone's shares as tilted by the item's bias."""
    store, shrinkage = lesson.store, lesson.shrinkage
    cells = rated.numbers.astype(np.int64) * len(scores) + rated.codes
    counts = np.bincount(cells, minlength=len(store.items) * len(scores)).reshape(-1, len(scores))
    tilts = np.outer(
        fit_biases(store, shrinkage, shrinkage).items / Units.of(store).deviation, scores
    )
    usual = counts.sum(axis=0) * np.exp(tilts.clip(-10, 10))
    smoothed: Floats = counts + _USUAL_RATINGS * _normalised(usual)
    return _normalised(smoothed)


def _normalised(rows: Floats) -> Floats:
    shares: Floats = rows / rows.sum(axis=1, keepdims=True)
    return shares
