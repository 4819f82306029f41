"""Files of every released format version open, whole. Never write these fixtures again."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import ptree
from ptree.files.container import FORMAT_VERSION
from ptree.predict import load
from ptree.predict.models.registry import MODELS
from ptree.store.pairs import Cells
from ptree.store.store import Mark

FORMATS = Path(__file__).parent / "formats"

every_version = pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))


@every_version
def test_a_store_has_its_ratings_dates_marks_and_titles(version):
    folder = FORMATS / str(version)
    store = ptree.read(folder / "store.ptree")
    fresh = ptree.read(folder / "ratings.csv", titles=folder / "movies.csv")
    old, new = store.pairs(), fresh.pairs()
    assert (old.users.to_list(), old.items.to_list()) == (new.users.to_list(), new.items.to_list())
    assert (old.ratings.tolist(), old.dates.tolist()) == (new.ratings.tolist(), new.dates.tolist())
    assert (store.item("10") >= 3).count() == (fresh.item("10") >= 3).count() > 0
    assert len(store.marked(0, Mark.NOT_INTERESTED)) == 1
    assert store.titles.equals(fresh.titles)


@every_version
@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_the_scores_that_it_gave(version, name):
    folder = FORMATS / str(version)
    scores = pl.read_csv(folder / "scores.csv")[name]
    model = load(folder / f"{name}.model")
    items = np.arange(len(scores))
    cells = Cells.of(model.store.users.numbers("1").repeat(len(items)), items)
    assert model.score(cells) == pytest.approx(scores, abs=1e-4)


@every_version
def test_a_table_has_its_columns(version):
    folder = FORMATS / str(version)
    table = ptree.Table.open(folder / "table.ptree").to_frame()
    assert table.rows() == ptree.read_table(folder / "movies.csv").rows()
