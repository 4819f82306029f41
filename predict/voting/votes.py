"""The kinds of vote: prediction = anchor + Σ w · deviation · gain / (Σ|w| + damping)."""

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.voting.field import Field
from ptree.predict.voting.grids import cells_on


def deviations(field: Field, voters: Ints, askers: Ints, ratings: Floats) -> Floats:
    """What the rating between a voter and an asker says, whichever the target is."""
    match field.settings.vote:
        case "raw":
            return ratings - field.store.mean
        case "shifted":
            return ratings - field.means[voters]
        case "z-score":
            spreads = field.deviations[voters]
            return (ratings - field.means[voters]) / np.where(spreads > 0, spreads, np.inf)
    residuals = ratings - field.sources.expected(cells_on(field.axis, voters, askers))
    if field.settings.vote == "scaled-residual":
        residuals /= field.residual_scales[voters]
    return residuals


def gains(field: Field, targets: Ints) -> Floats:
    """The targets' own spreads, in the votes whose deviations are standardised."""
    match field.settings.vote:
        case "scaled-residual":
            return field.residual_scales[targets]
        case "z-score":
            return field.deviations[targets]
    return np.ones(len(targets))


def anchors(field: Field, targets: Ints) -> Floats | None:
    """What takes the place of the base's score, in the votes that use no model."""
    match field.settings.vote:
        case "raw":
            return np.full(len(targets), field.store.mean)
        case "shifted" | "co-shifted" | "z-score":
            return field.means[targets]
    return None
