"""An epoch at a tiny rate moves every term down the numerical gradient of the stated loss."""

from collections import Counter

import numpy as np
import pytest

from ptree.predict import make_model
from ptree.predict.factors.timesvdpp import _PACES
from ptree.predict.factors.training import Lesson
from ptree.store.build import store_of
from ptree.store.dates import SECONDS_A_DAY
from ptree.store.pairs import Cells
from ptree.store.rows import Axis

RATE, PENALTY, SHRINKAGE, RANK, BINS = 1e-4, 0.05, 3.0, 3, 2
KNOWN = Cells.of(np.array([0, 1, 1, 3]), np.array([0, 2, 7, 4]))


@pytest.fixture(scope="module")
def store():
    """Users rate in bursts, so that days differ in frequency; one fills several batches."""
    random = np.random.default_rng(0)
    users, items = np.nonzero(random.random((5, 40)) < [[0.2], [0.3], [1], [0.2], [0.3]])
    dates = SECONDS_A_DAY * random.choice([100, 101, 130, 170], len(users))
    return store_of(users, items, random.integers(1, 6, len(users)), dates)


def trainer_for(store, name, known=None, **settings):
    model = make_model({"model": name, "factors": RANK, "rate": RATE, **settings})
    trainer = model.trainer(Lesson(store, known, PENALTY, 0, SHRINKAGE))
    users, items = trainer.factors.users, trainer.factors.items
    terms = {"p": users.vectors[:, :RANK], "q": items.vectors[:, :RANK]}
    return trainer, terms | {"b_u": users.biases, "b_i": items.biases}


def scramble(terms):
    random = np.random.default_rng(1)
    for array in terms.values():
        array[...] = random.normal(0, 0.3, array.shape)
    return {name: array.astype(float) for name, array in terms.items()}


def numerical_gradient(loss, terms, name):
    gradient = np.zeros_like(terms[name])
    for place in np.ndindex(gradient.shape):
        nudge = np.zeros_like(gradient)
        nudge[place] = 1e-5
        above, below = (loss(terms | {name: terms[name] + sign * nudge}) for sign in (1, -1))
        gradient[place] = (above - below) / 2e-5
    return gradient


def assert_descends(loss, before, after, paces):
    for name, pace in paces.items():
        expected = -pace * numerical_gradient(loss, before, name)
        moved = (after[name] - before[name]) / RATE
        rounding = 0.015 * (pace > 0)  # of float32, over a user's forty steps
        assert np.abs(moved - expected).max() <= 0.02 * np.abs(expected).max() + rounding, name


def steady_loss(store, terms, predictions, own_tastes):
    ratings = (store.entries()[1] - store.mean) / store.deviation
    users, items = (PENALTY * (store.sizes(axis) + 25) for axis in Axis)
    vectors = users @ (own_tastes**2).sum(axis=1) + items @ (terms["q"] ** 2).sum(axis=1)
    biases = SHRINKAGE * ((terms["b_u"] ** 2).sum() + (terms["b_i"] ** 2).sum())
    return (((ratings - predictions) ** 2).sum() + vectors + biases) / 2


def plain_predictions(store, terms):
    user, item, _ = store.entries()[0]
    return terms["b_u"][user] + terms["b_i"][item] + (terms["p"][user] * terms["q"][item]).sum(1)


