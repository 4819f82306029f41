"""Top-N lists, for a user of the store, for a newcomer, or for everyone."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from ptree.arrays import Bools, Floats, Ints
from ptree.errors import InputError
from ptree.predict.models.model import AnyModel
from ptree.predict.ranking.audience import Audience
from ptree.predict.ranking.best import best_unseen, in_blocks
from ptree.predict.ranking.causes import Causes, strongest_causes
from ptree.predict.ranking.filters import candidates
from ptree.predict.ranking.newcomers import newcomer_audience
from ptree.predict.ranking.picks import Picks
from ptree.runtime.progress import note
from ptree.runtime.threads import use_threads
from ptree.store.ids import UNKNOWN, as_ids
from ptree.store.pairs import Cells
from ptree.store.rows import ABSENT
from ptree.store.store import Store

NEWCOMER = "newcomer"
REASONS = 3


def recommend(
    model: AnyModel, user: Any, top: int = 10, *, reasons: int = REASONS, **filters: Any
) -> pl.DataFrame:
    """The best items that a user has neither rated nor marked "Not interested".

    `user` is an ID, or a newcomer's mapping from IDs or titles to ratings or marks.
    `reasons` is how many ratings to name beside each pick. The filters are those of `candidates`.
    """
    with use_threads(model.threads):
        allowed = candidates(model, **filters)
        if isinstance(user, Mapping):
            name, audience = NEWCOMER, newcomer_audience(model.store, user)
        else:
            name, audience = _found(model.store, user)
        if not len(audience.rated.numbers):
            who = "the newcomer" if isinstance(user, Mapping) else f"user {name!r}"
            note(f"{who} has no ratings in the data, so the list is not personal")
        return _listed(model, audience, pl.Series([name]), allowed, top, reasons)


def recommend_all(
    model: AnyModel, top: int = 10, *, reasons: int = 0, **filters: Any
) -> pl.DataFrame:
    """Every user's list, in the order of their IDs."""
    return pl.concat(lists_in_blocks(model, top, reasons=reasons, **filters))


def lists_in_blocks(
    model: AnyModel, top: int = 10, *, reasons: int = 0, **filters: Any
) -> Iterator[pl.DataFrame]:
    """`recommend_all` in pieces, so that all of it is never in memory."""
    store, allowed = model.store, candidates(model, **filters)

    def listed(audience: Audience) -> pl.DataFrame:
        return _listed(model, audience, store.users[audience.users], allowed, top, reasons)

    return in_blocks(store, np.arange(len(store.users)), listed, model.threads, model.shares_work)


def _found(store: Store, user: Any) -> tuple[str, Audience]:
    ids = as_ids(user)
    if len(ids) != 1:
        raise InputError(f"recommend takes one user, not {len(ids)}: see recommend_all")
    numbers = store.users.numbers(ids).astype(np.int64)
    return ids[0], Audience.of_stranger() if numbers[0] == UNKNOWN else Audience.of(store, numbers)


def _listed(
    model: AnyModel, audience: Audience, names: pl.Series, allowed: Bools, top: int, reasons: int
) -> pl.DataFrame:
    store, best = model.store, best_unseen(audience.scores(model), audience, allowed, top)
    members, places = np.nonzero(best.numbers != ABSENT)
    items, scores = best.numbers[members, places], best.scores[members, places]
    columns: dict[str, Any] = {"user": names.gather(members), "item": store.items[items]}
    columns |= {"score": scores, "rank": places + 1}
    if store.catalog is not None:
        columns["title"] = store.titles["title"].gather(items)
    if not store.clicks:
        columns["prediction"] = _predictions(model, audience, members, items, scores)
    if reasons > 0:
        causes = strongest_causes(model, audience, members, items, reasons)
        columns["because"] = _worded(store, causes, len(items))
    return pl.DataFrame(columns | {"fallback": audience.rated.sizes[members] == 0})


def _predictions(
    model: AnyModel, audience: Audience, members: Ints, items: Ints, scores: Floats
) -> Floats:
    if isinstance(model, Picks) and (rater := model.learned.rater) and len(items):
        if audience.is_new and len(audience.rated.numbers):
            scores = rater.score_newcomer(audience.as_newcomer(0), items)
        else:
            scores = rater.answer(Cells.of(audience.users[members], items)).predictions
    return np.clip(scores, *model.store.rating_range)


def _worded(store: Store, causes: Causes, picks: int) -> pl.Series:
    """For each pick, its causes as `Alien (1979): 5; Heat (1995): 4`."""
    names = store.titles["title"].gather(causes.items).fill_null(store.items[causes.items])
    if not store.clicks:
        names += ": " + pl.Series(causes.ratings).cast(pl.String).str.strip_suffix(".0")
    table = pl.DataFrame({"pick": causes.picks, "name": names})
    joined = table.group_by("pick", maintain_order=True).agg(pl.col("name").str.join("; "))
    return pl.Series([None], dtype=pl.String).new_from_index(0, picks).scatter(*joined)
