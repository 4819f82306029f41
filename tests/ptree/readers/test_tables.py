"""Tables, titles and whole texts."""

import gzip
from datetime import date, datetime

import polars as pl
import pytest

import ptree
from ptree.files.tables import write_table
from ptree.readers.tables import read_table
from ptree.readers.text import read_text
from ptree.readers.titles import read_titles
from tests.files import notes, written


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "", "-20"], [1, None, -20]),
        (["1", "NA", "1,200"], [1, None, 1200]),
        (["1.5", "2", "1e3"], [1.5, 2.0, 1000.0]),
        (["1,5", "1.200,25", "−3"], [1.5, 1200.25, -3.0]),
        (["7", "007"], ["7", "007"]),
        (["1", "12E3"], ["1", "12E3"]),
        (["1", "12345678901234567890"], ["1", "12345678901234567890"]),
        (["NA", "EU"], ["NA", "EU"]),
        (["TRUE", "false"], [True, False]),
        (["31/01/2004", "01/02/1950"], [date(2004, 1, 31), date(1950, 2, 1)]),
        (["2004-01-31 10:00:00"], [datetime(2004, 1, 31, 10)]),
    ],
)
def test_column_types(tmp_path, cells, values):
    content = "Größe und Länge,x\n" + "".join(f'schöne Äpfel,"{cell}"\n' for cell in cells)
    column = read_table(written(tmp_path / "t.csv", content.encode("utf-8-sig")))["x"]
    assert [(type(cell), cell) for cell in column] == [(type(value), value) for value in values]


def test_decimal_commas_make_points_thousands(tmp_path):
    assert read_table(written(tmp_path / "t", "a;b\n1,5;12.000\n")).row(0) == (1.5, 12_000)
    assert read_table(written(tmp_path / "t", "a;b\n1.5;12.000\n")).row(0) == (1.5, 12)


def test_a_column_that_is_nearly_numbers_is_noted(tmp_path):
    with notes() as heard:
        table = read_table(written(tmp_path / "t.csv", "x\n1\n2\nabout 3\n"))
    assert table["x"].dtype == pl.String
    assert "column 'x' is read as text, because of 'about 3'" in heard[0]


@pytest.mark.parametrize(
    ("content", "columns", "height"),
    [
        ("name,colour\napple,red\n", ["name", "colour"], 1),
        ("Toy Story,5\nHeat,4\n", ["column_1", "column_2"], 2),
        ("shop,2019,2020\n1,2,3\n", ["shop", "2019", "2020"], 1),
        ("Stock\n\na,b,\n1,2,\n", ["a", "b"], 1),
        ("title\nToy Story\nHeat\n", ["title"], 2),
        ("7:\n3.5\n4.25\n", ["item", "prediction"], 2),
    ],
)
def test_headers(tmp_path, content, columns, height):
    table = read_table(written(tmp_path / "t.csv", content))
    assert (table.columns, len(table)) == (columns, height)


@pytest.mark.parametrize(
    ("content", "message"),
    [("a,a\n1,2\n", "two columns named 'a'"), ("d\n01/02/2004\n", "--date-order")],
)
def test_refusal(tmp_path, content, message):
    with pytest.raises(ptree.InputError, match=message):
        read_table(written(tmp_path / "t.csv", content))


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_what_we_write_reads_back(tmp_path, name):
    table = pl.DataFrame({"=id": ["=1+1", "'=2", "@a, b", '[red]"x"'], "n": [-1.5, 2, None, 4]})
    write_table(table, tmp_path / name)
    assert read_table(tmp_path / name).equals(table)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text(tmp_path, encoding):
    content = "# Réglages de l’été\r\nvoters = 30\r\n".encode(encoding)
    for data in (content, gzip.compress(content)):
        assert read_text(written(tmp_path / "c", data)) == "# Réglages de l’été\nvoters = 30\n"


FLAGS = "|".join("0100000000000010000")
TITLES = {
    "movies.dat": "07::Léon, The (1994)::Action|Romance\n",
    "movies.csv": 'movieId,title,genres\n07,"Léon, The (1994)",Action|Romance\n',
    "u.item": f"07|Léon, The (1994)|01-Jan-1994||http://example.org/a?b|{FLAGS}\n",
    "sheet.csv": "Genre;Name;Year;ID\nAction, Romance;Léon, The (1994);1994;07\n",
}


@pytest.mark.parametrize("name", TITLES)
def test_titles(tmp_path, name):
    path = written(tmp_path / name, TITLES[name].encode("latin-1"))
    store = ptree.read([1, 1], ["07", "7"], [3, 4], titles=path)
    assert store.titles.rows() == [
        ("07", "Léon, The (1994)", 1994, ["Action", "Romance"]),
        ("7", None, None, None),
    ]


def test_netflix_titles(tmp_path):
    content = '1,2003,Up, Up and Away\n2,NULL,"Weird" Al\n3,1997,"Sealed, Signed"\n4,1999,20,000\n'
    titles = read_titles(written(tmp_path / "t", content))
    assert titles["title"].to_list() == [
        "Up, Up and Away",
        '"Weird" Al',
        "Sealed, Signed",
        "20,000",
    ]
    assert titles["year"].to_list() == [2003, None, 1997, 1999]
    with pytest.raises(ptree.InputError, match="line 5: not id,year,title"):
        read_titles(written(tmp_path / "t", content + "5,Heat\n"))


def test_titles_from_a_frame_and_for_other_items():
    frame = pl.DataFrame({"item": [5], "title": ["Heat"], "genres": [["Crime"]]})
    with notes() as heard:
        store = ptree.read([1], [6], [3], titles=frame)
    assert store.catalog.rows() == [("5", "Heat", None, ["Crime"])]
    assert "none of the titles" in heard[-1]
