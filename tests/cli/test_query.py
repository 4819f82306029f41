import polars as pl
import pytest
from pyroaring import BitMap

from ptree.files.container import Container
from ptree.query.syntax import MOST_CHARACTERS
from tests.samples import sample_columns, sample_store

CSV = """a,b,price,town,day,long name,sold,µ
1,1,1.50,Oslo,2020-01-01,5,true,0.3333333333333333
4,2,2.25,Rome,2020-02-01,6,false,1
5,1,,=1+1,2020-03-01,7,true,2
7,,0.10,Oslo,,8,,3
,2,3.00,,2020-05-01,9,true,4
"""


@pytest.fixture
def table(tmp_path):
    (tmp_path / "t.csv").write_text(CSV)
    return tmp_path / "t.csv"


@pytest.fixture
def store(tmp_path):
    sample_store().save(tmp_path / "store")
    return tmp_path / "store"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("(a > 3) & ~(b == 1)", "2"),
        ("(a > 3) & (b != 1)", "1"),
        (" a > 3 and\nnot b == 1", "2"),
        ("(a > 3) ^ (b == 1)", "3"),
        ("(a > 3) - (b == 1)", "2"),
        ("1 < a <= 5", "2"),
        ("a.between(b, 4)", "2"),
        ("a in [1, 7, -2]", "2"),
        ("a not in (1,)", "3"),
        ("town.isin(['Oslo', 'Bern'])", "2"),
        ("~a.support", "1"),
        ("a * price - b > 0.1 + 0.4", "1"),
        ("-a < -4", "2"),
        ("day - '2020-01-01' > days(31)", "2"),
        ("col('long name') >= 8", "2"),
        ("sold & (a > 1)", "1"),
        ("a > mean(a)", "2"),
        ("price", "4"),
        ("", "5"),
        ("sum(price)", "6.85"),
        ("price.sum(town == 'Oslo')", "1.6"),
        ("quantile(a, 0.5)", "4.5"),
        ("max(day)", "2020-05-01"),
        ("dot(a, b)", "14"),
        ("count()", "5"),
        ("mean(a, a > 9)", "null"),
        ("top(a, 1)", "row,a\n3,7"),
        ("group_counts(b, sold)", "b,sold,count\n1,true,2\n2,false,1\n2,true,1\n,,1"),
    ],
)
def test_answers(ptree_cli, table, expression, expected):
    assert ptree_cli("query", table, "--", expression)[:2] == (0, expected + "\n")


@pytest.mark.parametrize(
    ("expression", "message", "pointed"),
    [
        ("(a > 3) & (prise < 2)", "nearest is 'price'", "prise"),
        ("(town == 'é') & (a // 2 > 1)", "unknown operator '//'", "//"),
        ("(a) / (2) > 1", "unknown operator '/'", "/"),
        ("a is None", "unknown operator 'is'", "is"),
        ("a = 1", "equality is ==", "="),
        ("a > 3 & b == 1", "binds before", "&"),
        ("a & b", "expected a P-tree", "a"),
        ("day > 2020-01-01", "in quotes", "0"),
        ("town > a", "cannot compare", "town > a"),
        ("maen(a)", "nearest is 'mean'", "maen"),
        ("top(a)", "top(x, k[, mask])", "top(a)"),
        ("µ > 1", "--decimals", "µ"),
        ("rating > 1", "give --ratings", "rating"),
        ("a.__class__", "unknown attribute", "a.__class__"),
        ("open('x')", "unknown function", "open"),
        ("[x for x in a]", "not part of", "[x for x in a]"),
        ("a > 'x' * 9", "cannot calculate", "'x' * 9"),
        ("a * 9223372036854775807 > 0", "overflow", "a * 9223372036854775807"),
        ("'a' > 3", "without quotes", "'a' > 3"),
        ("1 + 1", "no column", "1 + 1"),
    ],
)
def test_faults_are_pointed_at(ptree_cli, table, expression, message, pointed):
    code, out, err = ptree_cli("query", table, expression)
    *_, cause, line, carets = err.splitlines()
    assert (code, out) == (2, "")
    assert message in cause
    assert line[carets.index("^") : len(carets)] == pointed


@pytest.mark.parametrize(
    "expression",
    ["~" * 300 + "sold", "(" * 300 + "a" + ")" * 300, "~" * 90_000 + "a", "a+" * 40_000 + "a"],
)
def test_depth_is_limited(ptree_cli, table, expression):
    code, _, err = ptree_cli("query", table, expression)
    assert (code, "nested more than 200" in err) == (2, True)


