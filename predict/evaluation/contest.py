"""Several models on the same splits, in one table."""

import time
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ptree.datasets.splits import split
from ptree.errors import InputError
from ptree.predict.cluster.jobs import spread
from ptree.predict.evaluation.errors import above_water, asymmetric_error, mae, rmse
from ptree.predict.evaluation.holdout import hold_out
from ptree.predict.evaluation.predictions import Advice, Predictions, predictions
from ptree.predict.models.baseline import Baseline
from ptree.predict.models.model import AnyModel
from ptree.predict.models.registry import make_model
from ptree.runtime.progress import note
from ptree.store.pairs import Pairs
from ptree.store.rows import Axis
from ptree.store.store import Store

_DEFAULT_TOP = 10
_TEST_SHARE = 0.1


class Rules(NamedTuple):
    """What is measured, and how."""

    sample: int | None = None  # score only so many test pairs of each split
    top: int | None = None  # also measure lists of this length
    water: float | None = None  # the reference RMSE; by default the baseline's
    asymmetry: float = 2.0
    advice: Advice | None = None
    keeps_pairs: bool = False  # with their expected errors, for `plot_errors`
    seed: int = 0


class Trial(NamedTuple):
    """One model on one split."""

    measures: dict[str, Any]
    funnel: Mapping[str, float] | None = None
    pairs: pl.DataFrame | None = None


class Evaluation(NamedTuple):
    trials: list[Trial]

    @property
    def by_split(self) -> pl.DataFrame:
        return pl.DataFrame([trial.measures for trial in self.trials], infer_schema_length=None)

    @property
    def table(self) -> pl.DataFrame:
        """A row for each model: the means over the splits."""
        return self.by_split.drop("split").group_by("model", maintain_order=True).mean()

    @property
    def funnels(self) -> dict[str, dict[str, float]]:
        by_model: dict[str, list[Mapping[str, float]]] = {}
        for trial in self.trials:
            if trial.funnel:
                by_model.setdefault(trial.measures["model"], []).append(trial.funnel)
        return {name: pl.DataFrame(rows).mean().to_dicts()[0] for name, rows in by_model.items()}

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


class _Contest(NamedTuple):
    store: Store
    test: Pairs | None
    known: Pairs | None
    folds: int | None
    holds_out: bool
    rules: Rules
    entrants: list[tuple[str, dict[str, Any], dict[str, Any]]]  # label, recipe and run options


def evaluate(
    store: Store,
    models: Mapping[str, AnyModel] | Iterable[AnyModel | str],
    *,
    test: Pairs | None = None,
    folds: int | None = None,
    known: Pairs | None = None,
    holds_out: bool = True,
    rules: Rules | None = None,
) -> Evaluation:
    """On a test set, on k folds, or else on a random tenth of the ratings."""
    if test is not None and folds is not None:
        raise InputError("give --test or --folds, and not both")
    if not isinstance(models, Mapping):
        made = [make_model(model) if isinstance(model, str) else model for model in models]
        models = {m.name if repr(m).endswith("()") else repr(m): m for m in made}
    rules = rules or Rules()
    if rules.top is None and any(model.ranks_only for model in models.values()):
        rules = rules._replace(top=_DEFAULT_TOP)
    entrants = [
        (label, m.recipe, {"engine": m.engine, "threads": m.threads, "seed": m.seed})
        for label, m in models.items()
    ]
    contest = tuple(_Contest(store, test, known, folds, holds_out, rules, entrants))
    by_split = spread(_run_split, contest, range(folds or 1))
    return Evaluation([trial for trials in by_split for trial in trials])


def _run_split(shared: tuple[Any, ...], number: int) -> list[Trial]:
    contest = _Contest(*shared)
    rules, (training, test) = contest.rules, _parted(contest, number)
    if rules.water is None and not training.clicks:
        baseline = Baseline().fit(training).answer(test).predictions
        rules = rules._replace(water=rmse(baseline, test.ratings))
    trials = []
    for label, recipe, run in contest.entrants:
        started = time.perf_counter()
        model = make_model(recipe, **run).fit(training, known=contest.known)
        facts = {"model": label, "split": number + 1}
        trials.append(_trial(model, test, rules, facts, time.perf_counter() - started))
    if rules.top:
        from ptree.predict.ranking.measures import popularity_measures

        popular = popularity_measures(training, test, rules.top)
        trials.append(Trial({"model": "popularity", "split": number + 1, **popular}))
    return trials


def _trial(model: AnyModel, test: Pairs, rules: Rules, facts: dict[str, Any], fit: float) -> Trial:
    ranking = {}
    if rules.top:
        from ptree.predict.ranking.measures import ranking_measures

        ranking = ranking_measures(model, test, rules.top)
    if model.ranks_only:
        return Trial(facts | ranking | {"fit_seconds": fit})
    result = predictions(model, test, confidence=rules.keeps_pairs, advice=rules.advice)
    seconds = {"fit_seconds": fit, "predict_seconds": result.seconds}
    pairs = _scored_pairs(result) if rules.keeps_pairs else None
    measures = facts | _errors(result, rules) | ranking | seconds
    return Trial(measures, result.answers.estimates.funnel, pairs)


def _parted(contest: _Contest, number: int) -> tuple[Store, Pairs]:
    store, rules = contest.store, contest.rules
    if contest.test is None:
        share = None if contest.folds else _TEST_SHARE
        splits = split(store, share=share, folds=contest.folds, seed=rules.seed)
        training, tested = next(islice(splits, number, None))
        test = tested.pairs()
    else:
        training = hold_out(store, contest.test) if contest.holds_out else store
        test = _with_ratings(store.completed(contest.test), store.clicks)
        if seen := int(training.holds(training.cells(test)).sum()):
            note(f"{seen:,} test pairs are in the training data, so the errors flatter the models")
    if rules.sample and rules.sample < len(test):
        chosen = np.random.default_rng(rules.seed).choice(len(test), rules.sample, replace=False)
        test = test.take(np.sort(chosen))
    return training, test


def _with_ratings(test: Pairs, clicks: bool) -> Pairs:
    rated = np.flatnonzero(clicks | ~np.isnan(test.ratings))
    if not len(rated):
        raise InputError("no test pair has a rating, in its own file or in the data")
    if len(rated) < len(test):
        note(f"left out {len(test) - len(rated):,} test pairs that have no rating")
    return test.take(rated)


def _errors(result: Predictions, rules: Rules) -> dict[str, float | None]:
    spoke, coverage = ~result.abstained, float(result.covered.mean())
    if not spoke.any():
        return {"rmse": None, "coverage": coverage}
    both = result.answers.predictions[spoke], result.pairs.ratings[spoke]
    return {
        "rmse": rmse(*both),
        "mae": mae(*both),
        "asymmetric": asymmetric_error(*both, rules.asymmetry),
        "coverage": coverage,
        "above_water": above_water(rmse(*both), rules.water) if rules.water else None,
    }


def _scored_pairs(result: Predictions) -> pl.DataFrame:
    sizes = result.model.store.sizes(Axis.USER)[result.cells.users]
    return pl.DataFrame(
        {
            "error": result.answers.predictions - result.pairs.ratings,
            "expected_error": result.expected_errors,
            "user_ratings": np.where(result.answers.has_user, sizes, 0),
        }
    )
