"""Random settings: every engine gives the same bytes, and they are the slow voter's."""

import numpy as np
import pytest

from ptree.engines.engine import Engine
from ptree.engines.kinds import EngineName
from ptree.predict import ItemVote, UserVote
from ptree.predict.voting.similarities import SIMILARITIES
from ptree.store.build import store_of
from tests.predict.voting.reference import ReferenceVoter, Tie
from tests.samples import sample_columns

NAMES = list(SIMILARITIES)
VOTES = ["residual", "scaled-residual", "raw", "shifted", "co-shifted", "z-score", "interpolated"]


def sometimes(random, **choices):
    return {key: random.choice(c).item() for key, c in choices.items() if random.random() < 0.3}


def random_prune(random):
    prune = sometimes(
        random,
        skip=[1, 2],
        skip_share=[0.15],
        skip_compared=[2],
        skip_compared_share=[0.25],
        count=[4, 9],
        bandwidth=[3.0],
    )
    if random.random() < 0.3:
        by = random.choice(["id", "rank"]).item()
        prune |= {"window_start": -25, "window_width": 70 if by == "id" else 35, "window_by": by}
    if random.random() < 0.3:
        prune["thresholds"] = {random.choice(NAMES).item(): 0.0123}
    return prune | {"order_by": random.choice(NAMES).item()}


def random_settings(seed):
    random = np.random.default_rng(seed)
    settings = sometimes(
        random,
        significance=[8],
        shrinkage=[0, 10],
        power=[0.5, 2.5],
        fisher=[True],
        negative=[True],
        damping=[0.0, 1.0],
        bits=[2, 4],
        bandwidth=[20.0],
    )
    settings |= {"similarity": NAMES[seed % len(NAMES)], "vote": VOTES[seed % 23 % len(VOTES)]}
    settings |= {"step": 0.53, "interpolation_ridge": 0.5}
    settings["voters"] = random.choice([0, 3, 30]).item() or 7 * (
        settings["vote"] == "interpolated"
    )
    settings["candidates"] = sometimes(random, heaviest=[20])
    for key in ("prune_dimensions", "prune_voters", "prune_co_support"):
        if seed >= 2 * len(NAMES) and random.random() < 0.55:
            settings[key] = random_prune(random)
    return settings


@pytest.mark.parametrize("seed", range(6 * len(NAMES)))
def test_engines_agree_with_each_other_and_the_reference(seed, monkeypatch):
    scale = ["stars", "halves", "tens"][seed // 2 % 3]
    users, items, ratings, _ = sample_columns(34, 28, 0.5, scale, seed)
    kind, axis = [(UserVote, 0), (ItemVote, 1)][seed % 2]
    asked = np.random.default_rng(seed).choice(len(users), 16, replace=False)
    trained = np.setdiff1d(np.arange(len(users)), asked[:11])  # five asked pairs stay in
    columns = users[trained], items[trained], ratings[trained]
    store, settings = store_of(*columns), random_settings(seed)

    answers = set()
    for number, engine in enumerate([*EngineName, *EngineName]):
        monkeypatch.setattr(Engine, "_sweep_is_cheaper", lambda *_, sweeps=number < 4: sweeps)
        model = kind(engine=engine, threads=1 + number % 2, **settings).fit(store)
        predictions = model.predict(users[asked], items[asked])
        answers.add(predictions.tobytes())
    assert len(answers) == 1

    reference, checked = ReferenceVoter(*columns, axis, model.settings), 0
    tolerance = 1e-3 if settings["vote"] == "interpolated" else 1e-9
    for user, item, prediction in zip(users[asked], items[asked], predictions, strict=True):
        try:
            assert prediction == pytest.approx(reference.predict(user, item), abs=tolerance)
            checked += 1
        except Tie:
            pass
    assert checked
