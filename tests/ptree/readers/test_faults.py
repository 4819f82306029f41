"""What other libraries misread, and what must be refused with its cause."""

import gzip
import sys
import zipfile

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ptree
from benchmarks.harness import process
from ptree.readers.limits import LONGEST_ID, LONGEST_LINE, MOST_COLUMNS
from ptree.readers.tables import read_table
from ptree.readers.titles import read_titles
from tests.files import notes, rows_of, written

HEADER = "user,item,rating\n"


@pytest.mark.parametrize("header", [HEADER, ""])
def test_ids_stay_as_typed(read_text_as, header):
    ids = ["NA", "007", "7", "12E3", "12345678901234567890", "12345678901234567891", "7.0", "x^"]
    store = read_text_as(header + "".join(f"{id},{id},3\n" for id in ids))
    assert store.users.text.to_list() == store.items.text.to_list() == sorted(ids)


def test_integer_ids_are_in_numeric_order(read_text_as):
    store = read_text_as("10,1,3\n9,1,3\n99999999999999999999,1,3\n-2,1,3\n")
    assert store.users.text.to_list() == ["-2", "9", "10", "99999999999999999999"]
    assert store.users.numbers([9, "9", 9.0]).tolist() == [1, 1, 1]


def test_a_repeated_pair_keeps_the_latest(read_text_as):
    with notes() as heard:
        assert rows_of(read_text_as("1,1,1\n1,1,2\n")) == [("1", "1", 2)]
    assert heard[0].startswith("1 repeated")
    dated = read_text_as("1,1,1,2005-01-02\n1,1,2,2005-01-01\n")
    assert rows_of(dated) == [("1", "1", 1, "2005-01-02")]


@pytest.mark.parametrize("ratings", [[6, 7, 10], [0, 1, 10], [-2, 0, 2], [3.3, 3.3, 3.3]])
def test_the_scale_is_inferred(read_text_as, ratings):
    store = read_text_as("".join(f"1,{item},{rating}\n" for item, rating in enumerate(ratings)))
    assert store.pairs().ratings.tolist() == ratings
    assert store.rating_range == (ratings[0], ratings[-1])


@pytest.mark.parametrize("scale", ["-1..5", "-1:5", "-1,5", "-1-5", (-1, 5)])
def test_a_declared_scale(read_text_as, scale):
    assert read_text_as("1,1,3\n", scale=scale).rating_range == (-1, 5)


def test_ratings_on_no_grid(read_text_as, tmp_path):
    content = "1,1,1\n1,2,3.14159265\n1,3,2.71828183\n1,4,5\n"
    with pytest.raises(ptree.InputError, match="--round"):
        read_text_as(content).save(tmp_path / "s")
    assert read_text_as(content, round=0.1).values.tolist() == [1, 2.7, 3.1, 5]


