from dataclasses import replace

import numpy as np
import pytest

from ptree.errors import InputError
from ptree.predict import ALS, Baseline, Picks
from ptree.predict.onboarding.interview import Interview, fixed_list
from ptree.predict.onboarding.questions import AdaptiveQuestions
from ptree.predict.onboarding.simulation import simulate_onboarding
from ptree.predict.onboarding.tastes import _covariances
from ptree.store.build import store_of
from ptree.store.rows import Axis
from ptree.store.store import Mark
from tests.samples import sample_store


@pytest.fixture(scope="module")
def store():
    return sample_store(users=900, items=60, density=0.25)


def matrix_of(store):
    cells, ratings = store.entries()
    matrix = np.full((len(store.users), len(store.items)), np.nan)
    matrix[cells.users, cells.items] = ratings
    return matrix


def test_the_fixed_list_is_by_chance_times_variance(store):
    matrix = matrix_of(store)
    counts = np.isfinite(matrix).sum(axis=0)
    variances = (np.nanvar(matrix, axis=0) * counts + 10 * np.nanvar(matrix)) / (counts + 9)
    order, listed = np.argsort(-counts * variances)[:15], fixed_list(store, 15)
    assert listed["item"].to_list() == store.items[order].to_list()
    assert listed["deviation"].to_numpy() == pytest.approx(np.sqrt(variances[order]))
    assert listed["known"].to_numpy() == pytest.approx(counts[order] / 900)


def test_peers_take_the_rarest_answers_first_and_never_fall_under_fifty(store):
    matrix, questions = matrix_of(store), AdaptiveQuestions(store)
    random = np.random.default_rng(0)
    for _ in range(20):
        items = np.sort(random.choice(60, 6, replace=False)).tolist()
        answers = dict(zip(items, [5.0, 4.0, 3.0, 1.0, *Mark], strict=True))
        alike = [*(matrix[:, items[:2]] >= 4).T, *(matrix[:, items[2:4]] < 4).T]
        expected = np.ones(900, bool)
        for flags in sorted([*alike, *np.isnan(matrix[:, items[4:]]).T], key=sum):
            expected = expected & flags if (expected & flags).sum() >= 50 else expected
        assert (questions.peers(answers).flags() == expected).all()


def test_covariances_are_over_the_co_support():
    store, items = sample_store(scale="halves"), np.array([5, 2, 9])
    x, _, y = matrix_of(store)[:, items].T
    both = np.isfinite(x + y)
    expected = np.cov(x[both], y[both], ddof=0)[0, 1] * both.sum() / (both.sum() + 20)
    assert _covariances(store, items, "auto")[0, 2] * store.deviation**2 == pytest.approx(expected)


def test_the_next_question_follows_the_answers():
    """Those who like item 0 know only the items from 100, and the others only those from 200."""
    random, rows = np.random.default_rng(0), []
    for user in range(400):
        likes, mood = user % 2, random.choice([1, 4])
        rows += [(user, 0, 5 if likes else 1)]
        rows += [(user, 200 - 100 * likes + k, mood + random.integers(2)) for k in range(8)]
    store = store_of(*zip(*rows, strict=True))
    for rating, hundreds in [(5, 1), (1, 2)]:
        interview = Interview(store)
        interview.answer(0, rating)
        assert int(interview.question().item) // 100 == hundreds


@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize("ratings", [[1, 5, 2, 4], 3])
def test_an_interview_asks_each_item_once(adaptive, ratings):
    interview, asked = Interview(store_of([1, 1, 2, 2], [7, 8, 8, 9], ratings), adaptive), []
    while question := interview.question():
        asked.append(question.item)
        interview.answer(question.item, 3 if len(asked) == 1 else "not-seen")
    assert sorted(asked) == ["7", "8", "9"]
    assert list(interview.answers.values()) == [3, Mark.NOT_SEEN, Mark.NOT_SEEN]


def test_chosen_questions_beat_random_ones(store):
    cells, _ = store.entries()
    store = store.keep((cells.items < 12) | (cells.users % 8 == 0))  # most items are obscure
    curves = simulate_onboarding(ALS(factors=2), store, questions=6)
    first, last = curves.row(0, named=True), curves.row(-1, named=True)
    assert first["random"] == first["fixed"] == first["adaptive"]
    assert max(last["fixed"], last["adaptive"]) < last["random"] < first["random"]
    assert curves.equals(simulate_onboarding(ALS(factors=2, threads=8), store, questions=6))


def test_the_simulation_neither_trains_on_nor_reveals_what_it_scores(store, monkeypatch):
    score, calls = Baseline.score_newcomer, []

    def spy(model, newcomer, items):
        assert np.count_nonzero(model.store.sizes(Axis.USER)) == 900 - 30
        calls.append(np.isin(items, newcomer.items).any())
        return score(model, newcomer, items)

    monkeypatch.setattr(Baseline, "score_newcomer", spy)
    assert len(simulate_onboarding(Baseline(), store, questions=99, users=30)) == 61
    assert len(calls) > 500
    assert not any(calls)


def test_refusals(store):
    with pytest.raises(InputError, match="needs ratings"):
        Interview(replace(store, clicks=True))
    with pytest.raises(InputError, match="only ranks"):
        simulate_onboarding(Picks(), store)
    with pytest.raises(InputError, match="too few users"):
        simulate_onboarding(Baseline(), store_of([1, 2], [1, 2], [1, 2]))
