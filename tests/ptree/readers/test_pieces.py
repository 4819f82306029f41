"""Large files come in pieces, and plain pieces go through a kernel."""

from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ptree
from ptree.datasets.writing import export
from ptree.readers.plain import split_plain
from ptree.readers.text import Piece, Span
from ptree.store.build import store_of
from tests.files import written
from tests.samples import sample_columns

INTEGERS = st.integers(0, 10**15 - 1)
DECIMALS = st.builds("{}.{}".format, st.integers(0, 999), st.text("0123456789", max_size=11))
MOMENTS = st.integers(0, 4_102_444_799).map(lambda s: datetime(1970, 1, 1) + timedelta(seconds=s))
DAYS = st.dates(date(1970, 1, 1), date(2099, 12, 31)).map(str)
DATES = DAYS | MOMENTS.map(str) | MOMENTS.map(datetime.isoformat)


def scanned(text, separator=",", item=None):
    piece = Piece(text.encode(), (Span("x", 1, text.count("\n")),))
    found = split_plain(piece, separator, 3, [1], item)
    return found and list(zip(*found[0], found[1], strict=True))


@given(
    st.lists(st.tuples(INTEGERS, DECIMALS, DATES), min_size=1), st.sampled_from([",", "::", " "])
)
def test_the_kernel_agrees_with_python(rows, separator):
    text = "".join(separator.join(map(str, row)) + "\n" for row in rows)
    expected = [
        (user, float(rating), datetime.fromisoformat(day), n)
        for n, (user, rating, day) in enumerate(rows)
    ]
    assert scanned(text, separator) == expected


def test_the_kernel_follows_headings():
    assert scanned("1,2,3\n8:\n9:\n4,5,6\n10:\n", item="7") == [(7, 1, 2, 3, 0), (9, 4, 5, 6, 3)]


@pytest.mark.parametrize(
    "line",
    [
        *("07,1,2005-01-01", "1.5,1,2005-01-01", "1,,2005-01-01", "1,1", "1,1,2005-01-01,", ""),
        *("1,1,2005-02-29", "1,1,2005-13-01", "1,1,2005-01-00", "1,1,1969-01-01", "1,1,2005", "8:"),
        *("1234567890123456,1,2005-01-01", "1,1.1234567890123456,2005-01-01", "1,-1,2005-01-01"),
        *("1,1,2005-01-01T24:00:00", "1,1,2005-01-01T10:00", "1,1,2005-01-01T10:00:00Z"),
    ],
)
def test_the_kernel_leaves_anything_else_alone(line):
    assert scanned(f"1,1,2005-01-01\n1,1,2005-01-01\n{line}\n") is None


def layouts(users, items, ratings, dates):
    rows = list(zip(users, items, ratings, dates, strict=True))
    days = {d: date.fromordinal(719_163 + d // 86_400) for d in dates.tolist()}
    yield "".join(f"{u}::{i}::{r:g}::{days[d]}\r\n" for u, i, r, d in rows)
    yield "user,item,rating,date,note\n" + "".join(
        f'{u},{i},{r},{days[d]},"a\nb"\n' for u, i, r, d in rows
    )
    yield "".join(
        f"{item}:\n" + "".join(f"{u},{r},{days[d]}\n" for u, i, r, d in rows if i == item)
        for item in sorted(set(items))
    )


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("threads", [1, 2])
def test_pieces_give_the_ratings_of_the_whole(read_text_as, tmp_path, threads):
    users, items, ratings, dates = sample_columns(users=20, items=15, scale="halves")
    users = [f"0{user}" if user == 31 else user + 2**40 * (user == 46) for user in users.tolist()]
    expected = store_of(users, items, ratings, dates - dates % 86_400).digest
    with ptree.use_threads(threads):
        for content in layouts(users, items, ratings, dates):
            assert read_text_as(content).digest == expected
        export(read_text_as(content), tmp_path / "r.parquet")
        assert ptree.read(tmp_path / "r.parquet").digest == expected
        assert ptree.read(users, items, ratings, dates - dates % 86_400).digest == expected


@pytest.mark.usefixtures("small_pieces")
def test_a_late_error_names_its_file_and_line(tmp_path, read_text_as):
    with pytest.raises(ptree.InputError, match=r"r.csv, line 301: the rating 9"):
        read_text_as("1,2,3\n" * 300 + "1,2,9\n1,2,3\n", scale="1..5")
    for item in range(1, 30):
        rating = 9 if item == 21 else 3
        written(tmp_path / f"mv_{item:07}.txt", f"{item}:\n5,3,2005-01-01\n6,{rating},2005-01-01\n")
    with pytest.raises(ptree.InputError, match=r"mv_0000021.txt, line 3: the rating 9"):
        ptree.read(tmp_path, scale="1..5")
