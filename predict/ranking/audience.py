"""The people whom lists are made for: users of the store, or a newcomer."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.models.model import AnyModel, Newcomer
from ptree.store.ids import UNKNOWN
from ptree.store.pairs import Cells
from ptree.store.rows import Axis, Rows, blank_rows, starts_of
from ptree.store.store import Mark, Store


class Audience(NamedTuple):
    users: Ints  # numbers in the store, or one `UNKNOWN` for a newcomer
    rated: Rows
    values: Floats  # of the codes in `rated`
    unwanted: Rows  # marked "Not interested"

    @classmethod
    def of(cls, store: Store, users: Ints) -> "Audience":
        unwanted = blank_rows(np.zeros(len(users), int))
        if store.marks is not None:
            marks = store.marks.rows_of(Axis.USER, users)
            unwanted = marks.keep(store.marks.values[marks.codes] == Mark.NOT_INTERESTED)
        return cls(users, store.sheet.rows_of(Axis.USER, users), store.values, unwanted)

    @classmethod
    def of_newcomer(cls, newcomer: Newcomer, unwanted: Ints) -> "Audience":
        values, codes = np.unique(newcomer.ratings, return_inverse=True)
        rated, marks = _one_row(newcomer.items, codes), _one_row(unwanted, np.zeros_like(unwanted))
        return cls(np.array([UNKNOWN]), rated, values, marks)

    @classmethod
    def of_stranger(cls) -> "Audience":
        """A user of whom nothing is known."""
        return cls.of_newcomer(Newcomer(np.empty(0, int), np.empty(0)), np.empty(0, int))

    @property
    def is_new(self) -> bool:
        return bool(self.users[0] == UNKNOWN)

    def as_newcomer(self, member: int) -> Newcomer:
        entries = self.rated.extent(member)
        items = self.rated.numbers[entries].astype(np.int64)
        return Newcomer(items, self.values[self.rated.codes[entries]])

    def scores(self, model: AnyModel) -> Floats:
        """A row for each member, of a score for every item. One with no ratings falls back."""
        has_ratings, every = self.rated.sizes > 0, np.arange(len(model.store.items))
        if has_ratings.all() and not self.is_new:
            return model.score_items(self.users)
        scores = np.empty((len(self.users), len(every)))
        scores[:] = model.fall_back(Cells.of(np.full(len(every), UNKNOWN), every))
        if has_ratings.any() and self.is_new:
            items = np.flatnonzero(model.store.sizes(Axis.ITEM))
            scores[0, items] = model.score_newcomer(self.as_newcomer(0), items)
        elif has_ratings.any():
            scores[has_ratings] = model.score_items(self.users[has_ratings])
        return scores


def _one_row(items: Ints, codes: Ints) -> Rows:
    return Rows(starts_of(np.array([len(items)])), items.astype(np.uint32), codes.astype(np.uint16))
