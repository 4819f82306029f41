"""The table of similarities: each formula, the values that it compares and the sums it needs."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from ptree.arrays import Floats
from ptree.engines.sums import CO_MOMENTS, XX, XY, YY, N, Term
from ptree.errors import InputError, unknown_name
from ptree.predict.voting import formulas
from ptree.predict.voting.overlap import Overlap

Source = Literal["ratings", "residuals", "adjusted"]


class Similarity:
    """`formula` maps an `Overlap` to an array. With `joint`, the engine makes joint counts."""

    def __init__(
        self,
        formula: Callable[[Overlap], Any],
        source: Source = "ratings",
        *,
        joint: bool = False,
        terms: tuple[Term, ...] = CO_MOMENTS,
        lowest: float = -np.inf,
        ignores_shift: bool = False,  # so the values may be centred, which takes fewer P-trees
        is_gaussian: bool = False,  # the formula gives the exponent
        ignores_prunes: bool = False,
    ) -> None:
        if source not in get_args(Source):
            raise unknown_name("source", source, get_args(Source))
        self.formula, self.source, self.joint, self.terms = formula, source, joint, terms
        self.lowest, self.ignores_shift = lowest, ignores_shift
        self.is_gaussian, self.ignores_prunes = is_gaussian, ignores_prunes

    def order(self, overlap: Overlap) -> Floats:
        """A key that grows with the similarity, and still tells tiny Gaussians apart."""
        key = self.formula(overlap) if self in _BUILT_IN else _checked(self.formula, overlap)
        return np.asarray(-key if self.is_gaussian else key)

    def value(self, order: Floats, rate: float) -> Floats:
        return np.exp(rate * order) if self.is_gaussian else order


def _checked(formula: Callable[[Any], Any], overlap: Any) -> Floats:
    """A user's formula may divide by 0: what is undefined is 0, as in ours."""
    with np.errstate(divide="ignore", invalid="ignore"):
        result = formula(overlap)
    try:
        values = np.broadcast_to(np.asarray(result, float), overlap.shape)
    except ValueError:
        raise InputError("a similarity must return an array shaped like overlap.n") from None
    return np.where(np.isfinite(values), values, 0.0)


def _centred(formula: Callable[[Overlap], Floats], lowest: float = 0, **traits: Any) -> Similarity:
    return Similarity(formula, ignores_shift=True, lowest=lowest, **traits)


_gaussian = partial(_centred, is_gaussian=True)
_SQUARES = (N, XX, YY, XY)

SIMILARITIES = {
    "residual-cosine": Similarity(formulas.cosine, "residuals", terms=_SQUARES, lowest=-1),
    "residual-pearson": Similarity(formulas.pearson, "residuals", lowest=-1),
    "pearson": _centred(formulas.pearson, lowest=-1),
    "unpruned-pearson": _centred(formulas.pearson, lowest=-1, ignores_prunes=True),
    "spearman": Similarity(formulas.spearman, joint=True, lowest=-1),
    "cosine": Similarity(formulas.cosine, terms=_SQUARES, lowest=-1),
    "adjusted-cosine": Similarity(formulas.cosine, "adjusted", terms=_SQUARES, lowest=-1),
    "whole-cosine": Similarity(formulas.whole_cosine, terms=(XY,), lowest=-1),
    "mean-squared-difference": _centred(formulas.mean_squared_difference, terms=_SQUARES),
    "exact-matches": Similarity(formulas.exact_matches, joint=True, lowest=0),
    "mutual-information": Similarity(formulas.mutual_information, joint=True, lowest=0),
    "co-support": _centred(formulas.co_support, terms=(N,)),
    "jaccard": _centred(formulas.jaccard, terms=(N,)),
    "deviation-gap": _gaussian(formulas.deviation_gap),
    "sample-deviation-gap": _gaussian(partial(formulas.deviation_gap, lost_degrees=1)),
    "difference-spread": _gaussian(formulas.difference_spread),
    "sample-difference-spread": _gaussian(partial(formulas.difference_spread, lost_degrees=1)),
    "distance": _gaussian(formulas.distance, terms=_SQUARES),
    "perpendicular": _gaussian(formulas.perpendicular),
    "variation": _gaussian(formulas.variation, terms=_SQUARES),
    "deviation-ratio": _centred(formulas.deviation_ratio),
}
_BUILT_IN = frozenset(SIMILARITIES.values())


def similarity_of(given: Any) -> Similarity:
    """A similarity from its name, or from a user's function of an `Overlap`."""
    if isinstance(given, Similarity):
        return given
    if callable(given):
        return Similarity(given, joint=_reads_joint_counts(given))
    if not isinstance(given, str) or given not in SIMILARITIES:
        raise unknown_name("similarity", str(given), SIMILARITIES)
    return SIMILARITIES[given]


class _NeedsJointCounts(Exception):
    pass


class _Probe:
    """A stand-in overlap of one cell, which finds out what a function reads."""

    shape = (1,)
    n = x = y = xx = yy = xy = x_size = y_size = np.ones(1)

    @property
    def joint(self) -> None:
        raise _NeedsJointCounts


def _reads_joint_counts(formula: Callable[[Any], Any]) -> bool:
    try:
        _checked(formula, _Probe())
    except _NeedsJointCounts:
        return True
    return False
