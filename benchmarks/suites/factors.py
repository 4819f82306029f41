"""The factor models: accuracy with their defaults, and the cost of training."""

import json
import os
import sys
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

import ptree
from benchmarks import harness
from benchmarks.harness import Row
from ptree.predict.evaluation.errors import rmse
from ptree.predict.evaluation.holdout import validation_part
from ptree.predict.factors.training import Lesson, Trained
from ptree.predict.models.registry import make_model

TARGETS = {
    "svd": (0.911, 0.834),
    "svd++": (0.905, 0.831),
    "timesvd++": (0.900, 0.826),
    "als": (0.915, 0.845),
    "bayes": (0.881, 0.816),
    "rbm": (0.930, 0.860),
}
GIGABYTES_AT_100M = {"svd": 6, "svd++": 6, "timesvd++": 12}


def error_and_seconds(model: str, store: ptree.Store, test: ptree.Pairs) -> tuple[float, float]:
    started = time.perf_counter()
    fitted = make_model(model).fit(store)
    seconds = time.perf_counter() - started
    return rmse(fitted.answer(test).predictions, test.ratings), seconds


def accuracy() -> Iterator[Row]:
    splits = {
        name: [(ptree.read(train), ptree.read_pairs(test)) for train, test in files]
        for name, files in ((name, harness.movielens(name)) for name in ("100K", "1M"))
    }
    for model, targets in TARGETS.items():
        row: Row = {"model": model}
        for (name, folds), target in zip(splits.items(), targets, strict=True):
            errors, seconds = np.transpose([error_and_seconds(model, *fold) for fold in folds])
            row |= {name: errors.mean(), f"{name} target": target, f"{name} s": seconds.min()}
        yield row


def other_data() -> Iterator[Row]:
    """A random 90/10 split of each rating file in $PTREE_RATINGS."""
    for path in map(Path, filter(None, os.environ.get("PTREE_RATINGS", "").split(os.pathsep))):
        split = validation_part(ptree.read(path), seed=2024)
        errors = {m: error_and_seconds(m, *split)[0] for m in ("baseline", "item-vote", *TARGETS)}
        yield {"data": path.parent.name} | errors


def epoch_seconds(name: str, store: ptree.Store, factors: int, repeats: int = 4) -> float:
    model = make_model({"model": name, "factors": factors})
    assert isinstance(model, Trained)
    trainer, epochs = (
        model.trainer(Lesson(store, None, model.first_regularisation(store), 0)),
        count(),
    )
    return harness.best_time(lambda: trainer.step(next(epochs)), repeats)


def beside(job: str, ours: float, other: str, theirs: float, target: float) -> Row:
    times = {"seconds": ours, "beside": other, "its seconds": theirs}
    return {"job": job, **times, "times as fast": theirs / ours, "target": target}


def svd_epoch() -> Iterator[Row]:
    store = ptree.read(harness.synthetic(10_000_000)[0])
    plain, implicit = (epoch_seconds(name, store, 64) for name in ("svd", "svd++"))
    theirs = harness.peer("surprise_epoch.py", harness.arrays_for_peers(store), 64)["seconds"]
    yield beside("svd epoch, 10M, 64 factors", plain, "Surprise", theirs, 25)
    yield beside("svd++ epoch", implicit, "svd", plain, 0.5)


def als_epoch() -> Iterator[Row]:
    store = ptree.read(harness.synthetic(10_000_000)[0])
    theirs = harness.peer("lenskit_epoch.py", harness.arrays_for_peers(store), 64)["seconds"]
    yield beside(
        "als epoch, 10M, 64 factors", epoch_seconds("als", store, 64, 2), "LensKit", theirs, 3
    )


def bayes_sweeps(rank: int = 32, sweeps: int = 50) -> Iterator[Row]:
    store = ptree.read(harness.movielens("1M")[0][0])
    model = make_model({"model": "bayes", "factors": rank, "sweeps": sweeps})
    ours = harness.best_time(lambda: model.fit(store), 2)
    theirs = harness.peer("myfm_sweeps.py", harness.arrays_for_peers(store), rank, sweeps)[
        "seconds"
    ]
    yield beside(f"bayes, 1M, rank {rank}, {sweeps} sweeps", ours, "myFM", theirs, 5)


def netflix_size() -> Iterator[Row]:
    """Each model in a process of its own, so that the peak memory is its own too."""
    path = harness.synthetic(100_000_000)[0]
    for model, limit in GIGABYTES_AT_100M.items():
        usage = harness.process(sys.executable, "-m", __name__, model, path)
        yield {
            "model": model,
            "epoch s": json.loads(usage.stdout),
            "process s": usage.seconds,
            "GB": usage.gigabytes,
            "GB target": limit,
        }


PARTS = {
    "accuracy": accuracy,
    "other-data": other_data,
    "svd": svd_epoch,
    "als": als_epoch,
    "bayes": bayes_sweeps,
    "100M": netflix_size,
}

if __name__ == "__main__":
    print(epoch_seconds(sys.argv[1], ptree.read(sys.argv[2]), factors=50, repeats=2))
