"""Every command and its Python call, with every model, on freshly generated data."""

import secrets
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

from benchmarks.harness import Row, command, process, scratch_folder
from ptree.predict.models.registry import MODELS

_REPEATED_BELOW = 20  # seconds; such a job runs again, in case it was compiling a kernel
_CALLED_BELOW = 180  # in a longer job, noise would hide the second that the command line adds

SETUP = """
import time, ptree
from ptree.bench import report, workloads
from ptree.predict import *
from ptree.predict.comparing.race import Job, race
from ptree.store.columns import rating_table
store, probe = ptree.read("store"), ptree.read_pairs("data/probe.txt")
user, item = probe.users[0], probe.items[0]
started = time.perf_counter()
{}
print(time.perf_counter() - started)
"""

Jobs = dict[str, str | None]

PROBE = "data/probe.txt"
COMMANDS: Jobs = {
    "demo": None,
    "fetch": None,
    "synth --ratings {ratings} -o more": "ptree.synthesize(len(store))",
    "build data -o again": "ptree.read('data').save('again')",
    "build extra.csv -o again --append": "ptree.append('again', 'extra.csv')",
    "info store": "len(store), store.mean",
    "export store -o out.csv": "ptree.export(store, 'out.csv')",
    "split store -o parts": "next(ptree.split(store))",
    "query store rating>=4": "(rating_table(store)['rating'] >= 4).count()",
    "bench bitmaps store": "report.benchmark(workloads.of_store(store, 'store', 200))",
    "config -m vote": "Vote().recipe",
    f"predict store -i {PROBE} -o a.txt": "ItemVote().fit(hold_out(store, probe)).answer(probe)",
    f"predict store -i {PROBE} -m baseline -o b.txt": (
        "Baseline().fit(hold_out(store, probe)).answer(probe)"
    ),
    f"blend a.txt b.txt --probe {PROBE} --data store": (
        f"probe_blend(['a.txt', 'b.txt'], '{PROBE}', data=store)"
    ),
    "evaluate store": "evaluate(store, ['item-vote'])",
    "explain store --user {user} --item {item}": "explain(ItemVote().fit(store), user, item)",
    "similar store --item {item}": "similar(store, item)",
    "similar store --all items -o out.csv": "similar(store)",
    "onboard store --list": "fixed_list(store)",
    "onboard store --simulate": "simulate_onboarding(ALS(), store)",
    "onboard store -m vote --simulate": "simulate_onboarding(Vote(), store)",
    "who-rated store --cutoff 2005-07-01": "who_rated_report(WhoRated(store, '2005-07-01'))",
    "tune store -m baseline --vary sweeps --trials trials": "tune('baseline', store, 'sweeps')",
    f"compare store -i {PROBE} --repeats 1": (
        "race(Job(hold_out(store, probe), probe, ItemVote().recipe), 1)"
    ),
}


def _with_model(name: str) -> Jobs:
    fit = f"make_model('{name}').fit(hold_out(store, probe)).save('{name}')"
    jobs: Jobs = {f"train store -m {name} --holdout {PROBE} -o {name}": fit}
    if name != "picks":
        jobs[f"predict {name} -i {PROBE} -o out"] = f"load('{name}').answer(store.completed(probe))"
    return jobs | {
        f"recommend {name} --user {{user}}": f"load('{name}').recommend(user)",
        f"recommend {name} --all -o out.csv": f"recommend_all(load('{name}'))",
    }


def _timed(ratings: int, groups: Iterable[Jobs]) -> Iterator[Row]:
    """The API's time leaves out starting Python and opening the store."""
    seed = secrets.randbelow(10**6)
    print(f"seed {seed}", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=scratch_folder()) as folder, chdir(folder):
        command("synth", "--ratings", ratings, "--seed", seed, "-o", "data")
        command("build", "data", "-o", "store")
        item, user, _ = Path(PROBE).read_text().replace(":", "").split(maxsplit=2)
        Path("extra.csv").write_text(f"user,item,rating\n{user},{item},3\n")
        for line, call in (job for jobs in groups for job in jobs.items()):
            arguments = line.format(user=user, item=item, ratings=ratings).split()
            if (usage := command(*arguments)).seconds < _REPEATED_BELOW:
                Path("trials").unlink(missing_ok=True)  # or `tune` would only resume
                usage = command(*arguments)
            api = None
            if call and usage.seconds < _CALLED_BELOW:
                api = float(process(sys.executable, "-c", SETUP.format(call)).stdout)
            row = {"command": line, "CLI s": usage.seconds, "GB": usage.gigabytes, "API s": api}
            print(row, file=sys.stderr)
            yield row


PARTS = {
    "help": lambda: [
        {"ptree --help": min(command("--help").seconds for _ in range(5)), "target": 0.3}
    ],
    "100K": partial(_timed, 100_000, [COMMANDS, *map(_with_model, MODELS)]),
    "10M-commands": partial(_timed, 10_000_000, [COMMANDS]),
    "10M-models": partial(_timed, 10_000_000, list(map(_with_model, MODELS))),
}
