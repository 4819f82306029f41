"""Where a model's error lies."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ptree.errors import InputError
from ptree.files.plots import drawing
from ptree.predict.evaluation.contest import Evaluation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COVERAGES = np.linspace(0.05, 1, 39)
_USER_GROUPS = 10


def plot_errors(evaluation: Evaluation) -> "Figure":
    """Error against coverage, and against the number of ratings that the user has."""
    from matplotlib.ticker import LogLocator

    scored: dict[str, list[pl.DataFrame]] = {}
    for trial in evaluation.trials:
        if trial.pairs is not None:
            scored.setdefault(trial.measures["model"], []).append(trial.pairs)
    if not scored:
        raise InputError("the plot needs a model that predicts ratings, and its scored pairs")
    with drawing(10, 4) as figure:
        by_coverage, by_user = figure.subplots(1, 2)
        for label, parts in scored.items():
            pairs = pl.concat(parts)
            squares = pairs.sort("expected_error")["error"].to_numpy() ** 2
            counts = np.ceil(_COVERAGES * len(squares)).astype(int).clip(1, len(squares))
            errors = np.sqrt(np.cumsum(squares)[counts - 1] / counts)
            by_coverage.plot(100 * _COVERAGES, errors, label=label)
            groups = _by_user_ratings(pairs)
            by_user.plot(groups["user_ratings"].clip(1), groups["error"], marker="o")
        by_coverage.set(xlabel="coverage, most confident first (%)", ylabel="RMSE")
        by_user.set(xlabel="ratings that the user has", ylabel="RMSE", xscale="log")
        by_user.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        by_user.xaxis.set_major_formatter("{x:g}")
        by_user.set_xticks([], minor=True)
        figure.legend(loc="outside upper center", ncols=4)
    return figure


def _by_user_ratings(pairs: pl.DataFrame) -> pl.DataFrame:
    tenth = (pl.col("user_ratings").rank("min") - 1) * _USER_GROUPS // pl.len()
    error = (pl.col("error") ** 2).mean().sqrt()
    return pairs.group_by(tenth=tenth).agg(pl.col("user_ratings").median(), error).sort("tenth")
