"""Lists, interviews and who will rate what."""

import json
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import ptree
from benchmarks.harness import (
    Row,
    arrays_for_peers,
    command,
    movielens,
    peer,
    scratch_folder,
    synthetic,
)
from ptree.arrays import Floats, Ints
from ptree.predict import ALS, Baseline, Picks, load
from ptree.predict.onboarding.interview import Interview
from ptree.predict.onboarding.simulation import LISTS, simulate_onboarding
from ptree.predict.ranking.measures import popularity_measures, ranking_measures
from ptree.store.rows import Axis


class PeersLists(Baseline):
    """Lists made elsewhere, as scores, so that the same code measures them."""

    lists: Ints

    def score_items(self, users: Ints) -> Floats:
        scores = np.zeros((len(users), len(self.store.items)))
        np.put_along_axis(scores, self.lists[users], np.arange(10, 0, -1), axis=1)
        return scores


def accuracy() -> Iterator[Row]:
    [(training, test)] = movielens("1M")
    store, pairs = ptree.read(training), ptree.read_pairs(test)
    yield {"model": "picks", **ranking_measures(Picks().fit(store), pairs), "target": 0.310}
    exact = Picks(head=len(store.items)).fit(store)
    yield {"model": "picks, in one panel", **ranking_measures(exact, pairs)}
    for name in ("als", "knn"):
        model, lists = PeersLists().fit(store), scratch_folder() / "lists.npy"
        peer("implicit_lists.py", arrays_for_peers(store), name, lists)
        model.lists = np.load(lists)
        yield {"model": f"implicit {name}", **ranking_measures(model, pairs)}
    yield {"model": "popularity", **popularity_measures(store, pairs)}


def everyone(ratings: int) -> Row:
    """The whole process: reading the store, fitting, every user's list, and the CSV file."""
    usage = command("recommend", synthetic(ratings)[0], "--all", "-o", os.devnull, "--json")
    parts = {f"{name} seconds": t for name, t in json.loads(usage.stdout)["seconds"].items()}
    return {"program": "ptree", **parts, "seconds": usage.seconds, "gigabytes": usage.gigabytes}


def speed() -> Iterator[Row]:
    """The peer's time leaves out its start and its reading."""
    yield (ours := everyone(10_000_000))
    arrays = arrays_for_peers(ptree.Store.open(synthetic(10_000_000)[0]))
    for name, target in (("als", 2.0), ("knn", None)):
        times = peer("implicit_lists.py", arrays, name)
        fitting, listing = times["fit_seconds"], times["list_seconds"]
        row = {"program": f"implicit {name}", "model seconds": fitting, "lists seconds": listing}
        total = fitting + listing
        yield row | {"seconds": total, "ratio": total / ours["seconds"], "target": target}


def memory() -> Iterator[Row]:
    yield everyone(100_000_000) | {"target": 6.0}


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def latency() -> Iterator[Row]:
    path, random = scratch_folder() / "picks.model", np.random.default_rng(0)
    command("train", synthetic(10_000_000)[0], "-m", "picks", "-o", path)
    model = load(path)
    store, first = model.store, milliseconds(lambda: model.recommend(model.store.users.text[0]))
    users = store.users[random.choice(len(store.users), 200)]
    popular = store.items[np.argsort(-store.sizes(Axis.ITEM))[:2000]].to_list()
    newcomers = [dict.fromkeys(random.choice(popular, 50).tolist(), 4) for _ in range(200)]
    for job, target, times in [
        ("the first list, which loads the kernels", None, [first]),
        ("a user's list", 20, [milliseconds(partial(model.recommend, u)) for u in users]),
        ("a newcomer's list", 20, [milliseconds(partial(model.recommend, n)) for n in newcomers]),
        ("the next question", 100, list(question_times(store, random))),
    ]:
        yield {"job": job, "median ms": np.median(times), "worst ms": max(times), "target": target}


def question_times(store: "ptree.Store", random: np.random.Generator) -> Iterator[float]:
    for chance_known in (0, 0.3, 1):
        interview = Interview(store)
        for _ in range(20):
            yield milliseconds(interview.question)
            answer = random.integers(1, 6) if random.random() < chance_known else "not-seen"
            interview.answer(interview.question().item, answer)


def onboarding() -> Iterator[Row]:
    store = ptree.read(*movielens("1M")[0])
    for seed in range(3):
        curves = simulate_onboarding(ALS(seed=seed), store)
        random, fixed, adaptive = errors = curves.select(LISTS).row(-1)
        gains = {"fixed gains": random - fixed, "adaptive gains": fixed - adaptive}
        yield {"seed": seed, **dict(zip(LISTS, errors, strict=True)), **gains}
    yield {"seed": "target", "fixed gains": 0.015, "adaptive gains": 0.007}


def who_rated() -> Iterator[Row]:
    """$PTREE_MOVIETWEETINGS names that data set's ratings.dat."""
    both = scratch_folder() / "ml-1m.ptree"
    command("build", *movielens("1M")[0], "-o", both)
    sets = {"MovieLens 1M": both}
    if path := os.environ.get("PTREE_MOVIETWEETINGS"):
        sets["MovieTweetings"] = Path(path)
    for name, data in sets.items():
        usage = command("who-rated", data, "--json")
        report = json.loads(usage.stdout)
        facts = {"data": name, "period": report["period"], "seconds": usage.seconds}
        for row in report["measures"]:
            yield facts | {key: row[key] for key in ("predictor", "rmse", "rmse_returning", "auc")}


PARTS = {
    "accuracy": accuracy,
    "speed": speed,
    "memory": memory,
    "latency": latency,
    "onboarding": onboarding,
    "who-rated": who_rated,
}
