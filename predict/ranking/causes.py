"""The ratings that most caused each pick.

In `picks` a rating's effect is its own term of the score. In any other model it is how far the
score falls when the user is folded in without that rating.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.models.model import AnyModel, Newcomer
from ptree.predict.ranking.audience import Audience
from ptree.predict.ranking.best import best_entries
from ptree.predict.ranking.picks import Picks
from ptree.runtime.threads import weighted_chunks
from ptree.store.rows import ABSENT, Axis, starts_of

_TRIALS = 64  # ratings of one user that are left out in turn
_EFFECTS_A_RUN = 1 << 20


class Causes(NamedTuple):
    """Ordered by pick, and then from the greatest effect down."""

    picks: Ints  # positions among the picks
    items: Ints
    ratings: Floats


def strongest_causes(
    model: AnyModel, audience: Audience, members: Ints, picks: Ints, count: int
) -> Causes:
    """Up to `count` ratings that raised `picks[p]` for `members[p]`. The members ascend."""
    found = [Causes(picks[:0], picks[:0], np.empty(0))]
    for run in weighted_chunks(starts_of(audience.rated.sizes[members]), _EFFECTS_A_RUN):
        rated = audience.rated.take(members[run])
        if isinstance(model, Picks):
            effects = model.effects(rated, audience.values, picks[run])
        else:
            tables = (
                _leave_one_out(
                    model, audience.as_newcomer(member), picks[run][members[run] == member]
                )
                for member in np.unique(members[run])
            )
            effects = np.concatenate([table.ravel() for table in tables])
        places = best_entries(rated.starts, effects, min(count, rated.sizes.max())).numbers
        owners = np.nonzero(places != ABSENT)[0]
        entries = rated.starts[owners] + places[places != ABSENT]
        items, codes = rated.numbers[entries].astype(np.int64), rated.codes[entries]
        found.append(Causes(run.start + owners, items, audience.values[codes]))
    return Causes(*map(np.concatenate, zip(*found, strict=True)))


def _leave_one_out(model: AnyModel, user: Newcomer, picks: Ints) -> Floats:
    """`[pick, rating]`, and 0 for the ratings that were not tried."""
    effects = np.zeros((len(picks), len(user.items)))
    if len(user.items):
        whole = model.score_newcomer(user, picks)
        for place in _suspects(model, user, picks):
            rest = Newcomer(np.delete(user.items, place), np.delete(user.ratings, place))
            effects[:, place] = whole - model.score_newcomer(rest, picks)
    return effects


def _suspects(model: AnyModel, user: Newcomer, picks: Ints) -> Ints:
    """Every rating of a light user. Of a heavy one's, each pick names its likeliest in turn.

    Those are the furthest above the baseline, on the items most often rated with the pick.
    """
    if len(user.items) <= _TRIALS:
        return np.arange(len(user.items))
    biases, sizes = model.biases, model.store.sizes(Axis.ITEM)
    expected = biases.mean + biases.newcomer(*user) + biases.items[user.items]
    theirs = [model.store.support(Axis.ITEM, item) for item in user.items]
    ours = (model.store.support(Axis.ITEM, pick) for pick in picks[:_TRIALS])
    shared = np.array([list(map(support.intersection_cardinality, theirs)) for support in ours])
    suspicion = (user.ratings - expected) * shared / np.sqrt(sizes[user.items])
    named = np.argsort(-suspicion, axis=1, kind="stable").T.ravel()
    return np.array(list(dict.fromkeys(named.tolist()))[:_TRIALS])
