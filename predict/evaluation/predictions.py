"""A run of predictions as users get it: a row for each pair, and a summary."""

import time
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ptree.arrays import Bools, Floats
from ptree.errors import InputError
from ptree.predict.cluster.shards import answer_in_shards
from ptree.predict.evaluation.errors import mae, rmse
from ptree.predict.models.answers import Answers
from ptree.predict.models.model import AnyModel
from ptree.store.pairs import Cells, Pairs
from ptree.store.rows import ABSENT, Axis
from ptree.store.store import Mark


class Advice(NamedTuple):
    """When to abstain rather than always answer."""

    most_error: float | None = None  # by default the ratings' standard deviation
    fewest_ratings: int = 20


class Predictions(NamedTuple):
    model: AnyModel
    pairs: Pairs
    cells: Cells
    answers: Answers
    expected_errors: Floats | None
    abstained: Bools
    seconds: float

    @property
    def covered(self) -> Bools:
        return self.answers.answered & ~self.abstained

    @property
    def flags(self) -> dict[str, Bools]:
        """Why the model did not answer a pair. At most one holds."""
        user, item, spoke = self.answers.has_user, self.answers.has_item, ~self.abstained
        return {
            "abstained": self.abstained,
            "unknown-both": spoke & ~user & ~item,
            "unknown-user": spoke & ~user & item,
            "unknown-item": spoke & user & ~item,
            "no-voters": spoke & user & item & ~self.answers.answered,
        }

    def table(self) -> pl.DataFrame:
        which = np.argmax([~self.abstained & self.covered, *self.flags.values()], axis=0)
        columns: dict[str, Any] = {
            "user": self.pairs.users,
            "item": self.pairs.items,
            "prediction": np.where(self.abstained, np.nan, self.answers.predictions),
            "flag": pl.Series([None, *self.flags]).gather(which),
        }
        if self.expected_errors is not None:
            columns["expected_error"] = self.expected_errors
        if self.model.store.marks is not None:
            columns["mark"] = self._marks()
        if not np.isnan(self.pairs.ratings).all():
            columns["rating"] = self.pairs.ratings
        return pl.DataFrame(columns, nan_to_null=True)

    def submission(self) -> pl.DataFrame:
        if self.expected_errors is not None:
            raise InputError("the Netflix layout has no place for confidence: use --format csv")
        return submission_lines(self.pairs.items, self.answers.predictions)

    def summary(self) -> dict[str, Any]:
        """Errors are given only if the model has seen none of the pairs that they would cover."""
        count, predictions = max(len(self.pairs), 1), self.answers.predictions
        seen = self.model.store.holds(self.cells)
        scored = ~np.isnan(self.pairs.ratings) & ~self.abstained
        errors = {}
        if scored.any() and not seen[scored].any():
            both = predictions[scored], self.pairs.ratings[scored]
            errors = {"rmse": rmse(*both), "mae": mae(*both)}
        return {
            "pairs": len(self.pairs),
            **errors,
            "coverage": int(self.covered.sum()) / count,
            "fallbacks": int((~self.covered & ~self.abstained).sum()) / count,
            "flags": {name: int(holds.sum()) for name, holds in self.flags.items() if holds.any()},
            "seen_in_training": int(seen.sum()),
            "funnel": self.answers.estimates.funnel,
        }

    def _marks(self) -> pl.Series:
        marks = self.model.store.marks
        assert marks is not None
        rows = marks.rows(Axis.USER)
        names = [Mark(int(value)).name.lower().replace("_", "-") for value in marks.values]
        found = rows.find(self.cells.users, self.cells.items)
        codes = np.where(found == ABSENT, len(names), np.append(rows.codes, 0)[found])
        return pl.Series([*names, None], dtype=pl.String).gather(codes)


def submission_lines(items: pl.Series, predictions: Floats) -> pl.DataFrame:
    """The Netflix layout: `item:`, then a prediction to a line."""
    table, item = pl.DataFrame({"item": items, "prediction": predictions}), pl.col("item")
    header = pl.when(item.ne_missing(item.shift())).then(item + ":")
    lines = pl.concat_list(header, pl.col("prediction").cast(pl.String)).alias("line")
    return table.select(lines).explode("line").drop_nulls()


def predictions(
    model: AnyModel, pairs: Pairs, *, confidence: bool = False, advice: Advice | None = None
) -> Predictions:
    """Always answer, or with `advice` abstain where the model is unsure."""
    started, store = time.perf_counter(), model.store
    cells, answers = store.cells(pairs), answer_in_shards(model, pairs)
    seconds, errors, abstained = time.perf_counter() - started, None, np.zeros(len(pairs), bool)
    if confidence or advice:
        errors = model.calibration.expected_errors(model, cells, answers)
        if advice:
            ratings = np.where(answers.has_user, store.sizes(Axis.USER)[cells.users], 0)
            most = store.deviation if advice.most_error is None else advice.most_error
            abstained = (errors > most) | (ratings < advice.fewest_ratings) | ~answers.answered
    return Predictions(model, pairs, cells, answers, errors, abstained, seconds)
