import pytest

import ptree
from tests.files import notes, rows_of, written


@pytest.fixture
def pairs_in(tmp_path):
    return lambda text, **options: ptree.read_pairs(written(tmp_path / "p.txt", text), **options)


@pytest.mark.parametrize(
    ("content", "in_blocks"),
    [
        ("9:\n5\n3:\n007\n9:\n5\n", True),
        ("5,9\n007,3\n5,9\n", False),
        ("5 9\n007 3\n5 9\n", False),
        ("Id,movie,user\n1,9,5\n2,3,007\n3,9,5\n", False),
        ("user,item,prediction\n5,9,3.1\n007,3,2.2\n5,9,3.1\n", False),
    ],
)
def test_order_and_repeats_are_kept(pairs_in, content, in_blocks):
    pairs = pairs_in(content)
    assert rows_of(pairs) == [("5", "9", None), ("007", "3", None), ("5", "9", None)]
    assert pairs.in_blocks == in_blocks


@pytest.mark.parametrize("content", ["9:\n5,2005-12-19\n", "5,9,2005-12-19\n", "5,9,,2005-12-19\n"])
def test_dates_without_ratings(pairs_in, content):
    assert rows_of(pairs_in(content)) == [("5", "9", None, "2005-12-19")]


def test_ratings_where_known(pairs_in):
    pairs = pairs_in("1,2,3.5\n1,3,\n1,4,0\n1,5,not-seen\n", unrated=0)
    assert [row[2] for row in rows_of(pairs)] == [3.5, None, None, None]


@pytest.mark.parametrize(
    ("columns", "content"),
    [
        ("item,user,rating", "user,item\nann,up\n"),
        ("item,user,rating", "user,item,rating\nann,up,\n"),
        ("item,user,rating", "up,ann,\n"),
        ("item,user", "up,ann\n"),
        ("_,user,item,rating", "ann,up\n"),
        ("who,what,liking", "what,who\nup,ann\n"),
        ("user=who,item=what,rating=liking", "user,item\nann,up\n"),
        ("grid", "ann,up\n"),
    ],
)
def test_the_ratings_columns_do_not_break_pairs(pairs_in, columns, content):
    assert rows_of(pairs_in(content, columns=columns)) == [("ann", "up", None)]


def test_columns_that_do_not_fit_are_noted(pairs_in):
    with notes() as heard:
        pairs_in("1,2\n", columns="item,user,rating")
    assert heard[0].endswith("is read as user, item")
