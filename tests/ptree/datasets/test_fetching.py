"""Only a server of the test's own, on the loopback address, is ever asked."""

import hashlib
import socket
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import ptree
from ptree.datasets import fetching


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """The publisher is a port that is ours and that nothing listens on."""
    monkeypatch.setattr(fetching, "cache_folder", lambda: tmp_path / "cache")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(fetching, "PUBLISHER", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


@pytest.fixture
def archive(monkeypatch, tmp_path):
    with zipfile.ZipFile(tmp_path / "ml-1m.zip", "w") as file:
        file.writestr("ml-1m/ratings.dat", "1::5::4::978300760\n")
        file.writestr("ml-1m/movies.dat", "5::Heat (1995)::Crime\n")
        file.writestr("ml-1m/users.dat", "1::F::1::10::48067\n")
    data = (tmp_path / "ml-1m.zip").read_bytes()
    known = fetching.DataSet("one rating", hashlib.md5(data).hexdigest())
    monkeypatch.setitem(fetching.DATA_SETS, "ml-1m", known)
    return data


@pytest.fixture
def mirror(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.mark.usefixtures("archive")
def test_a_set_is_fetched_once_with_its_terms(ptree_cli, mirror):
    first = ptree_cli("fetch", "ml-1m", "--mirror", mirror)
    assert first.code == 0
    assert "no commercial use" in first.err
    assert ptree.read(first.out.strip()).titles["title"].to_list() == ["Heat (1995)"]
    assert ptree_cli("fetch", "ml-1m").out == first.out
    listed = ptree_cli("fetch", "--json").json["data_sets"]
    assert [row["name"] for row in listed if row["fetched"]] == ["ml-1m"]


def test_a_wrong_archive_is_not_kept(archive, mirror, tmp_path):
    (tmp_path / "ml-1m.zip").write_bytes(archive + b"x")
    with pytest.raises(ptree.InputError, match="fails its checksum"):
        fetching.fetch("ml-1m", mirror=mirror)
    assert not list((tmp_path / "cache/data").iterdir())
    assert fetching.fetch(
        "ml-1m", mirror=mirror, md5=hashlib.md5(archive + b"x").hexdigest()
    ).exists()


def test_offline_a_file_can_be_put_by_hand(ptree_cli, archive):
    path, refused = fetching.archive_path("ml-1m"), ptree_cli("fetch", "ml-1m")
    assert refused.code == 2
    assert "offline" in refused.err
    assert f"put it at {path}" in refused.err
    path.write_bytes(archive[:-1])
    assert "fails its checksum" in ptree_cli("fetch", "ml-1m").err
    path.write_bytes(archive)
    assert ptree_cli("fetch", "ml-1m").out == f"{path}\n"


def test_a_missing_archive_and_a_misspelt_name(mirror):
    with pytest.raises(ptree.InputError, match="answered 404"):
        fetching.fetch("ml-100k", mirror=mirror)
    with pytest.raises(ptree.InputError, match="nearest is 'ml-100k'"):
        fetching.fetch("ml100k")
