import numpy as np
import pytest

from ptree import InputError
from ptree.predict import Advice, load, make_model, predictions
from ptree.store.build import store_of
from tests.samples import sample_columns, sample_store


@pytest.fixture(scope="module")
def split():
    """Some users are far noisier than others."""
    users, items, ratings, _ = sample_columns(700, 200, 0.3, "tens")
    random = np.random.default_rng(1)
    noise = random.uniform(0, 2.5, users.max() + 1)[users] * random.normal(size=len(users))
    store = store_of(users, items, np.rint(ratings + noise).clip(0, 10))
    held = np.arange(0, len(store), 5)
    return store.without(held), store.pairs(held)


@pytest.mark.parametrize("name", ["item-vote", "baseline"])
def test_error_rises_through_the_fifths_as_expected(name, split):
    store, test = split
    result = predictions(make_model(name).fit(store), test, confidence=True)
    errors = result.answers.predictions - test.ratings
    fifths = np.array_split(np.argsort(result.expected_errors), 5)
    measured = [np.sqrt(np.mean(errors[fifth] ** 2)) for fifth in fifths]
    expected = [np.sqrt(np.mean(result.expected_errors[fifth] ** 2)) for fifth in fifths]
    assert measured == sorted(measured)
    assert expected == pytest.approx(measured, rel=0.1)


def test_advice_abstains_where_unsure_or_for_a_light_user(split):
    store, test = split
    model = make_model("item-vote").fit(store)
    result = predictions(model, test, advice=Advice(most_error=1.5))
    sizes = store.rows(0).sizes[result.cells.users]
    unsure = (result.expected_errors > 1.5) | (sizes < 20) | ~result.answers.answered
    assert np.array_equal(result.abstained, unsure)
    assert result.table()["prediction"].null_count() == unsure.sum() > 0
    assert result.summary()["rmse"] < predictions(model, test).summary()["rmse"]


def test_a_model_file_keeps_the_calibration(tmp_path):
    model = make_model("item-vote").fit(sample_store())
    expected = model.expected_errors([1, "new"], [10, 12])
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert "calibration" in vars(loaded)
    assert np.array_equal(loaded.expected_errors([1, "new"], [10, 12]), expected)


def test_too_few_ratings_cannot_be_calibrated():
    with pytest.raises(InputError, match="at least 200"):
        make_model("mean").fit(sample_store(users=8, items=8)).expected_errors(1, 10)
