"""Every command and its Python call, with every model, on freshly generated data."""

import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from benchmarks.harness import Row, command, process, scratch_folder
from ptree.predict.models.registry import MODELS

SLOW_MODELS = ("bayes", "blend", "rbm")

SETUP = """
import time, ptree
from ptree.predict import *
store, probe = ptree.read("store"), ptree.read_pairs("data/probe.txt")
user, item = probe.users[0], probe.items[0]
started = time.perf_counter()
{}
print(time.perf_counter() - started)
"""

PROBE = "-i data/probe.txt"
COMMANDS = {
    "build data -o again": "ptree.read('data').save('again')",
    "build extra.csv -o again --append": "ptree.append('again', 'extra.csv')",
    "info store": "len(store), store.mean",
    "export store -o out.csv": "ptree.export(store, 'out.csv')",
    "split store -o parts": "next(ptree.split(store))",
    "query store rating>=4": None,
    "config -m vote": "Vote().recipe",
    "train store -o model": "ItemVote().fit(store).save('model')",
    "evaluate store": "evaluate(store, ['item-vote'])",
    "explain store --user {user} --item {item}": "explain(ItemVote().fit(store), user, item)",
    "predict model -i one.csv": "load('model').predict(user, item)",
    "similar store --item {item}": "similar(store, item)",
    "similar store --all items -o out.csv": "similar(store)",
    "recommend store --user {user}": "Picks().fit(store).recommend(user)",
    "recommend store --all -o out.csv": "recommend_all(Picks().fit(store))",
    "onboard store --list": "fixed_list(store)",
    "who-rated store --cutoff 2005-07-01": "who_rated_report(WhoRated(store, '2005-07-01'))",
    "tune store -m baseline --vary sweeps -o out.toml": "tune('baseline', store, 'sweeps')",
    f"compare store {PROBE} --repeats 1": None,
}


def _predicting(models: tuple[str, ...]) -> dict[str, str | None]:
    call = "make_model('{}').fit(hold_out(store, probe)).answer(store.completed(probe))"
    return {f"predict store {PROBE} -m {name} -o out": call.format(name) for name in models}


def _timed(ratings: int, jobs: dict[str, str | None], warms_up: bool) -> Iterator[Row]:
    """The API's time leaves out starting Python and opening the store."""
    seed = secrets.randbelow(10**6)
    with tempfile.TemporaryDirectory(dir=scratch_folder()) as folder, chdir(folder):
        made = command("synth", "--ratings", ratings, "--seed", seed, "-o", "data")
        yield {"command": f"synth --seed {seed}", "CLI s": made.seconds, "GB": made.gigabytes}
        command("build", "data", "-o", "store")
        item, user, _ = Path("data/probe.txt").read_text().replace(":", "").split(maxsplit=2)
        Path("one.csv").write_text(f"user,item\n{user},{item}\n")
        Path("extra.csv").write_text(f"user,item,rating\n{user},{item},3\n")
        for line, call in jobs.items():
            for _ in range(1 + warms_up):
                usage = command(*line.format(user=user, item=item).split())
            api = call and float(process(sys.executable, "-c", SETUP.format(call)).stdout)
            row = {"command": line, "CLI s": usage.seconds, "GB": usage.gigabytes, "API s": api}
            print(row, file=sys.stderr)
            yield row


_PREDICTING = tuple(name for name in MODELS if name != "picks")
_QUICK = tuple(name for name in _PREDICTING if name not in SLOW_MODELS)

PARTS = {
    "help": lambda: [
        {"ptree --help": min(command("--help").seconds for _ in range(5)), "target": 0.3}
    ],
    "100K": lambda: _timed(100_000, COMMANDS | _predicting(_PREDICTING), warms_up=True),
    "10M-commands": lambda: _timed(10_000_000, COMMANDS, warms_up=False),
    "10M-models": lambda: _timed(10_000_000, _predicting(_QUICK), warms_up=False),
    "10M-slow-models": lambda: _timed(10_000_000, _predicting(SLOW_MODELS), warms_up=False),
}
