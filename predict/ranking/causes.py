"""The ratings that most caused each pick.

In `picks` a rating's effect is its own term of the score, and where items vote it is its vote.
In any other model it is how far the score falls when the user is folded in without that rating.
"""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.predict.models.model import AnyModel, Newcomer
from ptree.predict.ranking.audience import Audience
from ptree.predict.ranking.best import best_entries
from ptree.predict.ranking.picks import Picks
from ptree.predict.ranking.products import support_product
from ptree.runtime.threads import weighted_chunks
from ptree.store.ids import UNKNOWN
from ptree.store.pairs import Cells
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
                _effects(model, audience, member, picks[run][members[run] == member])
                for member in np.unique(members[run])
            )
            effects = np.concatenate([table.ravel() for table in tables])
        places = best_entries(rated.starts, effects, min(count, rated.sizes.max())).numbers
        owners = np.nonzero(places != ABSENT)[0]
        entries = rated.starts[owners] + places[places != ABSENT]
        items, codes = rated.numbers[entries].astype(np.int64), rated.codes[entries]
        found.append(Causes(run.start + owners, items, audience.values[codes]))
    return Causes(*map(np.concatenate, zip(*found, strict=True)))


def _effects(model: AnyModel, audience: Audience, member: int, picks: Ints) -> Floats:
    """`[pick, rating]` for one member."""
    user, number = audience.as_newcomer(member), int(audience.users[member])
    if not len(user.items):
        return np.empty((len(picks), 0))
    if model.name in ("item-vote", "vote"):
        return _votes(model, user, number, picks)
    suspects, effects = _suspects(model, user, picks), np.zeros((len(picks), len(user.items)))
    rests = [Newcomer(np.delete(user.items, p), np.delete(user.ratings, p)) for p in suspects]
    whole, *without = model.score_newcomers([user, *rests], [picks] * (1 + len(rests)))
    effects[:, suspects] = np.transpose(whole - np.array(without))
    return effects


def _votes(model: AnyModel, user: Newcomer, number: int, picks: Ints) -> Floats:
    """Weight × deviation, to which a voter's part in the prediction is proportional."""
    from ptree.predict.voting import ballots, newcomers, polling

    [field] = [field for field in model.fields if field.axis == Axis.ITEM]
    if number == UNKNOWN:
        field, number = newcomers.with_newcomers(field, [user], [picks]), len(model.store.users)
    cells = Cells.of(np.full(len(picks), number), picks)
    poll = polling.poll(field, cells)
    cast, effects = ballots.cast(field, cells, poll), np.zeros((len(picks), len(user.items)))
    owners = np.repeat(np.arange(len(picks)), poll.panels.sizes)
    effects[owners, np.searchsorted(user.items, poll.panels.voters)] = (
        cast.weights * cast.deviations
    )
    return effects


def _suspects(model: AnyModel, user: Newcomer, picks: Ints) -> Ints:
    """Every rating of a light user. Of a heavy one's, each pick names its likeliest in turn.

    Those are the furthest above the baseline, on the items most often rated with the pick.
    """
    store, biases = model.store, model.biases
    if len(user.items) <= _TRIALS:
        return np.arange(len(user.items))
    theirs, ours = (
        store.sheet.rows_of(Axis.ITEM, items) for items in (user.items, picks[:_TRIALS])
    )
    raters = np.zeros((len(store.users), ours.height), np.float32)
    raters[ours.numbers, ours.owners()] = 1
    expected = biases.mean + biases.newcomer(*user) + biases.items[user.items]
    suspicion = (
        (user.ratings - expected) / np.sqrt(theirs.sizes) * support_product(theirs, raters).T
    )
    named = np.argsort(-suspicion, axis=1, kind="stable").T.ravel()
    return np.array(list(dict.fromkeys(named.tolist()))[:_TRIALS])
