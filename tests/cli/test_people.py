import io

import polars as pl
import pytest

import ptree
from ptree.predict import Picks
from ptree.predict.ranking import best
from ptree.predict.ranking.lists import recommend_all
from tests.samples import sample_columns


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ("user", "item", "rating", "timestamp")
    table = pl.DataFrame(dict(zip(names, sample_columns(users=200), strict=True)))
    table.write_csv("ratings.csv")
    table.select("user", "item").write_csv("pairs.csv")
    items = range(10, 90, 2)
    titles = [f"=[red]Film {item} ({1950 + item})" for item in items]
    genres = ["War" if item % 4 else "Drama" for item in items]
    pl.DataFrame({"movieId": items, "title": titles, "genres": genres}).write_csv("titles.csv")


def items_of(outcome):
    return [row["item"] for row in outcome.json["recommendations"]]


def test_a_users_list_shows_titles_as_text_and_obeys_filters(ptree_cli):
    line = ("recommend", "ratings.csv", "--titles", "titles.csv", "--user", 4)
    model = Picks().fit(ptree.read("ratings.csv", titles="titles.csv"))
    expected = model.recommend(4, genre="War", year=(1990, None))
    assert items_of(ptree_cli(*line, "--genre", "war", "--year", "1990..", "--json")) == list(
        expected["item"]
    )
    assert model.recommend(4)["because"][0] in ptree_cli(*line).out
    ptree_cli(*line, "-o", "list.csv")
    assert pl.read_csv("list.csv")["title"].str.starts_with("'=[red]").all()


def test_all_lists_stream_to_any_place(ptree_cli, monkeypatch, tmp_path):
    monkeypatch.setattr(best, "_SCORES_A_BLOCK", 2000)
    ptree_cli("train", "ratings.csv", "-m", "picks", "-o", "model")
    line = ("recommend", "model", "--all", "--top", 3)
    expected = recommend_all(Picks().fit("ratings.csv"), 3)
    assert ptree_cli(*line, "-o", "all.csv", "--json").json["rows"] == 600
    ptree_cli(*line, "-o", "all.parquet")
    assert ptree_cli(*line).out == (tmp_path / "all.csv").read_text() == expected.write_csv()
    assert pl.read_parquet("all.parquet").equals(expected)


def test_a_newcomer_among_clicks(ptree_cli, tmp_path):
    (tmp_path / "me.txt").write_text("10\n12\n")
    (tmp_path / "stock.txt").write_text("item\n10\n14\n16\n")
    line = ("recommend", "pairs.csv", "--clicks", "--ratings", "me.txt", "--among", "stock.txt")
    assert sorted(items_of(ptree_cli(*line, "--json"))) == ["14", "16"]


def test_the_dialogue_asks_again_after_a_bad_answer_and_ends_in_a_list(ptree_cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("5\n\nseven\nx\n2\nq\n"))
    outcome = ptree_cli("onboard", "ratings.csv", "--fixed", "--top", 99, "--json")
    listed = ptree_cli("onboard", "ratings.csv", "--list", "--json").json["questions"]
    asked = [row["item"] for row in listed[:4]]
    assert outcome.json["answers"] == dict(
        zip(asked, [5, "NOT_SEEN", "NOT_INTERESTED", 2], strict=True)
    )
    assert "'seven' is not a rating" in outcome.err
    assert set(asked) & set(items_of(outcome)) == {asked[1]}


def test_the_simulation_plots(ptree_cli, tmp_path):
    line = ("onboard", "ratings.csv", "--simulate", "-m", "baseline", "--questions", 4)
    assert len(ptree_cli(*line, "--plot", "curves.svg", "--json").json["curves"]) == 5
    assert "adaptive list" in (tmp_path / "curves.svg").read_text()


def test_who_rated_reports_and_scores(ptree_cli, tmp_path):
    line = ("who-rated", "ratings.csv", "--cutoff", "2002-08-01", "--sample", 2000)
    report = ptree_cli(*line, "--plot", "calibration.svg").out
    assert all(word in report for word in ("2002-08-01", "always no", "best constant", "0.9"))
    assert "share rated" in (tmp_path / "calibration.svg").read_text()
    scored = pl.read_csv(io.StringIO(ptree_cli(*line, "-i", "pairs.csv").out))
    assert scored.select("user", "item").equals(pl.read_csv("pairs.csv"))
    assert ((scored["probability"] == 0) == scored["already_rated"]).all()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("recommend ratings.csv", "one of --user"),
        ("recommend ratings.csv --user 1 --all", "one of --user"),
        ("recommend ratings.csv --user 1 --year soon", "--year takes"),
        ("recommend ratings.csv --user 1 --genre War", "--titles"),
        ("recommend ratings.csv --ratings ratings.csv", "several users"),
        ("recommend pairs.csv --clicks --user 1 -m svd", "needs ratings"),
        ("onboard pairs.csv --clicks", "needs ratings"),
        ("onboard ratings.csv --plot curves.png", "--simulate"),
        ("who-rated pairs.csv --clicks", "needs ratings"),
        ("who-rated ratings.csv --cutoff someday", "someday"),
    ],
)
def test_bad_input_exits_with_its_cause(ptree_cli, line, message):
    outcome = ptree_cli(*line.split())
    assert outcome.code == 2
    assert message in outcome.err
