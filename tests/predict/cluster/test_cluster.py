"""A real scheduler and real workers, each a process of its own, all on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import Client

import ptree
from ptree.errors import InputError
from ptree.predict import load, make_model
from ptree.predict.cluster import connecting, session
from ptree.predict.cluster.jobs import spread, using_cluster, worker_count
from ptree.predict.cluster.shards import _shards, answer_in_shards
from ptree.predict.tuning.search import tune
from ptree.store.pairs import Pairs
from tests.samples import sample_store

ROOT = Path(__file__).parents[3]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
BLEND = {"model": "blend", "members": ["svd", {"model": "item-vote", "base": "svd"}, "user-vote"]}


def until(condition, seconds=120):
    for _ in range(seconds * 20):
        if found := condition():
            return found
        time.sleep(0.05)
    pytest.fail("waited in vain")


class Machines:
    def __init__(self, folder):
        self.folder, self.processes, file = folder, [], folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start(self, *arguments):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            self.processes.append(subprocess.Popen(command, env=environment, stderr=log))
        return self.processes[-1]

    def staff(self, count):
        """Start workers until there are so many."""
        with Client(self.address, set_as_default=False) as client:
            for _ in range(count - len(client.nthreads())):
                options = "--no-nanny", "--nthreads", 1, "--local-directory", self.folder
                self.start("worker", self.address, *options)
            client.wait_for_workers(count, timeout=120)

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    started = Machines(tmp_path_factory.mktemp("cluster"))
    yield started
    started.stop()


@pytest.fixture
def address(machines):
    machines.staff(2)
    return machines.address


@pytest.fixture(scope="module")
def store():
    return sample_store(users=200, items=60)


def asked(store):
    random = np.random.default_rng(0)  # some of these users and items are unknown
    users, items = 3 * random.integers(0, 210, 900) + 1, 2 * random.integers(0, 70, 900)
    return Pairs.of(users, items, store.dates[:900])


def identify(shared, _):
    """Which process this is, and a mark that only this copy of the store bears."""
    time.sleep(0.05)
    return os.getpid(), vars(shared[0]).setdefault("mark", os.urandom(8))


def fit_or_die(shared, seed):
    store, victim = shared
    if os.getpid() == victim and seed >= 2:
        os.kill(victim, signal.SIGKILL)  # in the middle of a piece
    time.sleep(0.1)
    return make_model("svd", seed=seed).fit(store).answer(asked(store)).predictions.tobytes()


def refuse(_, piece):
    raise InputError(f"bad piece {piece}")


def report_version(version):
    ptree.__version__ = version


@pytest.mark.parametrize("recipe", ["svd", "item-vote", "user-vote", "vote"])
def test_shards_of_a_saved_model_join_to_the_local_answers(address, store, recipe, tmp_path):
    make_model(recipe).fit(store).save(tmp_path / "model")
    model = load(tmp_path / "model")
    (tmp_path / "model").unlink()  # the workers have no file to read
    with using_cluster(address):
        *there, estimates = answer_in_shards(model, asked(store))
    *here, expected = model.answer(asked(store))
    assert all(map(np.array_equal, [*there, *estimates[:3]], [*here, *expected[:3]]))
    assert estimates.funnel == (expected.funnel and pytest.approx(expected.funnel))


def test_no_target_is_in_two_shards():
    targets = np.random.default_rng(0).zipf(1.5, 500) - 2
    shards = _shards(targets, 8)
    assert sorted(np.concatenate(shards)) == list(range(500))
    assert sum(len(set(targets[shard])) for shard in shards) == len(set(targets)) > len(shards) > 3


def test_a_blend_is_the_same_file_and_a_search_the_same_trials(address, store, tmp_path):
    def work(name):
        make_model(BLEND).fit(store).save(tmp_path / name)
        tuning = tune("item-vote", store, passes=1, tries=1)
        return (tmp_path / name).read_bytes(), tuning.config, tuning.table["rmse"].to_list()

    with using_cluster(address):
        there = work("there")
    assert there == work("here")


def test_a_store_reaches_each_worker_once_and_is_freed_afterwards(address, store):
    with using_cluster(address):
        copies = {copy for call in range(3) for copy in spread(identify, (store, call), range(6))}
    assert len(copies) == len({pid for pid, _ in copies} - {os.getpid()}) == 2
    with Client(address, set_as_default=False) as client:
        held = lambda dask_worker: [name for name in dask_worker.plugins if "/" in name]  # noqa: E731
        until(lambda: not any(client.run(held).values()))


def test_killing_a_worker_midway_changes_no_byte(machines, address, store):
    victim = next(process for process in machines.processes[1:] if process.poll() is None)
    with using_cluster(address):
        there = list(spread(fit_or_die, (store, victim.pid), range(10)))
        assert (victim.wait(10), worker_count()) == (-signal.SIGKILL, 1)
    assert there == list(spread(fit_or_die, (store, None), range(10)))


def test_bad_input_on_a_worker_is_bad_input_here(address):
    with using_cluster(address), pytest.raises(InputError, match="bad piece 7"):
        list(spread(refuse, None, [7]))


def test_another_version_is_refused_on_connecting_and_on_joining_late(address):
    with Client(address, set_as_default=False) as client, using_cluster(address):
        try:
            client.run(report_version, "0.0.1")
            message = r"the worker tcp://127.0.0.1:\d+ has ptree 0.0.1"
            with pytest.raises(InputError, match=message):
                list(spread(refuse, None, [7]))
            with pytest.raises(InputError, match=message), using_cluster(address):
                pass
        finally:
            client.run(report_version, ptree.__version__)


def test_a_scheduler_without_workers_and_a_lost_one_are_errors(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "WORKER_SECONDS", 0.1)
    monkeypatch.setattr(connecting, "CONNECT_SECONDS", 2)
    machines = Machines(tmp_path)
    try:
        with using_cluster(machines.address):
            with pytest.raises(InputError, match="no workers"):
                list(spread(refuse, None, [7]))
            machines.stop()
            with pytest.raises(InputError, match="lost the cluster"):
                list(spread(refuse, None, [7]))
    finally:
        machines.stop()


def test_a_closed_port_is_an_error(monkeypatch):
    monkeypatch.setattr(connecting, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # and never listens
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"cannot reach .* {address}"), using_cluster(address):
            pass


def test_a_local_cluster_predicts_the_same_file(store, tmp_path, ptree_cli):
    store.save(tmp_path / "store")
    (tmp_path / "pairs.csv").write_text("".join(f"{3 * n + 1},{2 * n}\n" for n in range(60)))
    command = "predict", tmp_path / "store", "-i", tmp_path / "pairs.csv"
    here, there = ptree_cli(*command), ptree_cli(*command, "--cluster", "local")
    assert there[:2] == (0, here.out)
