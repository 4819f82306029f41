"""Each prediction's expected error, calibrated on ratings that a copy of the model has not seen.

The squared error is regressed, through a log link, on what the model knew when it answered.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ptree.arrays import Floats
from ptree.errors import InputError
from ptree.predict.evaluation.holdout import validation_part
from ptree.predict.models.answers import Answers
from ptree.predict.models.biases import row_totals
from ptree.store.ids import UNKNOWN
from ptree.store.pairs import Cells
from ptree.store.rows import Axis

if TYPE_CHECKING:
    from ptree.predict.models.model import AnyModel

_FEWEST_RATINGS = 200
_MOST_HELD_OUT = 50_000
_PRIOR_RATINGS = 10  # pull a member's own variance towards everyone's
_RIDGE = 30.0
_STEPS = 25


class Calibration(NamedTuple):
    lows: Floats  # of each feature: nothing is extrapolated
    highs: Floats
    centres: Floats
    weights: Floats
    level: float

    def expected_errors(self, model: "AnyModel", cells: Cells, answers: Answers) -> Floats:
        """The root of the expected squared error, in rating units."""
        features = _features(model, cells, answers)[:, : len(self.weights)]
        # There is no evidence if no pair reached the model itself.
        features = np.pad(features, [(0, 0), (0, len(self.weights) - features.shape[1])])
        centred = features.clip(self.lows, self.highs) - self.centres
        logs = np.full(cells.size, self.level)
        for column, weight in zip(centred.T, self.weights, strict=True):
            logs += weight * column
        return np.exp(logs / 2)


def calibrate(model: "AnyModel") -> Calibration:
    if len(model.store) < _FEWEST_RATINGS:
        raise InputError(f"confidence needs at least {_FEWEST_RATINGS} ratings to calibrate on")
    training, held_out = validation_part(model.store, model.seed, most=_MOST_HELD_OUT)
    copy, cells = model.sibling(model.recipe).fit(training), training.cells(held_out)
    answers = copy.answer(cells)
    features = _features(copy, cells, answers)
    squares = np.maximum((answers.predictions - held_out.ratings) ** 2, 1e-24)
    centres, spreads = features.mean(axis=0), np.maximum(features.std(axis=0), 1e-9)
    design = np.column_stack([np.ones(cells.size), (features - centres) / spreads])
    level, *weights = _log_linear(design, squares / squares.mean())
    bounds = features.min(axis=0), features.max(axis=0)
    return Calibration(*bounds, centres, weights / spreads, float(level + np.log(squares.mean())))


def _features(model: "AnyModel", cells: Cells, answers: Answers) -> Floats:
    store = model.store
    standard = (store.values - store.mean) / (store.deviation or 1)
    leaning = (answers.predictions - store.mean) / (store.deviation or 1)
    columns = [leaning, leaning**2, answers.answered]
    for axis in Axis:
        rows, sizes = store.rows(axis), store.sizes(axis)
        scatter = row_totals(rows, standard**2) - row_totals(rows, standard) ** 2 / sizes.clip(1)
        variances = (scatter + _PRIOR_RATINGS) / ((sizes - 1).clip(0) + _PRIOR_RATINGS)
        for of_member in np.log1p(sizes), np.log(variances), 1 - 1 / (1 + sizes):
            columns.append(np.where(cells[axis] == UNKNOWN, 0.0, of_member[cells[axis]]))
    if (known := answers.estimates.evidence) is not None:
        evidence = np.zeros((cells.size, known.shape[1]))
        evidence[answers.has_user & answers.has_item] = known
        columns += list(evidence.T)
    return np.column_stack(columns)


def _log_linear(design: Floats, targets: Floats) -> Floats:
    """Newton's method for a mean of exp(design · w). einsum keeps threads out of the sums."""
    weights, ridge = np.zeros(design.shape[1]), np.full(design.shape[1], _RIDGE)
    ridge[0] = 0
    for _ in range(_STEPS):
        means = np.exp(np.einsum("nf,f->n", design, weights))
        gradient = np.einsum("nf,n->f", design, targets - means) - ridge * weights
        curvature = np.einsum("nf,ng->fg", design * means[:, None], design) + np.diag(ridge)
        step = np.linalg.solve(curvature, gradient)
        weights += step / max(1.0, float(np.abs(step).max()))
        if np.abs(step).max() < 1e-6:
            break
    return weights
