"""What the suites share: data, timing, whole processes, and the peers' own environment."""

import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ptree
from ptree.runtime.folders import cache_folder
from ptree.runtime.threads import thread_count

PEERS = Path(__file__).parent / "peers"

Row = dict[str, Any]


class Usage(NamedTuple):
    seconds: float
    gigabytes: float
    stdout: str


def scratch_folder() -> Path:
    folder = cache_folder() / "benchmarks"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def movielens(name: str) -> list[tuple[Path, Path]]:
    """The training and test file of each split of "100K" or "1M", under $PTREE_MOVIELENS."""
    folder = Path(os.environ.get("PTREE_MOVIELENS") or Path.home() / ".cache/ptree-movielens")
    if not folder.is_dir():
        sys.exit(f"no MovieLens splits in {folder}: see docs/benchmarks.md")
    if name == "1M":
        return [(folder / "ml-1m/train.dat", folder / "ml-1m/test.dat")]
    return [(folder / f"ml-100k/u{k}.base", folder / f"ml-100k/u{k}.test") for k in range(1, 6)]


def synthetic(ratings: int, seed: int = 0) -> tuple[Path, Path]:
    """A store of generated ratings and its probe file, made on first use."""
    folder = scratch_folder() / f"synth-{ratings}-{seed}"
    store = folder.with_suffix(".ptree")
    if not store.exists():
        command("synth", "--ratings", ratings, "--seed", seed, "-o", folder)
        command("build", folder, "-o", store)
    return store, folder / "probe.txt"


def arrays_for_peers(store: "ptree.Store") -> Path:
    """A .npz file of user numbers, item numbers, ratings and dates."""
    path = scratch_folder() / f"{store.digest}.npz"
    if not path.exists():
        cells, ratings = store.entries()
        np.savez(path, **cells._asdict(), ratings=ratings.astype(np.float32))
    return path


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(repeats))


def process(*arguments: object, **environment: str) -> Usage:
    """Run a program, and measure it whole."""
    with tempfile.NamedTemporaryFile("r") as report:
        # Measured from a small parent, because a child's peak memory starts at its parent's.
        meter = [sys.executable, "-I", "-S", str(Path(__file__).with_name("meter.py")), report.name]
        done = subprocess.run(
            [*meter, *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | environment,
        )
        if done.returncode:
            sys.exit(f"{' '.join(map(str, arguments))} failed:\n{done.stderr}")
        seconds, gigabytes = map(float, report.read().split())
    return Usage(seconds, gigabytes, done.stdout)


def command(*arguments: object) -> Usage:
    return process(sys.executable, "-m", "ptree", *arguments)


def peer(script: str, *arguments: object) -> Row:
    """The JSON that a script in peers/ prints last, and its whole time as `process_seconds`."""
    usage = process(_peers_python(), PEERS / script, *arguments, THREADS=str(thread_count()))
    return {**json.loads(usage.stdout.splitlines()[-1]), "process_seconds": usage.seconds}


def _peers_python() -> Path:
    folder = Path(os.environ.get("PTREE_PEERS") or scratch_folder() / "peers")
    python, installed = folder / "bin/python", folder / "installed"
    if not installed.exists():
        print(f"installing the peers into {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True)
        requirements = PEERS / "requirements.txt"
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
        installed.touch()
    return python