REFUSALS = {
    "NaN": (HEADER + "1,1,3\n\n1,2,NaN\n", {}, r"r.csv, line 4: the rating 'NaN'"),
    "infinity": ("1,1,3\n1,2,inf\n", {}, r"line 2: the rating 'inf'"),
    "text": ("Title\n" + HEADER + "1,2,good\n", {}, r"line 3: the rating 'good'"),
    "text in the first row": ("1,2,good\n1,3,4\n2,2,4\n", {}, r"line 1: the rating 'good'"),
    "after two lines in a cell": (HEADER + '"a\nb",1,3\n1,2,x\n', {}, r"line 4: the rating 'x'"),
    "in a block": ("1:\n5,3,2005-01-01\n2:\n5,x,2005-01-01\n", {}, r"line 4: the rating 'x'"),
    "off the scale": ("1,1,3\n1,2,6\n", {"scale": "1..5"}, r"line 2: .* 6 is outside --scale"),
    "no user": ("\t242\t3\n186\t302\t3\n", {}, r"line 1: the user is missing"),
    "no item": (HEADER + "1,,3\n", {}, r"line 2: the item is missing"),
    "too many fields": (HEADER + "1,1,3\n1,2,3,5\n", {}, r"line 3: 4 fields where the table has 3"),
    "bare pairs": ("1,2\n", {}, r"no rating column.*--clicks"),
    "one column": ("1\n2\n", {}, r"one column"),
    "two ratings": ("user,item,stars,score\n1,2,3,4\n", {}, r"'stars' or 'score'.*--columns"),
    "two numbers": ("1,2,3,4\n1,3,2,5\n", {}, r"rating: it could be column 3 or 4.*--columns"),
    "a full grid": ("user,A,B,C\n1,2,3,4\n", {}, r"--columns grid"),
    "a date first": ("2005-01-01,1,2,3\n", {}, r"--columns"),
    "a misspelt column": (HEADER + "1,2,3\n", {"columns": "rating=ratng"}, r"nearest is 'rating'"),
    "a misspelt role": ("1,2,3\n", {"columns": "user,itme,rating"}, r"--columns"),
    "a column too many": ("1,2,3\n", {"columns": "1,2,4"}, r"column 4, and .* has 3"),
    "a column twice": ("1,2,3\n", {"columns": "1,1,3"}, r"two roles"),
    "a negative count": ("1,2,-3\n", {"clicks": True}, r"line 1: -3 is not a count"),
    "a bad scale": ("1,2,3\n", {"scale": "5..1"}, r"--scale takes"),
    "a bad step": ("1,2,3\n", {"round": 0}, r"--round takes"),
    "empty": ("", {}, r"is empty"),
    "blank": ("\n \n", {}, r"is empty"),
    "only a header": (HEADER, {}, r"no ratings"),
    "binary": (b"ustar\0\0\0,1,2\n", {}, r"not a text table"),
    "no encoding": (bytes(range(128, 256)) * 9, {}, r"save it as UTF-8"),
    "a cut archive": (gzip.compress(b"1,2,3\n" * 99)[:-9], {}, r"cannot read"),
    "bad Parquet": (b"PAR1\x15\x04 nothing more", {}, r"as Parquet"),
    "a long ID": ("x" * (LONGEST_ID + 1) + ",1,3\n", {}, r"over 1,000 characters"),
    "a long line": ("1,2,3\n" + "x" * (2 * LONGEST_LINE), {}, r"line 2: longer than 4 MB"),
    "too wide": ("1," * MOST_COLUMNS + "1\n", {}, r"over 50,000 columns"),
    "padding": (HEADER[:-1] + ",x" * 2000 + "\n" + "1,2,3\n" * 2000, {}, r"far fewer"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusal(read_text_as, case):
    content, options, message = REFUSALS[case]
    with pytest.raises(ptree.InputError, match=message):
        read_text_as(content, **options)


def test_missing_file_and_empty_folder(tmp_path):
    with pytest.raises(ptree.InputError, match=r"cannot read .*nothing: No such file"):
        ptree.read(tmp_path / "nothing")
    with pytest.raises(ptree.InputError, match="no rating file"):
        ptree.read(tmp_path)


def test_a_workbook_is_named_as_one(tmp_path):
    with zipfile.ZipFile(tmp_path / "r.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    with pytest.raises(ptree.InputError, match="save the sheet as CSV"):
        ptree.read(tmp_path / "r.xlsx")


READ_EACH = """
import signal, sys, ptree
signal.alarm(300)
for path in sys.argv[1:]:
    try:
        ptree.read(path)
    except ptree.InputError as error:
        print(error)
"""


def test_archives_that_unpack_too_far_are_refused_in_little_memory(tmp_path):
    megabytes = b"1,2,3\n" * 1_000_000
    written(tmp_path / "r.gz", gzip.compress(megabytes) * 1_000)
    with zipfile.ZipFile(tmp_path / "r.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("r.csv", megabytes * 10)
    ones = pl.LazyFrame().select(user=pl.repeat(1, 20_000_000, dtype=pl.Int8))
    ones.with_columns(item="user", rating="user").sink_parquet(
        tmp_path / "r.parquet", row_group_size=10**7
    )
    usage = process(sys.executable, "-c", READ_EACH, *tmp_path.iterdir())
    refusals = usage.stdout.splitlines()
    assert ["unpacks to over 200 times" in refusal for refusal in refusals] == [True] * 3
    assert usage.gigabytes < 1


FRAGMENTS = [*',,,;\t \n\n\n"::-.', "1", "23", "4.5", "user", "item", "rating", "date", "é", "x"]


@given(st.lists(st.sampled_from([*FRAGMENTS, "2005-01-31", "1:\n", "not-seen"]), max_size=30))
def test_any_text_is_read_or_refused(tmp_path_factory, fragments):
    path = written(tmp_path_factory.getbasetemp() / "any.csv", "".join(fragments))
    for read in (ptree.read, ptree.read_pairs, read_table, read_titles):
        try:
            assert len(read(path)) <= len(fragments) + 1
        except ptree.InputError as error:
            assert "any.csv" in str(error)