def test_the_deepest_and_the_longest(ptree_cli, table):
    assert ptree_cli("query", table, "|".join(f"(a=={n})" for n in range(195))).out == "4\n"
    assert ptree_cli("query", table, "count(a," * 190 + "sold" + ")" * 190).code == 2
    assert ptree_cli("query", table, f"a in {list(range(2, 10_000))}").out == "3\n"
    assert "limit is 100,000" in ptree_cli("query", table, "a" * (MOST_CHARACTERS + 1)).err


def test_rows_and_aggregates(ptree_cli, table):
    rows = ptree_cli("query", table, "a > 1", "--select", "town", "--select", "a", "--limit", 2)
    assert rows.out == "town,a\nRome,4\n'=1+1,5\n"
    assert "0.3333333333333333" in ptree_cli("query", table, "a == 1", "--rows").out
    both = ["query", table, "a > 1", "-a", "sum(a)", "-a", "min(price, b == 2)"]
    assert ptree_cli(*both).out == 'sum(a),"min(price, b == 2)"\n16,2.25\n'
    assert ptree_cli(*both, "--json").json["sum(a)"] == 16
    assert ptree_cli("query", table, "a > 1", "--json").json["count"] == 3
    assert ptree_cli("query", table, "a > 1", "-a", "a").code == 2


def test_outputs(ptree_cli, table, tmp_path):
    for name in ("o.parquet", "o.ptree", "o.csv"):
        ptree_cli("query", table, "a > 1", "-o", tmp_path / name)
        assert ptree_cli("query", tmp_path / name, "town == '=1+1'", "-a", "max(a)").out == "5\n"
    assert "needs ratings" in ptree_cli("query", tmp_path / "o.ptree", "item(1)").err
    ptree_cli("query", table, "a > 1", "-o", tmp_path / "o.roaring")
    assert list(BitMap.deserialize((tmp_path / "o.roaring").read_bytes())) == [1, 2, 3]
    shown = ptree_cli("query", table, "a > 1", "--view", "--plot", tmp_path / "o.svg")
    assert "├─ [0, 4)  3  mixed" in shown.out
    assert "pure 1" in (tmp_path / "o.svg").read_text()


def test_types_that_csv_lacks(ptree_cli, table, tmp_path):
    assert ptree_cli("query", table, "day - '2019-12-30'", "--limit", 1).out == "row,value\n0,P2D\n"
    path, tags = tmp_path / "t.parquet", pl.Series(["=1+1"], dtype=pl.Categorical)
    pl.DataFrame({"tag": tags, "parts": [[1]]}).write_parquet(path)
    assert ptree_cli("query", path, "--select", "tag").out == "tag\n'=1+1\n"
    assert "CSV cannot hold 'parts'" in ptree_cli("query", path, "--rows").err


def test_ratings(ptree_cli, store, tmp_path):
    users, items, ratings, _ = columns = sample_columns()
    fans = sorted(set(users[(items == 50) & (ratings >= 4)]) - set(users[items == 12]))
    text = tmp_path / "ratings.csv"
    pl.DataFrame(columns, ["user", "item", "rating", "timestamp"], orient="col").write_csv(text)
    for data in (store, text):
        found = ptree_cli("query", data, '(item("50") >= 4) & ~item(12).support', "--rows")
        assert found.out.split() == ["user", *map(str, fans)]
        count = ptree_cli("query", data, "(rating >= 4) & (user < 20)").out
        assert int(count) == ((ratings >= 4) & (users < 20)).sum()
    assert ptree_cli("query", store, "--limit", 1).out.startswith("user,item,rating,date\n1,")
    assert "users with one over" in ptree_cli("query", store, "(item(50) > 1) & (rating > 1)").err
    assert "no item '3'" in ptree_cli("query", store, "item(3) > 1").err


def test_only_what_is_needed_is_read(ptree_cli, store, monkeypatch):
    read, original = set(), Container._read_blocks

    def noting(self, name, *where):
        read.add(name)
        return original(self, name, *where)

    monkeypatch.setattr(Container, "_read_blocks", noting)
    assert ptree_cli("query", store, "item(50) > 3").code == 0
    assert "ratings/item/bitmaps" in read
    assert not read & {"ratings/user/bitmaps", "ratings/dates"}
