import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ptree
from ptree.datasets.stores import append, build
from tests.files import rows_of, written

IDS = st.sampled_from(["1", "2", "10", "007", "x"])
RATINGS = st.sampled_from(["1", "2", "2.5", "-7", "not-seen", "not-interested"])
LINES = st.lists(st.tuples(IDS, IDS, RATINGS, st.sampled_from(["", "2004-01-01", "2005-01-01"])))
# The real command, stopped dead with the whole new store written but not yet in place.
KILLED = """
import os, signal, sys
from ptree.datasets.stores import append
os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL)
append(*sys.argv[1:])
"""


@pytest.fixture
def store_file(tmp_path):
    build(tmp_path / "s", [(1, 1, 1), (1, 2, 0), (1, 3, 5)])
    return tmp_path / "s"


@given(LINES, LINES)
def test_an_append_gives_the_bytes_of_a_fresh_build(tmp_path_factory, old_lines, new_lines):
    folder = tmp_path_factory.getbasetemp() / "appended"
    old, new = (
        written(folder / name, "user,item,rating,date\n3,3,1,\n" + "\n".join(map(",".join, lines)))
        for name, lines in (("old.csv", old_lines), ("new.csv", new_lines))
    )
    build(folder / "fresh", old, new)
    build(folder / "grown", old)
    append(folder / "grown", new)
    assert (folder / "grown").read_bytes() == (folder / "fresh").read_bytes()


def test_options_bear_only_on_what_is_added(store_file):
    store = append(store_file, [(2, 1, 0), (2, 2, 3.9)], unrated=0, round=2)
    assert [row[2] for row in rows_of(store)] == [1, 0, 5, 4]
    with pytest.raises(ptree.InputError, match="outside --scale"):
        append(store_file, [(3, 1, 2)], scale="1..5")
    with pytest.raises(ptree.InputError, match="--clicks"):
        append(store_file, [(3, 1, 2)], clicks=True)


def test_titles_and_a_declared_scale_grow(tmp_path):
    build(tmp_path / "s", [(1, 1, 3)], scale="1..5", titles={"item": [1], "title": ["Up"]})
    append(tmp_path / "s", [(1, 2, 7)], titles={"item": [2], "title": ["Heat"]})
    store = ptree.read(tmp_path / "s")
    assert (store.titles["title"].to_list(), store.rating_range) == (["Up", "Heat"], (1, 7))


def test_appends_at_once_lose_nothing(store_file):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda user: append(store_file, [(user, 1, 3)]), range(10, 22)))
    assert len(ptree.read(store_file)) == 3 + 12


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_append_leaves_the_store_whole_and_free(store_file, tmp_path):
    before, more = store_file.read_bytes(), written(tmp_path / "more.csv", "9,9,4\n")
    append(written(tmp_path / "warm", before), more)  # or the kill would come on caching a kernel
    killed = subprocess.run([sys.executable, "-c", KILLED, store_file, more])
    assert killed.returncode == -signal.SIGKILL
    assert list(tmp_path.glob(".s.*.part"))
    assert store_file.read_bytes() == before
    assert len(append(store_file, more)) == 4


def test_a_refused_append_changes_nothing(store_file, tmp_path):
    before = store_file.read_bytes()
    for rows in ([(1, 1, "good")], [(1, 4, 3.14159265), (1, 5, 2.71828183)]):
        with pytest.raises(ptree.InputError):
            append(store_file, rows)
    assert store_file.read_bytes() == before
    with pytest.raises(ptree.InputError, match="build it first"):
        append(tmp_path / "other", [(1, 1, 1)])
