"""Each key changes the result."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

from ptree import InputError
from ptree.engines.kinds import EngineName
from ptree.predict import ItemVote, UserVote, Vote, explain
from ptree.predict.models.settings import merged
from ptree.predict.voting import election
from ptree.predict.voting.settings import SideSettings
from ptree.store.build import store_of
from ptree.store.catalog import SCHEMA
from tests.samples import sample_store

# A key, its new value, and the other settings under which it matters.
PRUNE_CHANGES = {
    "window_start": (-30, {"window_width": 50}),
    "window_width": (50, {}),
    "window_by": ("rank", {"window_width": 20}),
    "skip": (3, {}),
    "skip_share": (0.3, {}),
    "skip_compared": (3, {"count": 3}),
    "skip_compared_share": (0.4, {"count": 3}),
    "thresholds": ({"pearson": 0.1}, {}),
    "order_by": ("jaccard", {"count": 3}),
    "count": (3, {}),
    "bandwidth": (4.0, {"thresholds": {"variation": 0.3}}),
    "perpendicular_rate": (0.5, {"thresholds": {"perpendicular": 0.3}}),
}
CHANGES = {
    "similarity": ("pearson", {}),
    "bandwidth": (4.0, {"similarity": "variation"}),
    "perpendicular_rate": (0.5, {"similarity": "perpendicular"}),
    "base": ("mean", {}),
    "bits": (5, {}),
    "step": (1.1, {}),
    "significance": (50, {}),
    "shrinkage": (3.0, {}),
    "power": (1.2, {}),
    "fisher": (True, {}),
    "negative": (True, {}),
    "voters": (2, {}),
    "vote": ("raw", {}),
    "damping": (1.0, {}),
    "interpolation_shrinkage": (3.0, {"vote": "interpolated"}),
    "interpolation_ridge": (3.0, {"vote": "interpolated"}),
    "neighbours": (4, {}),
    "candidates.heaviest": (10, {}),
    "candidates.clusters": (3, {}),
    "candidates.central": (5, {"candidates.clusters": 3}),
    "candidates.genres": ("given", {}),
    "candidates.genre_count": (2, {"candidates.genres": "found"}),
} | {
    f"{prune}.{key}": (value, {prune: context})
    for prune in SideSettings().prunes
    for key, (value, context) in PRUNE_CHANGES.items()
}


@cache
def data():
    store = sample_store()
    rows = [(i, None, None, [f"g{int(i) % 3}"] if i != "10" else []) for i in store.items.text]
    store = replace(store, catalog=pl.DataFrame(rows, SCHEMA, orient="row"))
    held = np.arange(0, len(store), 12)
    return store.without(held), store.pairs(held)


def answers(kind, **settings):
    return kind(**settings).fit(data()[0]).answer(data()[1])


def test_no_key_is_left_out():
    groups = {"candidates", *SideSettings().prunes}
    assert set(CHANGES) == set(SideSettings.keys()) - groups


@pytest.mark.parametrize("kind", [ItemVote, UserVote])
@pytest.mark.parametrize("key", CHANGES)
def test_the_key_changes_the_result_alike_on_every_engine(kind, key):
    value, context = CHANGES[key]
    changed = merged(context, {key: value})
    results = {answers(kind, engine=e, **changed).predictions.tobytes() for e in EngineName}
    assert len(results) == 1
    assert answers(kind, **context).predictions.tobytes() not in results


def test_vote_is_the_weighted_mean_of_the_sides_that_found_voters():
    item, user = (answers(kind).estimates for kind in (ItemVote, UserVote))
    both, mixed = (
        item.answered & user.answered,
        answers(Vote, item_weight=3, user_weight=1).estimates,
    )
    assert mixed.scores[both] == pytest.approx(0.75 * item.scores[both] + 0.25 * user.scores[both])
    alone = answers(Vote, user={"prune_voters": {"skip_share": 1}}).estimates
    assert alone.scores == pytest.approx(item.scores)


@pytest.mark.parametrize(
    "settings", [{}, {"candidates.heaviest": 9}, {"prune_co_support.count": 3}]
)
def test_small_rounds_and_chunks_change_nothing(settings, monkeypatch):
    whole = answers(ItemVote, **settings)
    for limit in ("_SEATS_A_SWEEP", "_SEATS_A_COUNT", "_ENTRIES_A_POLL"):
        monkeypatch.setattr(election, limit, 40)
    for sweeps in (True, False):
        monkeypatch.setattr("ptree.engines.engine.Engine._sweep_is_cheaper", lambda *_, s=sweeps: s)
        pieces = answers(ItemVote, threads=3, **settings)
        assert np.array_equal(pieces.predictions, whole.predictions)
        assert pieces.estimates.funnel == whole.estimates.funnel


def test_voters_share_the_asked_items_genre_or_the_targets_cluster():
    store = data()[0]
    by_genre = explain(ItemVote(candidates={"genres": "given"}).fit(store), 4, 14).voters["voter"]
    assert {int(item) % 3 for item in by_genre} == {14 % 3}
    model = UserVote(candidates={"clusters": 2}).fit(store)
    labels, voters = model.learned.states[0].clusters.labels, explain(model, 4, 14).voters["voter"]
    assert set(labels[store.users.numbers(voters)]) == {labels[store.users.numbers(4)[0]]}


def test_the_funnel_counts_what_each_prune_leaves():
    prunes = {"prune_dimensions.count": 6, "prune_voters.count": 4, "prune_co_support.count": 1}
    store = store_of(*np.indices((9, 8)).reshape(2, -1), np.arange(72) * 7 % 5)
    funnel = explain(ItemVote(**prunes).fit(store), 0, 0).funnel
    assert funnel["left"].to_list()[:5] == [8, 6, 7, 4, 1]


def test_a_window_needs_numeric_ids_of_any_length():
    ratings, window = [1, 2, 3, 4, 5, 1], {"prune_voters": {"window_width": 2}}
    with pytest.raises(InputError, match=r"prune_voters.window_width.*text"):
        ItemVote(**window).fit(store_of([1, 1, 1, 2, 2, 2], [*"abcabc"], ratings))
    items = [str(10**30 + step) for step in (0, 1, 2)] * 2
    model = ItemVote(**window).fit(store_of([1, 1, 1, 2, 2, 2], items, ratings))
    assert model.answer(model.store.pairs(np.array([0]))).estimates.funnel["voters_kept"] == 1
