"""Every command that writes leaves the earlier file whole if it cannot finish."""

import os
import resource
import signal
from contextlib import contextmanager

import pytest

from tests.samples import sample_store

WRITERS = {
    "store": "build data -o out",
    "append": "build data -o out --append",
    "export": "export data -o out",
    "split": "split data -o .",
    "model": "train data -m baseline -o out",
    "predictions": "predict data -i pairs.csv -m baseline -o out",
    "neighbours": "similar data --all items -o out",
    "lists": "recommend data --all -m baseline -o out",
    "config": "config -o out",
    "plot": "explain data --user 1 --item 10 --plot out.png",
}


class Killed(BaseException):
    pass


@contextmanager
def full_disk():
    limits, handler = (
        resource.getrlimit(resource.RLIMIT_FSIZE),
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (50, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.fixture(params=WRITERS)
def command(request, ptree_cli, tmp_path, monkeypatch):
    """A command line that has run once, and whose outputs have been marked since."""
    monkeypatch.chdir(tmp_path)
    sample_store().save("data")
    sample_store(seed=1).save("out")
    (tmp_path / "pairs.csv").write_text("user,item\n1,10\n4,12\n7,14\n")
    line = WRITERS[request.param].split()
    assert ptree_cli(*line).code == 0
    for name in ("out", "out.png", "train.csv"):
        sample_store(seed=1).save(name)
    return line


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.stat().st_size}


def test_a_full_disk_is_a_clear_error(command, ptree_cli, tmp_path):
    before = contents(tmp_path)
    with full_disk():
        outcome = ptree_cli(*command)
    assert outcome.code == 2
    assert "cannot write" in outcome.err
    assert contents(tmp_path) == before


def test_nothing_is_replaced_before_the_last_byte_is_on_disk(
    command, ptree_cli, tmp_path, monkeypatch
):
    before, at_the_kill = contents(tmp_path), {}

    def kill(_):
        at_the_kill.update(contents(tmp_path))
        raise Killed

    monkeypatch.setattr(os, "fsync", kill)
    with pytest.raises(Killed):
        ptree_cli(*command)
    assert {name: at_the_kill[name] for name in before} == before
