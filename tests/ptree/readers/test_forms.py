"""Every ordinary form of one table gives the same ratings."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile

import polars as pl
import pytest

import ptree
from ptree.store.rows import Axis
from tests.files import notes, rows_of, written

CLEAN = "user,item,rating,date\n1,10,4.5,2004-01-15\n1,7,3,2004-02-03\n22,10,1,2005-11-21\n"
ROWS = [("1", "7", 3, "2004-02-03"), ("1", "10", 4.5, "2004-01-15"), ("22", "10", 1, "2005-11-21")]
BODY = CLEAN.partition("\n")[2]


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


FORMS = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": BODY.replace(",", "\t"),
    "double colons": BODY.replace(",", "::"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": BODY.replace(",", " "),
    "aligned": each_line(lambda line: "".join(f"{cell:>12}" for cell in line.split(","))),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas, no header": BODY.replace(",", ";").replace(".", ","),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": "Ratings, as of May\n\n" + CLEAN,
    "padded details": "Export,,,\nMade,2024-01-05,,\n,,,\n" + CLEAN,
    "title, no header": "Ratings\n" + BODY,
    "comment": "# from the shop\n" + BODY,
    "header in a comment": "# user ratings by item\n# item user rating date\n"
    "10 1 4.5 2004-01-15\n7 1 3 2004-02-03\n10 22 1 2005-11-21\n",
    "group names": "Who,What,Opinion,Opinion\n" + CLEAN,
    "units": CLEAN.replace("date\n", "date\n,,(stars),-\n"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "other names": "Customer ID,MOVIE_ID,Stars,Rated on\n" + BODY,
    "unknown names": "a,b,c,d\n" + BODY,
    "one unknown name": "user,item,liking,date\n" + BODY,
    "reversed": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "date before rating": "1,10,2004-01-15,4.5\n1,7,2004-02-03,3\n22,10,2005-11-21,1\n",
    "extra columns": each_line(lambda line: f'x,{line},"a, ""b""\nc"'),
    "stray quotes": each_line(lambda line: f'{line},a 12" single'),
    "index column": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "quoted": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "spaced": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("5\n", "5,,\n"),
    "IDs as floats": CLEAN.replace("\n1,", "\n1.0,").replace("\n22,", "\n22.0,"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped({"data/x.csv": CLEAN, "README.txt": "Hello", "__MACOSX/._x.csv": "\0"}),
    "Netflix": "10:\n1,4.5,2004-01-15\n22,1,2005-11-21\n99:\n7:\n1,3,2004-02-03\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_form(read_text_as, form):
    assert rows_of(read_text_as(FORMS[form])) == ROWS


@pytest.mark.parametrize("form", ["clean", "gzip", "zip", "UTF-16"])
def test_standard_input(monkeypatch, form):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert rows_of(ptree.read("-")) == ROWS


def test_parquet_with_brackets_in_its_path(tmp_path):
    path = written(tmp_path / "a [1]" / "r", b"")
    pl.read_csv(CLEAN.encode(), try_parse_dates=True).write_parquet(path)
    assert rows_of(ptree.read(path)) == ROWS


def test_one_line_says_what_was_read(read_text_as):
    with notes() as heard:
        read_text_as("userId,movieId,rating\n1,2,0.5\n1,3,\n4,2,5\n4,3,not-seen\n")
    (line,) = heard
    assert line.endswith(
        "r.csv (user = userId, item = movieId, rating): 2 ratings, 2 users, 2 items, "
        "scale 0.5 to 5, 1 mark, 1 unrated pair skipped"
    )


def test_netflix_folder(tmp_path):
    written(tmp_path / "training_set/mv_0000007.txt", "7:\n1,3,2004-02-03")
    written(tmp_path / "training_set/mv_0000010.txt", "10:\n1,4.5,2004-01-15\n22,1,2005-11-21\n")
    written(tmp_path / "probe.txt", "7:\n1\n")
    written(tmp_path / "qualifying.txt", "7:\n22,2005-12-01\n")
    written(tmp_path / "movie_titles.txt", "7,NULL,Up, Up\n10,2001,Amélie\n".encode("latin-1"))
    store = ptree.read(tmp_path)
    assert rows_of(store) == ROWS
    assert store.titles.rows() == [("7", "Up, Up", None, []), ("10", "Amélie", 2001, [])]


def test_movielens_archive_gives_its_ratings_once(read_text_as):
    members = {"ml/u.data": BODY, "ml/u1.base": "5,5,5\n", "ml/u.item": "7|Heat (1995)\n"}
    store = read_text_as(zipped(members), "ml.zip")
    assert rows_of(store) == ROWS
    assert store.titles["title"].to_list() == ["Heat (1995)", None]


def test_folder_of_parts_and_files_left_out(tmp_path):
    written(tmp_path / "a.csv", "user,item,rating,date\n1,7,3,2004-02-03\n")
    written(tmp_path / "b.tsv", "1\t10\t4.5\t2004-01-15\n22\t10\t1\t2005-11-21\n")
    assert rows_of(ptree.read(tmp_path)) == rows_of(ptree.read(sorted(tmp_path.iterdir()))) == ROWS
    written(tmp_path / "ratings.csv", "1,2,3\n")
    with notes() as heard:
        assert rows_of(ptree.read(tmp_path)) == [("1", "2", 3)]
    assert "left out a.csv, b.tsv" in heard[0]


@pytest.mark.parametrize(
    "content",
    [
        "A3LDPF5FMB782Z,B000GL8UMI,5.0,1393545600\n",
        "B000GL8UMI,A3LDPF5FMB782Z,5.0,1393545600\n",
        "user_id,parent_asin,rating,timestamp\nA3LDPF5FMB782Z,B000GL8UMI,5.0,1393545600123\n",
    ],
)
def test_amazon(read_text_as, content):
    assert rows_of(read_text_as(content)) == [("A3LDPF5FMB782Z", "B000GL8UMI", 5, "2014-02-28")]


def test_book_crossing(read_text_as):
    lines = ['"User-ID";"ISBN";"Book-Rating"', '"1";"034545104X";"0"', '"1";"0155061224";"5"']
    lines += ['"2";"nº 3 café";"0"', '"2";"0552\\"1";"8"', '"3";"0155061224";"0"']
    content = "\r\n".join(lines).encode("latin-1")
    with pytest.raises(ptree.InputError, match=r"3 of the 5.*--unrated 0.*--unrated none"):
        read_text_as(content)
    assert rows_of(read_text_as(content, unrated=0)) == [("1", "0155061224", 5), ("2", '0552"1', 8)]
    assert ("2", "nº 3 café", 0) in rows_of(read_text_as(content, unrated="none"))


def test_jester(read_text_as):
    store = read_text_as("1\t\t5\t\t0.219\n1\t\t7\t\t-9.281\n2\t\t5\t\t10.000\n")
    assert rows_of(store) == [("1", "5", 0.219), ("1", "7", -9.281), ("2", "5", 10)]


def test_caltech(tmp_path):
    data = written(tmp_path / "all.dta", "1 5 1 4\n1 6 2243 0\n2 5 52 3\n2 6 60 0\n2 7 61 0\n")
    index = written(tmp_path / "all.idx", "1\n5\n4\n5\n5\n")
    rated = [("1", "5", 4, "1999-11-11"), ("2", "5", 3, "2000-01-01")]
    assert rows_of(ptree.read(data)) == rows_of(ptree.read(tmp_path)) == rated
    assert rows_of(ptree.read(f"{index}:1,2,3")) == rated[:1]
    assert rows_of(ptree.read_pairs(index)) == rated[1:]
    assert rows_of(ptree.read_pairs(f"{index}:5"))[0] == ("1", "6", None, "2005-12-31")
    with pytest.raises(ptree.InputError, match="has 2 lines"):
        ptree.read_pairs(written(index, "4\n4\n"))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("name,A,B,C\nann,4.5,,0\nbob,,3,\n", {}),
        ("user/item;A;B;C\nann;4,5;;0\nbob;;3;\n", {}),
        (",A,B,C,Average\nann,4.5,,0,2.25\nbob,,3,,3\nTotal,4.5,3,0,\n", {}),
        ("C,B,A,Name\n0,,4.5,ann\n,3,,bob\n", {}),
        ("user,A,B,C,Remarks\nann,4.5,,0,keen\nbob,,3,,\n", {}),
        ("movie,ann,bob\nA,4.5,\nB,,3\nC,0,\n", {}),
        ("user,A,B,C\nann,4.5,99,0\nbob,99,3,99\n", {"columns": "grid", "unrated": 99}),
        ("user,A,B,C\nann,4.5,NA,0\nbob,NA,3,NA\n", {"columns": "grid", "unrated": "NA"}),
    ],
)
def test_grid(read_text_as, content, options):
    rows = [("ann", "A", 4.5), ("ann", "C", 0), ("bob", "B", 3)]
    assert rows_of(read_text_as(content, **options)) == rows


def test_grids_of_numbered_items(read_text_as):
    assert rows_of(read_text_as("user,10,20\n1,4,5\n")) == [("1", "10", 4), ("1", "20", 5)]
    assert rows_of(read_text_as("4,\n,5\n", columns="grid")) == [("0", "0", 4), ("1", "1", 5)]


@pytest.mark.parametrize(
    "columns",
    ["item,_,user,rating", "c,a,d", "3,1,4", "user=c,item=1,rating=d", ["c", "a", "d"]],
)
def test_columns_option(read_text_as, columns):
    assert rows_of(read_text_as("a,b,c,d\n7,1,2,3\n", columns=columns)) == [("2", "7", 3)]


def test_columns_option_follows_the_header(read_text_as):
    content = "item,user,rating,mine,date\n7,2,1,3,2004-01-15\n"
    assert rows_of(read_text_as(content, columns="user,item,rating")) == [("2", "7", 1)]
    assert rows_of(read_text_as(content, columns={"rating": "mine"})) == [
        ("2", "7", 3, "2004-01-15")
    ]


def test_marks_are_not_ratings(read_text_as):
    store = read_text_as("1,5,Haven’t seen it\n1,6,not-interested\n1,7,4\n2,5,Not interested\n")
    assert rows_of(store) == [("1", "7", 4)]
    items = [[list(store.marked(user, mark)) for mark in (0, 1)] for user in (0, 1)]
    assert items == [[[0], [1]], [[], [0]]]
    assert store.marks.sizes(Axis.USER).tolist() == [2, 1]


@pytest.mark.parametrize(
    "content",
    ["1,5\n1,5\n2,6\n", "user,item,plays\n1,5,30\n2,6,1\n3,6,0\n", "user,item\n1,5\n2,6\n"],
)
def test_clicks(read_text_as, content):
    store = read_text_as(content, clicks=True)
    assert store.clicks
    assert rows_of(store) == [("1", "5", 1), ("2", "6", 1)]


def test_clicks_with_dates(read_text_as):
    assert rows_of(read_text_as("1,5,1393545600\n", clicks=True)) == [("1", "5", 1, "2014-02-28")]
