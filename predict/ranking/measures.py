"""Precision, recall and nDCG of lists over the whole catalogue."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from ptree.arrays import Bools, Floats, Ints
from ptree.errors import InputError
from ptree.predict.models.model import AnyModel
from ptree.predict.ranking.audience import Audience
from ptree.predict.ranking.best import best_unseen, in_blocks
from ptree.predict.ranking.liking import least_liked, liked_shares
from ptree.runtime.threads import use_threads
from ptree.store.ids import UNKNOWN
from ptree.store.pairs import Pairs
from ptree.store.rows import ABSENT, Axis
from ptree.store.store import Store


def ranking_measures(model: AnyModel, test: Pairs, top: int = 10) -> dict[str, float]:
    """Means over the users with a hit: a liked test rating, or with clicks any test pair."""
    with use_threads(model.threads):
        scores = partial(Audience.scores, model=model)
        return _measures(model.store, scores, test, top, model.shares_work)


def popularity_measures(training: Store, test: Pairs, top: int = 10) -> dict[str, float]:
    """The same for lists of the items that the most users like."""
    shares = liked_shares(training, least_liked(training))
    return _measures(
        training, lambda audience: np.tile(shares, (len(audience.users), 1)), test, top
    )


def _measures(
    store: Store,
    scores: Callable[[Audience], Floats],
    test: Pairs,
    top: int,
    shares_work: bool = False,
) -> dict[str, float]:
    hits = _hits(store, test)
    ids, hit_counts = hits.group_by("user").len().sort("user")
    users, allowed = store.users.numbers(ids), store.sizes(Axis.ITEM) > 0

    def listed(audience: Audience) -> Ints:
        return best_unseen(scores(audience), audience, allowed, top).numbers

    lists = np.repeat(listed(Audience.of_stranger()), len(users), axis=0)
    if (known := users != UNKNOWN).any():
        blocks = in_blocks(store, users[known], listed, shares_work=shares_work)
        lists[known] = np.concatenate(list(blocks))
    owners = hits["user"].cast(pl.Enum(ids)).to_physical().to_numpy().astype(np.int64)
    items, width = store.items.numbers(hits["item"]), len(store.items)
    wanted = (owners * width + items)[items != UNKNOWN]
    found = np.isin(np.arange(len(users))[:, None] * width + lists, wanted) & (lists != ABSENT)
    return _means(found, hit_counts.to_numpy(), top)


def _hits(store: Store, test: Pairs) -> pl.DataFrame:
    hits = pl.DataFrame({"user": test.users, "item": test.items})
    if not store.clicks:
        hits = hits.filter(test.ratings >= least_liked(store))
    if hits.is_empty():
        what = "pair" if store.clicks else f"rating of {least_liked(store):g} or more"
        raise InputError(f"the test set has no {what}, so no list can have a hit")
    return hits.unique()


def _means(found: Bools, hit_counts: Ints, top: int) -> dict[str, float]:
    ideal_counts = np.minimum(hit_counts.astype(np.int64), top)
    discounts = 1 / np.log2(np.arange(max(found.shape[1], ideal_counts.max())) + 2)
    gains = (found * discounts[: found.shape[1]]).sum(axis=1)
    return {
        "precision": float(found.sum(axis=1).mean() / top),
        "recall": float((found.sum(axis=1) / hit_counts).mean()),
        "ndcg": float((gains / np.cumsum(discounts)[ideal_counts - 1]).mean()),
    }
