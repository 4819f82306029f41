import numpy as np
import pytest

from ptree import InputError, PTree, Store
from ptree.store.build import store_of
from ptree.store.columns import rating_table
from tests.samples import SCALES, sample_columns, sample_store


@pytest.mark.parametrize("scale", SCALES)
def test_columns_hold_the_ratings(scale, tmp_path):
    users, items, ratings, dates = sample_columns(scale=scale)
    store_of(users, items, ratings, dates).save(tmp_path / "store")
    store, bar = Store.open(tmp_path / "store"), np.median(ratings)
    for column, chosen, others in [
        (store.item("50"), items == 50, users),
        (store.user(7), users == 7, items),
    ]:
        assert column.to_frame().rows() == list(
            zip(map(str, others[chosen]), ratings[chosen], strict=True)
        )
        assert list(column >= bar) == list(map(str, others[chosen & (ratings >= bar)]))
        assert column.mean() == pytest.approx(ratings[chosen].mean())
    frame = rating_table(store).to_frame()
    assert frame["user"].to_list() == list(map(str, users))
    assert frame["item"].to_list() == list(map(str, items))
    assert np.array_equal(frame["rating"], ratings)
    assert np.array_equal(frame["date"].dt.epoch("s"), dates)


def test_fans_of_one_item_who_have_not_seen_another():
    users, items, ratings, _ = sample_columns()
    store = sample_store()
    fans = (store.item("50") >= 4) & ~store.item("12").support
    expected = set(users[(items == 50) & (ratings >= 4)]) - set(users[items == 12])
    assert fans.count() == len(expected) > 0
    assert fans.ids() == list(map(str, sorted(expected)))
    assert min(expected) in fans
    assert "nobody" not in fans
    assert (PTree(range(60), 60) & fans).ids() == fans.ids()


@pytest.mark.parametrize("ratings", [[0, 1 / 3, 2 / 3, 1], [1 / 3, 2 / 3, 1, 4 / 3], [3.3] * 4])
def test_a_rating_equals_itself_on_any_grid(ratings):
    column = store_of([1, 2, 3, 4], [1] * 4, ratings).item(1)
    assert column.to_series().to_list() == ratings
    for rating in ratings:
        assert (column == rating).count() == ratings.count(rating)
        assert (column > rating).count() == sum(other > rating for other in ratings)


def test_users_do_not_mix_with_items_or_with_other_users():
    store = store_of([1, 2], [1, 2], [1, 2])
    with pytest.raises(InputError, match="over 2 users with one over 2 items"):
        store.item(1).support & store.user(1).support
    with pytest.raises(InputError, match="two different sets of 2 users"):
        store.item(1).sum(store_of([1, 3], [1, 2], [1, 2]).item(1).support)
