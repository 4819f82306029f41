"""What a search found: as a model, a config, a table and a picture."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ptree.files.plots import drawing
from ptree.predict.configs.printing import as_toml
from ptree.predict.models.model import AnyModel
from ptree.predict.tuning.journal import Trial
from ptree.predict.tuning.knobs import knobs_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANELS_A_ROW = 3


@dataclass(frozen=True, repr=False)
class Tuning:
    start: AnyModel
    model: AnyModel  # with the best settings, and not fitted
    best: Trial
    trials: list[Trial]  # the first is of the starting settings
    fits: int  # the trials that were not in the journal

    def __repr__(self) -> str:
        return f"Tuning({self.model!r}, {self._outcome})"

    @property
    def measure(self) -> str:
        return "ndcg" if self.model.ranks_only else "rmse"

    @property
    def config(self) -> str:
        """TOML that `-c` reads."""
        return f"# Tuned: {self._outcome}\n{as_toml(self.model)}"

    @property
    def keys(self) -> list[str]:
        """The settings that were varied."""
        return list(dict.fromkeys(key for trial in self.trials for key in trial.changes))

    def value(self, trial: Trial, key: str) -> Any:
        """A setting as a trial had it."""
        given = trial.changes.get(key, reduce(_inside, key.split("."), self.start.recipe))
        if given is not None:
            return _name(given)
        in_use = {knob.key: knob.value for knob in knobs_of(self.start.settings)}
        return (in_use | trial.chosen).get(key)

    @property
    def table(self) -> pl.DataFrame:
        """A row for each trial, in the order of the search."""
        columns = {key: self._column(key) for key in self.keys}
        columns[self.measure] = pl.Series([t.score for t in self.trials], dtype=pl.Float64)
        columns["seconds"] = pl.Series([t.seconds for t in self.trials])
        if any(trial.failure for trial in self.trials):
            columns["failure"] = pl.Series([t.failure for t in self.trials], dtype=pl.String)
        return pl.DataFrame(columns).with_row_index("trial", 1)

    def plot(self) -> "Figure":
        """The score by trial, and against each setting."""
        table, keys = self.table.drop_nulls(self.measure), self.keys
        width = min(max(len(keys), 1), _PANELS_A_ROW)
        height = -(-len(keys) // width)
        with drawing(9, 3 + 2.3 * height) as figure:
            grid = figure.add_gridspec(1 + height, width)
            top = figure.add_subplot(grid[0, :])
            self._draw_course(top, table)
            for place, key in enumerate(keys):
                axes = figure.add_subplot(grid[1 + place // width, place % width], sharey=top)
                self._draw_setting(axes, table.drop_nulls(key), key)
        return figure

    @property
    def _label(self) -> str:
        return "validation nDCG@10" if self.model.ranks_only else "validation RMSE"

    @property
    def _outcome(self) -> str:
        first = self.trials[0].score
        start = "" if first is None else f" from {first:.4f}"
        return f"{self._label} {self.best.score:.4f}{start}, after trial {len(self.trials)}"

    def _column(self, key: str) -> pl.Series:
        values = [self.value(trial, key) for trial in self.trials]
        kinds = {type(value) for value in values if value is not None}
        if kinds <= {int, float} or kinds == {bool}:
            return pl.Series(values, dtype=pl.Float64 if float in kinds else None, strict=False)
        return pl.Series([None if value is None else str(value) for value in values])

    def _draw_course(self, axes: "Axes", table: pl.DataFrame) -> None:
        numbers, scores = table["trial"], table[self.measure]
        so_far = scores.cum_max() if self.model.ranks_only else scores.cum_min()
        axes.plot(numbers, scores, ".", alpha=0.6, label="trial")
        axes.step(numbers, so_far, where="post", label="best so far")
        axes.set(xlabel="trial", ylabel=self._label, title=f"{self.model.name}: {self._outcome}")
        axes.locator_params(axis="x", integer=True)
        axes.legend()

    def _draw_setting(self, axes: "Axes", table: pl.DataFrame, key: str) -> None:
        values, best = table[key], self.value(self.best, key)
        if not values.dtype.is_numeric():
            values, best = pl.Series([str(value) for value in values]), str(best)
        elif len(values) and 0 < 30 * np.min(values.to_numpy()) <= np.max(values.to_numpy()):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        axes.plot(values.to_list(), table[self.measure], ".", alpha=0.6)
        axes.plot([best], [self.best.score or 0.0], "*", markersize=12)
        axes.set(xlabel=key)


def _inside(group: Any, part: str) -> Any:
    if isinstance(group, list) and part.isdecimal() and int(part) < len(group):
        return group[int(part)]
    return group.get(part) if isinstance(group, Mapping) else None


def _name(value: Any) -> Any:
    return value.get("model", value) if isinstance(value, Mapping) else value
