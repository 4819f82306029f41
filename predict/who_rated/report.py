"""A forecast against what was rated, beside the rivals that it has to beat."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from ptree.arrays import Bools, Floats
from ptree.errors import InputError
from ptree.files.plots import drawing
from ptree.predict.who_rated.forecast import WhoRated
from ptree.predict.who_rated.sampling import Sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)

_BINS = 10


class Report(NamedTuple):
    facts: dict[str, Any]
    measures: pl.DataFrame  # a row for each predictor
    calibration: pl.DataFrame  # each predictor's pairs in tenths, from its least likely up

    def __repr__(self) -> str:
        return f"{self.facts}\n{self.measures}"

    def plot(self) -> "Figure":
        with drawing(6, 5.5) as figure:
            axes = figure.subplots()
            axes.axline((0, 0), slope=1, color="grey", linewidth=0.8, label="perfect")
            for (name,), bins in self.calibration.group_by("predictor", maintain_order=True):
                axes.plot(bins["predicted"], bins["observed"], marker="o", label=name)
            axes.set(xlabel="predicted chance", ylabel="share rated", title=self.facts["period"])
            axes.legend()
        return figure


def who_rated_report(forecast: WhoRated) -> Report:
    """Measured on pairs drawn from the period after the cut-off."""
    sample = forecast.sample(forecast.store, forecast.period, forecast.pairs)
    if not sample.has_both:
        raise InputError(f"too little was rated from {forecast.period} to measure a forecast")
    features = forecast.history.features(sample.pairs)
    share = float(np.average(sample.rated, weights=sample.weights))
    learned = {
        "network": forecast.network_chances(features),
        "popularity × activity": forecast.product_chances(features),
    }
    constants = {"best constant": share, "always no": 0.0}
    chances = learned | {name: np.full(len(features), c) for name, c in constants.items()}
    returning = (features["user_count"] + features["item_count"]).is_not_null().to_numpy()
    facts = {
        "period": str(forecast.period),
        "history": len(forecast.history.store),
        "sampling": forecast.sampling,
        "pairs": len(features),
        "share_rated": share,
        "share_returning": float(np.average(returning, weights=sample.weights)),
    }
    rows = [{"predictor": name, **_measures(c, sample, returning)} for name, c in chances.items()]
    bins = [
        _bins(c, sample).select(pl.lit(name).alias("predictor"), pl.all())
        for name, c in learned.items()
    ]
    return Report(facts, pl.DataFrame(rows), pl.concat(bins))


def _measures(chances: Floats, sample: Sample, returning: Bools) -> dict[str, float | None]:
    weights, squares, bins = sample.weights, (chances - sample.rated) ** 2, _bins(chances, sample)

    def rmse(weights: Floats) -> float | None:
        return float(np.sqrt(np.average(squares, weights=weights))) if weights.any() else None

    return {
        "rmse": rmse(weights),
        "rmse_returning": rmse(weights * returning),
        "auc": float(roc_auc_score(sample.rated, chances, sample_weight=weights)),
        "calibration_error": bins["share"].dot((bins["predicted"] - bins["observed"]).abs()),
    } | {
        f"accuracy_{cut}": float(np.average((chances >= cut) == sample.rated, weights=weights))
        for cut in THRESHOLDS
    }


def _bins(chances: Floats, sample: Sample) -> pl.DataFrame:
    """Equal chances share a bin, so there may be fewer than ten."""
    edges = np.quantile(chances, np.arange(1, _BINS) / _BINS)
    places = np.unique_inverse(np.searchsorted(edges, chances)).inverse_indices
    totals, predicted, observed = (
        np.bincount(places, sample.weights * column) for column in (1, chances, sample.rated)
    )
    return pl.DataFrame(
        {
            "share": totals / totals.sum(),
            "predicted": predicted / totals,
            "observed": observed / totals,
        }
    )
