"""Blends of files of predictions: on a probe with known ratings, or on a quiz."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ptree.arrays import Floats
from ptree.errors import InputError
from ptree.predict.blending.files import Listing, Sheaf, read_numbers, read_sheaf
from ptree.predict.blending.quiz import Quiz
from ptree.predict.blending.report import Line, report_of
from ptree.predict.blending.ridge import Fit, Moments, weighted_sum
from ptree.predict.evaluation.errors import rmse
from ptree.readers.documents import is_path
from ptree.readers.pairs import read_pairs
from ptree.store.pairs import Pairs
from ptree.store.store import Store

Sources = Sequence[Any] | Mapping[str, Any]

_QUIZ_PENALTY = 0.0014 / 1.274  # of the variance, as was found best on Netflix's quiz
_UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True, repr=False)
class FileBlend:
    """constant + Σ weight · prediction"""

    sheaf: Sheaf  # the predictions that were weighed
    weights: Floats
    constant: float
    penalty: float
    rmse: float  # on the probe, or as the quiz is expected to report it
    optimism: float  # by how much the MSE on those pairs flatters that on others
    lines: list[Line]
    before: tuple[float, float]  # what members are clipped to
    after: tuple[float, float]

    def __repr__(self) -> str:
        return f"FileBlend(RMSE {self.rmse:.4f}, {self.unseen_rmse:.4f} unseen)\n{self.report}"

    @property
    def report(self) -> pl.DataFrame:
        return report_of(self.lines)

    @property
    def unseen_rmse(self) -> float:
        """What to expect on other pairs of the same kind."""
        return math.sqrt(self.rmse**2 + self.optimism)

    def apply(self, sources: Sources | Sheaf | None = None) -> pl.DataFrame:
        """The blend of the same members' predictions of other pairs, or of those weighed."""
        sheaf = self.sheaf if sources is None else _as_sheaf(sources)
        if len(sheaf.names) != len(self.weights):
            raise InputError(
                f"the blend has {len(self.weights)} members, so it needs as many files "
                f"to apply to, in the same order, and not {len(sheaf.names)}"
            )
        blended = weighted_sum(self.weights, sheaf.predictions.clip(*self.before)) + self.constant
        columns = {role: sheaf.column(role) for role in ("user", "item", "id")}
        named = {role: column for role, column in columns.items() if column is not None}
        return pl.DataFrame({**named, "prediction": blended.clip(*self.after)})


def probe_blend(
    sources: Sources | Sheaf,
    probe: Any = None,
    *,
    data: Store | None = None,
    ridge: float | None = None,
    scale: tuple[float, float] | None = None,
    **reading: Any,
) -> FileBlend:
    """Weights by ridge regression with a constant. Members are clipped, and so is the blend.

    The ratings come from `probe`, in the files' order; else from the files' own `rating`
    column; else by looking the pairs up in `data`. `reading` is for `read_pairs`.
    """
    listing = None if probe is None else _listing_of(probe, reading)
    sheaf, ratings = _rated(_as_sheaf(sources), listing, data)
    bounds = scale or (data.rating_range if data else (float(ratings.min()), float(ratings.max())))
    columns, mean = sheaf.predictions.clip(*bounds), float(ratings.mean())
    errors, means = [rmse(column, ratings) for column in columns], columns.mean(axis=1)
    columns -= means[:, None]
    moments = Moments.of(columns, ratings - mean)
    fit = moments.fit(_checked(ridge))
    error = rmse((weighted_sum(fit.weights, columns) + mean).clip(*bounds), ratings)
    constant, optimism = mean - float((fit.weights * means).sum()), 2 * (fit.freedom + 1) * error**2
    lines = _lines(sheaf.names, errors, moments, fit, error)
    found = fit.weights, constant, fit.penalty, error, optimism / len(ratings), lines
    return FileBlend(sheaf, *found, bounds, bounds)


def quiz_blend(
    sources: Sources | Sheaf,
    errors: Sequence[float],
    quiz: Quiz,
    *,
    ridge: float | None = None,
    scale: tuple[float, float] | None = None,
) -> FileBlend:
    """Weights from each member's reported RMSE, which is of its predictions as they stand."""
    sheaf = _as_sheaf(sources)
    moments = quiz.moments(sheaf.predictions, errors)
    fit = moments.fit(_QUIZ_PENALTY * quiz.variance if ridge is None else _checked(ridge))
    if fit.squared_error < -1e-6 * quiz.variance:
        raise InputError(
            "no ratings give these predictions these RMSEs: check that the RMSEs are in the "
            "files' order, and the quiz's mean and variance"
        )
    error, constant = _root(fit), quiz.mean * (1 - float(fit.weights.sum()))
    optimism = 2 * len(errors) * error**2 / moments.rows
    lines = _lines(sheaf.names, list(map(float, errors)), moments, fit, error)
    found = fit.weights, constant, fit.penalty, error, optimism, lines
    return FileBlend(sheaf, *found, _UNBOUNDED, scale or _UNBOUNDED)


def _as_sheaf(sources: Sources | Sheaf) -> Sheaf:
    return sources if isinstance(sources, Sheaf) else read_sheaf(sources)


def _checked(ridge: float | None) -> float | None:
    if ridge is not None and not 0 <= ridge < math.inf:
        raise InputError(f"the ridge penalty must be 0 or more, not {ridge}")
    return ridge


def _root(fit: Fit) -> float:
    return math.sqrt(max(fit.squared_error, 0))


def _lines(
    names: list[str], errors: list[float], moments: Moments, fit: Fit, error: float
) -> list[Line]:
    lines, places = [], np.arange(len(names))
    for place, name in enumerate(names):
        cost = _root(moments.only(places != place).fit(fit.penalty)) - _root(fit)
        lines.append(Line(name, errors[place], float(fit.weights[place]), cost))
    constant = Line("constant", math.sqrt(moments.total), 1 - float(fit.weights.sum()))
    return [*lines, constant, Line("blend", error)]


def _rated(sheaf: Sheaf, listing: Listing | None, data: Store | None) -> tuple[Sheaf, Floats]:
    """The sheaf with the probe's pairs, and their ratings."""
    sheaf = sheaf if listing is None else sheaf.with_listing(listing)
    given = sheaf.column("rating") if listing is None else listing.columns["rating"]
    ratings = np.full(sheaf.predictions.shape[1], np.nan) if given is None else given.to_numpy()
    if data is not None:
        users, items = sheaf.column("user"), sheaf.column("item")
        if users is None or items is None:
            raise InputError("these files name no users to look up: list the pairs with --probe")
        ratings = data.completed(Pairs.of(users, items, ratings=ratings)).ratings
    if (unrated := ~np.isfinite(ratings)).any():
        raise InputError(
            f"pair {unrated.argmax() + 1:,} has no known rating: give the ratings with --probe or "
            "--data, or each file's RMSE on a quiz with --rmse"
        )
    return sheaf, ratings


def _listing_of(probe: Any, reading: dict[str, Any]) -> Listing:
    name = str(probe) if is_path(probe) else "the probe"
    if not isinstance(probe, Pairs | Store) and (bare := read_numbers(probe, name)) is not None:
        return Listing(name, len(bare), {"rating": pl.Series(bare)})
    pairs = read_pairs(probe, **reading)
    columns = {"user": pairs.users, "item": pairs.items, "rating": pl.Series(pairs.ratings)}
    return Listing(name, len(pairs), columns, pairs.in_blocks)
