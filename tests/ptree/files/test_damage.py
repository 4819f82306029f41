"""Damaged files give an error or the right answer, and a failed write loses nothing."""

import os
import signal
import struct
import time

import numpy as np
import pytest

from ptree import InputError, Store
from ptree.files.atomic import replacing
from ptree.files.container import Container, write_container
from ptree.predict import ItemVote, load
from tests.samples import sample_store


def damaged(data, random):
    place, kind = random.integers(len(data)), random.integers(4)
    if kind == 0:
        return data[:place]
    if kind == 1:
        return data[:place] + random.bytes(random.integers(1, 9)) + data[place:]
    patch = bytes([data[place] ^ 1 << random.integers(8)]) if kind == 2 else random.bytes(64)
    return data[:place] + patch + data[place + len(patch) :]


@pytest.mark.parametrize("kind", ["store", "model"])
def test_500_damaged_files_give_no_wrong_answer(kind, tmp_path):
    store, path, random = (
        sample_store(users=20, items=12),
        tmp_path / kind,
        np.random.default_rng(0),
    )
    model, pairs = ItemVote().fit(store), store.pairs()
    (store if kind == "store" else model).save(path)
    data, right = path.read_bytes(), model.answer(pairs).predictions
    for _ in range(500):
        path.write_bytes(damaged(data, random))
        with pytest.raises(InputError, match=r"damaged|not a ptree file"):
            Container(path).verify()
        try:
            found = ItemVote().fit(Store.open(path)) if kind == "store" else load(path)
            assert np.array_equal(found.answer(pairs).predictions, right)
        except InputError:
            pass


def test_a_newer_format_says_to_upgrade(tmp_path):
    sample_store().save(path := tmp_path / "store")
    data = path.read_bytes()
    path.write_bytes(data[:8] + struct.pack("<I", 99) + data[12:])
    with pytest.raises(InputError, match=r"version 99.*upgrade"):
        Store.open(path)


def test_a_slice_of_a_section_reads_only_its_blocks(tmp_path):
    array, path = np.arange(600_000).reshape(-1, 3), tmp_path / "file"
    write_container(path, "test", {}, {"array": array})
    path.write_bytes(path.read_bytes()[:-1] + b"\xff")
    section = Container(path).section("array")
    assert np.array_equal(section[10_000:90_001], array[10_000:90_001])
    with pytest.raises(InputError, match="checksum"):
        section[-1:]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.filterwarnings("ignore:.*fork.*:RuntimeWarning")
def test_100_kills_leave_the_old_file_or_a_new_one(tmp_path):
    path, random = tmp_path / "file", np.random.default_rng(0)
    write_container(path, "test", {"fill": 0}, {"array": np.zeros(30_000)})
    for fill in range(1, 101):
        if (child := os.fork()) == 0:
            try:
                while True:
                    write_container(path, "test", {"fill": fill}, {"array": np.full(30_000, fill)})
            finally:
                os._exit(1)
        time.sleep(random.uniform(0, 0.02))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        file = Container(path)
        assert (file.array("array") == file.facts["fill"]).all()
    assert file.facts["fill"] > 0


def test_replacing_keeps_the_mode_and_follows_a_link(tmp_path):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o600)
    (link := tmp_path / "link").symlink_to(real)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )
