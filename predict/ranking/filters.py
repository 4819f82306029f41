"""Which items a list may hold: each filter is one more AND of P-trees over the items."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from ptree.arrays import Bools
from ptree.bitmaps.tree import PTree
from ptree.errors import InputError, unknown_name
from ptree.predict.models.model import AnyModel
from ptree.predict.ranking.names import item_numbers
from ptree.store.ids import UNKNOWN
from ptree.store.rows import Axis
from ptree.store.store import Store

Years = int | tuple[int | None, int | None]

_FULL_SUPPORT = 20
_RATINGS_A_RATER = 5000  # of the minimum, so that a small data set loses no item to it


def candidates(
    model: AnyModel,
    genre: str | Iterable[str] | None = None,
    year: Years | None = None,
    among: PTree | Iterable[Any] | None = None,
    min_support: int | None = None,
) -> Bools:
    """The items of any of the genres, of the year or range of years, and among those given.

    `among` holds IDs or titles, or is a P-tree over the items.
    """
    store = model.store
    if min_support is None:
        # A high predicted rating on a handful of raters is mostly noise.
        is_needed = among is None and not model.ranks_only
        min_support = min(_FULL_SUPPORT, len(store) // _RATINGS_A_RATER) if is_needed else 1
    mask = PTree.from_flags(store.sizes(Axis.ITEM) >= max(min_support, 1))
    if genre is not None:
        mask &= _of_genres(store, [genre] if isinstance(genre, str) else list(genre))
    if year is not None:
        mask &= _of_years(store, *(year if isinstance(year, tuple | list) else (year, year)))
    if among is not None:
        mask &= among if isinstance(among, PTree) else _of_names(store, among)
    return mask.flags()


def _of_genres(store: Store, wanted: list[str]) -> PTree:
    genres = store.titles["genres"]
    spellings = genres.explode().drop_nulls().unique().sort().to_list()
    if not spellings:
        raise InputError("the data has no genres to filter by: give a file of them with --titles")
    mask = PTree([], len(genres))
    for name in wanted:
        matches = [known for known in spellings if known.casefold() == name.strip().casefold()]
        if not matches:
            raise unknown_name("genre", name, spellings)
        for known in matches:
            mask |= _where(genres.list.contains(known))
    return mask


def _of_years(store: Store, first: int | None, last: int | None) -> PTree:
    years = store.titles["year"]
    if years.null_count() == len(years):
        raise InputError("the data has no years to filter by: give a file of them with --titles")
    low, high = -np.inf if first is None else first, np.inf if last is None else last
    if low > high:
        raise InputError(f"the years run backwards, from {first} to {last}")
    return _where(years.cast(float).is_between(low, high))


def _of_names(store: Store, names: Iterable[Any]) -> PTree:
    numbers = item_numbers(store, names)
    return PTree(numbers[numbers != UNKNOWN], len(store.items))


def _where(flags: pl.Series) -> PTree:
    return PTree.from_flags(flags.fill_null(False).to_numpy())
