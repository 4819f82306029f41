"""What a user who is not in the data says of some items."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from ptree.errors import InputError
from ptree.files.atomic import PathLike
from ptree.predict.models.model import Newcomer
from ptree.predict.ranking.audience import Audience
from ptree.predict.ranking.names import item_numbers
from ptree.readers.files import files_at
from ptree.readers.folders import only_file
from ptree.readers.names import RATING_COLUMNS, best_named
from ptree.readers.tables import table_in
from ptree.readers.values import marks_among, numbers_among, tidy_ids
from ptree.runtime.progress import note
from ptree.store.ids import UNKNOWN
from ptree.store.rows import Axis
from ptree.store.store import Mark, Store

Answer = float | Mark


def read_answers(path: PathLike, clicks: bool = False) -> dict[str, Any]:
    """From a file of IDs or titles, each with a rating or a mark. Clicks need only the items."""
    names, ratings = _columns(path)
    if ratings is None and not clicks:
        raise InputError(f"{path} needs two columns: an item's ID or title, and its rating")
    answers = [1] * len(names) if ratings is None else ratings
    said = {name: answer for name, answer in zip(names, answers, strict=True) if answer is not None}
    if len(said) < len(names):
        note(f"{path}: skipped {len(names) - len(said):,} rows that are unrated or repeated later")
    if not said:
        raise InputError(f"{path} has no ratings")
    return said


def read_items(path: PathLike) -> pl.Series:
    """The IDs or titles in a file of them."""
    return _columns(path)[0]


def _columns(path: PathLike) -> tuple[pl.Series, pl.Series | None]:
    """Items and ratings: by the header's names, or else in a rating file's order."""
    table, _ = table_in(only_file(files_at(path), str(path)), expect_header=False)
    named = {role: best_named(table.columns, ranks) for role, ranks in RATING_COLUMNS.items()}
    has_users = bool(named["user"]) or (table.width > 2 and not named["item"])
    user = (named["user"] or [0])[0]
    if has_users and table[:, user].n_unique() > 1:
        raise InputError(f"{path} has rows of several users: give one user's items and ratings")
    others = [place for place in range(table.width) if not (has_users and place == user)]
    if not others:
        raise InputError(f"{path} has no column of items")
    item = (named["item"] or others)[0]
    ratings = named["rating"] or [p for p in others if p != item and not named["item"]]
    table = table.filter(table[:, item].is_not_null())
    names = tidy_ids(table[:, item], str(path), from_text=True)
    return names, table[:, ratings[0]] if ratings else None


def as_answers(store: Store, said: Mapping[Any, Any]) -> list[Answer]:
    """Ratings on the store's scale, or marks. With clicks, any positive number is a click."""
    texts = pl.Series(
        [a.name if isinstance(a, Mark) else str(a) for a in said.values()], dtype=pl.String
    )
    cells = zip(said, texts, numbers_among(texts), marks_among(texts), strict=True)
    return [
        _checked(store, name, text, rating) if mark is None else Mark(mark)
        for name, text, rating, mark in cells
    ]


def _checked(store: Store, name: Any, text: str, rating: float | None) -> Answer:
    if rating is None or math.isnan(rating):
        raise InputError(f"{name}: {text!r} is not a rating, not-seen or not-interested")
    if store.clicks:
        return 1.0 if rating > 0 else Mark.NOT_SEEN
    low, high = store.rating_range
    if not low <= rating <= high:
        raise InputError(f"{name}: {text} is outside the data's scale, {low:g} to {high:g}")
    return rating


def newcomer_audience(store: Store, said: Mapping[Any, Any]) -> Audience:
    """From IDs or titles to ratings or marks. Of two names for one item, the later counts."""
    answers = dict(
        zip(item_numbers(store, list(said)).tolist(), as_answers(store, said), strict=True)
    )
    answers.pop(UNKNOWN, None)
    unwanted = [item for item, answer in answers.items() if answer is Mark.NOT_INTERESTED]
    return Audience.of_newcomer(as_newcomer(store, answers), np.array(sorted(unwanted), int))


def as_newcomer(store: Store, answers: Mapping[int, Answer]) -> Newcomer:
    """The ratings among some answers, of the items that a model knows."""
    sizes = store.sizes(Axis.ITEM)
    items = [
        item for item in sorted(answers) if sizes[item] and not isinstance(answers[item], Mark)
    ]
    return Newcomer(np.array(items, np.int64), np.array([answers[item] for item in items], float))
