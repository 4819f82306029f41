"""Folding newcomers in. The store gains a row for each, and the base model answers for them.

The items' rows stay as they are, so a newcomer is never a voter or a dimension, and any number
of them can be folded in at once without meeting each other.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from ptree.arrays import Floats, Ints
from ptree.predict.models.model import AnyModel, Newcomer
from ptree.predict.voting.candidates import Masks
from ptree.predict.voting.field import Field
from ptree.store.dates import NO_DATE
from ptree.store.ids import Ids
from ptree.store.pairs import Cells
from ptree.store.rows import Axis, Rows, starts_of
from ptree.store.sheet import MemorySheet, Sheet
from ptree.store.store import Store


def asked_cells(store: Store, asked: Sequence[Ints]) -> Cells:
    """The items asked of each newcomer, under the numbers that `with_newcomers` gives."""
    users = len(store.users) + np.arange(len(asked))
    return Cells.of(np.repeat(users, list(map(len, asked))), np.concatenate(asked))


def with_newcomers(field: Field, newcomers: Sequence[Newcomer], asked: Sequence[Ints]) -> Field:
    """The same field with more users, who come last. Each can be scored on its asked items."""
    host, axis, state, settings = field.store, field.axis, field.state, field.settings
    state = state._replace(base=cast(AnyModel, _Welcoming(field.base, newcomers, asked)))
    if axis == Axis.USER:
        # What was learned of each user is missing for these, so any of the others may vote.
        state = state._replace(clusters=None, neighbours=None)
        heaviest = settings.candidates.heaviest or len(host.users)
        candidates = settings.candidates.model_copy(update={"heaviest": heaviest})
        settings = settings.model_copy(update={"neighbours": 0, "candidates": candidates})
    users, sheet = _more_ids(host.users, len(newcomers)), _Annex(host.sheet, newcomers)
    store = replace(host, users=users, sheet=sheet, marks=None)
    widened = Field(store, axis, settings, field.engine, state)
    widened.masks = Masks(host, axis, settings.candidates, state.clusters, state.found_genres)
    widened.lists_askers = axis == Axis.USER
    return widened


def _more_ids(ids: Ids, count: int) -> Ids:
    if ids.integers is None:
        more = [f"{ids.text[-1]}+{place:010}" for place in range(count)]
    else:
        more = [str(int(ids.integers[-1]) + 1 + place) for place in range(count)]
    return Ids(pl.concat([ids.text, pl.Series(more)]))


class _Annex(MemorySheet):
    def __init__(self, host: Sheet, newcomers: Sequence[Newcomer]) -> None:
        rows, values, dates = host.rows(Axis.USER), host.values, host.dates
        items, ratings = map(np.concatenate, zip(*newcomers, strict=True))
        codes = np.searchsorted((values[1:] + values[:-1]) / 2, ratings)  # the nearest
        rows = Rows(
            starts_of(np.append(rows.sizes, [len(newcomer.items) for newcomer in newcomers])),
            np.concatenate([rows.numbers, items.astype(np.uint32)]),
            np.concatenate([rows.codes, codes.astype(np.uint16)]),
        )
        if dates is not None:
            dates = np.concatenate([dates, np.full(len(codes), NO_DATE, np.uint32)])
        super().__init__(rows, host.shape[Axis.ITEM], values, dates)
        self._host, self.histogram = host, host.histogram
        self._sizes[Axis.ITEM] = host.sizes(Axis.ITEM)

    def _derive_rows(self, axis: Axis) -> Rows:
        return self._host.rows(axis)


class _Welcoming:
    """A fitted model that scores the users after its last as the newcomers."""

    def __init__(
        self, model: AnyModel, newcomers: Sequence[Newcomer], asked: Sequence[Ints]
    ) -> None:
        needed = [np.union1d(new.items, items) for new, items in zip(newcomers, asked, strict=True)]
        self._scores = Rows(
            starts_of(np.array(list(map(len, needed)))),
            np.concatenate(needed).astype(np.uint32),
            np.concatenate(model.score_newcomers(newcomers, needed)),
        )
        self._model, self._first = model, len(model.store.users)
        self.uses_dates = model.uses_dates

    def score(self, cells: Cells) -> Floats:
        is_new = cells.users >= self._first
        if not is_new.any():
            return self._model.score(cells)
        scores, new = np.empty(cells.size), cells.take(is_new)
        scores[is_new] = self._scores.codes[self._scores.find(new.users - self._first, new.items)]
        if not is_new.all():
            scores[~is_new] = self._model.score(cells.take(~is_new))
        return scores
