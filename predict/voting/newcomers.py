"""Folding a newcomer in: the store gains a row, and the base model answers for it."""

from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from ptree.arrays import Floats
from ptree.predict.models.model import AnyModel, Newcomer
from ptree.predict.voting.field import Field
from ptree.store.dates import NO_DATE
from ptree.store.ids import Ids
from ptree.store.pairs import Cells
from ptree.store.rows import Axis, Rows
from ptree.store.sheet import MemorySheet
from ptree.store.store import Store


def with_newcomer(field: Field, newcomer: Newcomer) -> Field:
    """The same field with one more user, whose number is the last."""
    store, state, settings = _extended(field.store, newcomer), field.state, field.settings
    state = state._replace(base=cast(AnyModel, _Welcoming(field.base, newcomer)))
    if field.axis == Axis.USER:
        # What was learned of each user is missing for this one, so anyone may vote.
        state = state._replace(clusters=None, neighbours=None)
        settings = settings.model_copy(update={"neighbours": 0})
    return Field(store, field.axis, settings, field.engine, state)


def _extended(store: Store, newcomer: Newcomer) -> Store:
    rows, values = store.rows(Axis.USER), store.values
    codes = np.searchsorted((values[1:] + values[:-1]) / 2, newcomer.ratings)  # the nearest
    rows = Rows(
        np.append(rows.starts, rows.starts[-1] + len(codes)),
        np.concatenate([rows.numbers, newcomer.items.astype(np.uint32)]),
        np.concatenate([rows.codes, codes.astype(np.uint16)]),
    )
    dates = store.dates
    if dates is not None:
        dates = np.concatenate([dates, np.full(len(codes), NO_DATE, np.uint32)])
    numeric = store.users.integers
    last = store.users.text[-1] + "+" if numeric is None else str(int(numeric[-1]) + 1)
    users = Ids(pl.concat([store.users.text, pl.Series([last])]))
    return replace(
        store, users=users, sheet=MemorySheet(rows, len(store.items), values, dates), marks=None
    )


class _Welcoming:
    """A fitted model that scores the user after its last as the newcomer."""

    def __init__(self, model: AnyModel, newcomer: Newcomer) -> None:
        self._model, self._number = model, len(model.store.users)
        rated = np.flatnonzero(model.store.sizes(Axis.ITEM))
        self._scores = np.zeros(len(model.store.items))
        self._scores[rated] = model.score_newcomer(newcomer, rated)
        self.uses_dates = model.uses_dates

    def score(self, cells: Cells) -> Floats:
        scores, is_old = self._scores[cells.items], cells.users != self._number
        if is_old.any():
            scores[is_old] = self._model.score(cells.take(is_old))
        return scores
