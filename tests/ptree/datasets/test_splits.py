from collections import Counter

import pytest

import ptree
from ptree.datasets.splits import split
from tests.files import notes, rows_of
from tests.samples import sample_store

STORE = sample_store()
ROWS = rows_of(STORE)


def parts(store=STORE, **way):
    """The rows of each split, checked to be all of the store's, once."""
    splits = [(rows_of(train), rows_of(test)) for train, test in split(store, **way)]
    assert all(sorted(train + test) == sorted(rows_of(store)) for train, test in splits)
    return splits


def test_a_random_share():
    ((_, test),) = parts(share=0.25)
    assert len(test) == round(len(ROWS) / 4)
    assert parts(share=0.25) == parts(share=0.25) != parts(share=0.25, seed=1)


def test_folds_test_each_rating_once():
    tests = [test for _, test in parts(folds=7)]
    assert sorted(row for test in tests for row in test) == sorted(ROWS)
    assert max(map(len, tests)) - min(map(len, tests)) <= 1


def test_each_users_last():
    ((train, test),) = parts(last=8)
    sizes = Counter(row[0] for row in ROWS)
    assert Counter(row[0] for row in test) == Counter({u: min(8, n - 1) for u, n in sizes.items()})
    assert all(old[3] <= new[3] for new in test for old in train if old[0] == new[0])


def test_ties_in_time_do_not_favour_high_ids():
    store = ptree.read([(user, item, 3, "2004-01-31") for user in range(40) for item in range(4)])
    ((_, test),) = parts(store, last=1)
    assert len({row[1] for row in test}) == 4


def test_since_a_date_hides_later_marks_too():
    rows = [(1, 1, "3", "2004-01-30"), (1, 2, "4", "2004-01-31")]
    rows += [(1, 3, "not-seen", "2004-01-29"), (1, 4, "not-seen", "2004-02-01")]
    ((train, test),) = split(ptree.read(rows), since="31 Jan 2004")
    assert [rows_of(part)[0][1] for part in (train, test)] == ["1", "2"]
    assert list(train.marked(0, 0)) == [2]
    assert test.marks is None


def test_a_probe():
    probe = ptree.Pairs.of([ROWS[5][0], ROWS[5][0], "stranger"], ROWS[5][1])
    with notes() as heard:
        assert parts(probe=probe)[0][1] == [ROWS[5]]
    assert heard == ["1 of the probe's pairs are not in the data"]


@pytest.mark.parametrize(
    ("way", "message"),
    [
        ({"share": 0.1, "last": 2}, "one way"),
        ({"share": 1}, "between 0 and 1"),
        ({"folds": 1}, "from 2"),
        ({"since": "2030-01-01"}, "test set empty"),
        ({"since": "01/02/2002"}, "whole date"),
        ({"since": "2002"}, "whole date"),
    ],
)
def test_refusal(way, message):
    with pytest.raises(ptree.InputError, match=message):
        split(STORE, **way)


def test_time_needs_dates():
    with pytest.raises(ptree.InputError, match="needs dates"):
        split(ptree.read([1, 1], [1, 2], [3, 4]), last=1)