def choices(store, known):
    """The matrix whose product with y is |N(u)|^−½ Σ y_j."""
    chosen, cells = np.zeros((len(store.users), len(store.items))), store.entries()[0]
    chosen[cells.users, cells.items] = chosen[known.users, known.items] = 1
    return chosen / np.sqrt(chosen.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("biases", ["learned", "none", "item-mean"])
def test_svd(store, biases):
    trainer, terms = trainer_for(store, "svd", biases=biases)
    before, pace = scramble(terms), 0.3 * (biases == "learned")
    trainer.step(0)

    def loss(terms):
        return steady_loss(store, terms, plain_predictions(store, terms), terms["p"])

    assert_descends(loss, before, terms, {"p": 1, "q": 1, "b_u": pace, "b_i": pace})


def test_svdpp(store):
    """Here `p` is the whole vector of a user, and its penalty is on `p` less the implicit sum."""
    trainer, terms = trainer_for(store, "svd++", KNOWN)
    terms["y"], summing = trainer.implicit.strips[0][:, :RANK], choices(store, KNOWN)
    before, anchors = scramble(terms), trainer.implicit.anchors[:, :RANK]
    anchors[:] = summing @ before["y"]
    first_anchors = anchors.copy()
    trainer.step(0)

    def loss(terms):
        own = terms["p"] - summing @ terms["y"]
        implicit = PENALTY * 100 * (terms["y"] ** 2).sum() / 2
        return steady_loss(store, terms, plain_predictions(store, terms), own) + implicit

    np.testing.assert_allclose(anchors, summing @ terms["y"], atol=1e-4)
    terms["p"] = terms["p"] - (anchors - first_anchors)  # a vector is carried with its anchor
    assert_descends(loss, before, terms, {"p": 1, "q": 1, "b_u": 0.3, "b_i": 0.3, "y": 0.15})


def test_a_vector_is_carried_with_its_anchor(store):
    trainer, terms = trainer_for(store, "svd++")
    own = scramble(terms)["p"]
    trainer.implicit.step(trainer.factors.users.vectors, 0.1)
    assert np.abs(trainer.implicit.anchors).max() > 0.01
    np.testing.assert_allclose(terms["p"] - trainer.implicit.anchors[:, :RANK], own, atol=1e-6)


def numbered(*columns):
    return np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1]


def timed_predictions(store):
    user, item, dates = store.entries()[0]
    days = (dates // SECONDS_A_DAY).astype(float)
    gaps = days - np.array([days[user == one].mean() for one in user])
    dev = np.sign(gaps) * np.abs(gaps) ** 0.4
    dev /= np.sqrt(np.mean(dev**2))
    day, era = numbered(user, days), numbered(item, days > (days.min() + days.max()) / 2)
    counts = Counter(day)
    frequency = np.array([int(np.log(counts[slot]) / np.log(6.76)) for slot in day])
    assert len(set(frequency)) > 1

    def predictions(t):
        tastes = t["p"][user]
        if len(t["slope_vector"]):
            tastes = tastes + dev[:, None] * t["slope_vector"][user]
        if len(t["day_vector"]):
            tastes = tastes + t["day_vector"][day]
        scale = 1 + t["scale"][user] + t["day_scale"][day]
        own = t["b_u"][user] + t["slope"][user] * dev + t["day_bias"][day]
        items = (t["b_i"][item] + t["bin_bias"][era]) * scale + t["frequency_bias"][item, frequency]
        return own + items + (tastes * t["q"][item]).sum(axis=1)

    return predictions


@pytest.mark.parametrize(
    ("variant", "kinds"),
    [
        ("A", {"slope", "bin_bias"}),
        ("B", {"slope", "bin_bias", "day_bias"}),
        ("C", {"slope", "bin_bias", "day_bias", "slope_vector"}),
        ("full", set(_PACES._fields)),
    ],
)
def test_timesvdpp(store, variant, kinds):
    penalties = {kind: 2.0 + place for place, kind in enumerate(_PACES._fields)}
    trainer, terms = trainer_for(
        store, "timesvd++", variant=variant, item_bins=BINS, penalties=penalties
    )
    time = dict(zip(_PACES._fields, trainer.drift.terms, strict=False))
    for kind in ("slope_vector", "day_vector"):
        time[kind] = time[kind][:, :RANK]
    terms |= time
    scramble({name: array for name, array in terms.items() if name in kinds or name not in time})
    for kind in ("day_bias", "bin_bias", "day_scale", "day_vector"):
        terms[kind][-1:] = 0  # the slot of unseen periods
    terms["frequency_bias"][trainer.timeline.frequency_sizes == 0] = 0
    before, predictions = {n: a.astype(float) for n, a in terms.items()}, timed_predictions(store)
    expected = store.mean + store.deviation * predictions(before)
    np.testing.assert_allclose(trainer.score(store.entries()[0]), expected, atol=1e-5)
    trainer.implicit.step = lambda *_: None  # as in svd++, which has its own test
    trainer.step(0)

    def loss(terms):
        squares = sum(penalty * (terms[kind] ** 2).sum() for kind, penalty in penalties.items())
        return steady_loss(store, terms, predictions(terms), terms["p"]) + squares / 2

    paces = {kind: getattr(_PACES, kind) for kind in kinds}
    assert_descends(loss, before, terms, {"p": 1, "q": 1, "b_u": 0.3, "b_i": 0.3} | paces)
    assert not any(terms[kind].any() for kind in time.keys() - kinds)
