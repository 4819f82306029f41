"""Interviews of held-out users, who answer from their own ratings."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from ptree.arrays import Bools, Floats, Ints
from ptree.errors import InputError
from ptree.files.plots import drawing
from ptree.predict.models.model import AnyModel, Newcomer
from ptree.predict.onboarding.questions import AdaptiveQuestions, Questions
from ptree.predict.ranking.newcomers import Answer, as_newcomer
from ptree.runtime.progress import task
from ptree.runtime.threads import chunks, use_threads
from ptree.store.rows import Axis
from ptree.store.store import Mark, Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LISTS = ("random", "fixed", "adaptive")

_SCORED_SHARE = 0.25
_FEWEST_RATINGS = 4  # so that a user has one to score
_MOST_HELD_OUT = 0.2
_SUBJECTS_AT_ONCE = 500

Asker = Callable[[Mapping[int, Answer]], int | None]


class Subject(NamedTuple):
    known: dict[int, float]  # what the user can answer
    items: Ints  # what is predicted. Asked about one of these, the user has not seen it yet
    ratings: Floats


class _Interview(NamedTuple):
    subject: Subject
    stages: list[Newcomer]  # with none of the ratings that were given, with one, and so on
    rated: list[int]  # how many there were at first, and after each question


def simulate_onboarding(
    model: AnyModel, store: Store, questions: int = 20, users: int = 1000
) -> pl.DataFrame:
    """Each list's RMSE, and its mean number of ratings, after 0 to `questions` questions.

    A copy of the model is fitted without the users, and they are folded in after each answer.
    """
    if model.ranks_only:
        raise InputError(f"{model.name} only ranks, and the simulation needs predicted ratings")
    random = np.random.default_rng(model.seed)
    held = _held_out(store, users, random)
    with use_threads(model.threads):
        training = store.keep(np.repeat(~held, store.sizes(Axis.USER)))
        asked = AdaptiveQuestions(training, model.engine)
        fitted = model.sibling(model.recipe).fit(training)
        subjects = [
            _subject(store, training, user, random) for user in np.flatnonzero(held).tolist()
        ]
        subjects = [subject for subject in subjects if len(subject.items)]
        scored, count = sum(len(s.items) for s in subjects), min(questions, len(asked.fixed))
        if not scored:
            raise InputError("the held-out users share no item with the others")
        totals = np.zeros((len(LISTS), count + 1, 2))
        with task("interviewing", len(subjects)) as advance:
            for run in chunks(len(subjects), _SUBJECTS_AT_ONCE):
                interviews = [
                    _interview(training, subject, ask, count)
                    for subject in subjects[run]
                    for ask in _askers(asked, count, random)
                ]
                totals += _standings(fitted, interviews).reshape(-1, *totals.shape).sum(axis=0)
                advance(run.stop - run.start)
    errors, ratings = np.sqrt(totals[..., 0] / scored), totals[..., 1] / len(subjects)
    return pl.DataFrame(
        {"questions": np.arange(count + 1)}
        | dict(zip(LISTS, errors, strict=True))
        | {f"{name}_rated": rated for name, rated in zip(LISTS, ratings, strict=True)}
    )


def error_plot(curves: pl.DataFrame) -> "Figure":
    with drawing() as figure:
        axes = figure.subplots()
        for name in LISTS:
            axes.plot(curves["questions"], curves[name], marker=".", label=f"{name} list")
        axes.set(xlabel="questions asked", ylabel="RMSE", title="Error for new users")
        axes.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10])
        axes.legend()
    return figure


def _held_out(store: Store, users: int, random: np.random.Generator) -> Bools:
    eligible = np.flatnonzero(store.sizes(Axis.USER) >= _FEWEST_RATINGS)
    count = min(users, int(_MOST_HELD_OUT * len(eligible)))
    if count < 1:
        raise InputError(f"too few users have {_FEWEST_RATINGS} ratings or more to hold any out")
    return np.isin(np.arange(len(store.users)), random.choice(eligible, count, replace=False))


def _subject(store: Store, training: Store, user: int, random: np.random.Generator) -> Subject:
    rated = store.rows(Axis.USER).part(slice(user, user + 1))
    usable = training.has_ratings(Axis.ITEM, rated.numbers)
    items, ratings = rated.numbers[usable].astype(np.int64), store.values[rated.codes[usable]]
    scored = random.permutation(len(items)) < _SCORED_SHARE * len(items)
    known = dict(zip(items[~scored].tolist(), ratings[~scored].tolist(), strict=True))
    return Subject(known, items[scored], ratings[scored])


def _askers(questions: Questions, count: int, random: np.random.Generator) -> list[Asker]:
    drawn = random.choice(questions.fixed, count, replace=False)
    return [partial(_in_order, drawn), partial(_in_order, questions.fixed), questions.after]


def _in_order(items: Ints, answers: Mapping[int, Answer]) -> int:
    return int(items[len(answers)])


def _interview(store: Store, subject: Subject, ask: Asker, count: int) -> _Interview:
    answers: dict[int, Answer] = {}
    stages, rated = [as_newcomer(store, answers)], [0]
    while len(answers) < count and (item := ask(answers)) is not None:
        answers[item] = subject.known.get(item, Mark.NOT_SEEN)
        if item in subject.known:
            stages.append(as_newcomer(store, answers))
        rated.append(len(stages) - 1)
    return _Interview(subject, stages, rated)


def _standings(model: AnyModel, interviews: list[_Interview]) -> Floats:
    """By interview and question: the sum of squared errors, and the number of ratings."""
    folded = [(stage, i.subject) for i in interviews for stage in i.stages]
    scores = iter(model.score_newcomers([f[0] for f in folded], [f[1].items for f in folded]))
    standings = []
    for subject, stages, rated in interviews:
        guesses = np.array([next(scores) for _ in stages])
        squares = ((guesses.clip(*model.store.rating_range) - subject.ratings) ** 2).sum(axis=1)
        standings.append(np.column_stack([squares[rated], rated]))
    return np.array(standings)
