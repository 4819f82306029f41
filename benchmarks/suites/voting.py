"""Voting on MovieLens: accuracy, and whole processes beside Surprise."""

import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

import ptree
from benchmarks.harness import Row, best_time, command, movielens, peer, process, scratch_folder
from ptree.predict import make_model
from ptree.predict.configs.resolve import read_config
from ptree.predict.evaluation.errors import rmse
from ptree.predict.voting.similarities import SIMILARITIES

# A co-support prune that keeps two users of every voter's: mpp's sample config.
SAMPLE_CONFIG = """[movie_voting Prune_Users_in_CoSupMN]
method = UserCommonCoSupportPrune
width = 8000
Ct = 2
"""


@cache
def _splits(name: str) -> list[tuple[ptree.Store, ptree.Pairs]]:
    return [(ptree.read(train), ptree.read_pairs(test)) for train, test in movielens(name)]


@cache
def _surprise(side: str) -> Row:
    return peer(
        "surprise_knn.py", *movielens("1M")[0], scratch_folder() / "peer.txt", side, "baseline"
    )


def _whole_process(*options: object, repeats: int = 5) -> float:
    ((train, test),) = movielens("1M")
    arguments = ("predict", train, "-i", test, "-o", scratch_folder() / "ours.csv", *options)
    return min(command(*arguments).seconds for _ in range(repeats))


def accuracy() -> Iterator[Row]:
    targets = {"item-vote": "0.915 / 0.847", "user-vote": "0.919 / 0.858", "best": "0.908 / 0.838"}
    presets = ("mpp", "herlocker", "fisher", "with-means", "interpolated", "neighbourhood", "best")
    for name in ("baseline", "item-vote", "user-vote", "vote", *presets):
        model = make_model(read_config(name) if name in presets else name)
        errors = {
            size: np.mean(
                [rmse(model.fit(s).answer(t).predictions, t.ratings) for s, t in _splits(size)]
            )
            for size in ("100K", "1M")
        }
        yield {"model or preset": name, **errors, "target": targets.get(name)}


def residuals() -> Iterator[Row]:
    """Each model alone, and with item voting on its residuals."""
    for name in ("als", "svd", "svd++", "timesvd++", "bayes", "rbm"):
        row: Row = {"base": name}
        for size in ("100K", "1M"):
            store, test = _splits(size)[0]
            voting = make_model({"model": "item-vote", "base": name}).fit(store)
            for label, model in ("alone", voting.fields[0].base), ("voted", voting):
                row[f"{size} {label}"] = rmse(model.answer(test).predictions, test.ratings)
        yield row


def speed() -> Iterator[Row]:
    """MovieLens 1M, from files to a file of predictions."""
    for side, target in ("item", 15), ("user", 40):
        ours, theirs = _whole_process("-m", f"{side}-vote"), _surprise(side)
        times = {"ptree": ours, "Surprise": theirs["process_seconds"]}
        yield {"job": f"{side}-vote", **times, "ratio": times["Surprise"] / ours, "target": target}
    config = scratch_folder() / "sample.config"
    config.write_text(SAMPLE_CONFIG)
    ours, theirs = _whole_process("-c", config, repeats=2), _surprise("item")["process_seconds"]
    yield {
        "job": "mpp's sample",
        "ptree": ours,
        "Surprise": theirs,
        "ratio": theirs / ours,
        "target": 1,
    }


def similarities() -> Iterator[Row]:
    """Fitting and predicting 1M in memory, as a multiple of the default's time. Target: 5."""
    ((store, test),) = _splits("1M")

    def seconds(name: str, similarity: str) -> float:
        model = make_model({"model": name, "similarity": similarity})
        return best_time(lambda: model.fit(store).answer(test), repeats=2)

    usual = {name: seconds(name, "residual-cosine") for name in ("item-vote", "user-vote")}
    for similarity in SIMILARITIES:
        yield {"similarity": similarity} | {n: seconds(n, similarity) / usual[n] for n in usual}


def confidence() -> Iterator[Row]:
    """Fifths of 1M's test file, from the most confident."""
    ((store, test),) = _splits("1M")
    model = make_model("item-vote").fit(store)
    errors = model.answer(test).predictions - test.ratings
    expected = model.expected_errors(test.users, test.items, test.dates)
    for fifth, pairs in enumerate(np.array_split(np.argsort(expected), 5), 1):
        said, found = (np.sqrt(np.mean(e[pairs] ** 2)) for e in (expected, errors))
        yield {"fifth": fifth, "expected": said, "measured": found, "ratio": said / found}


def parity() -> Iterator[Row]:
    """The preset with-means against Surprise's KNNWithMeans, on 100K's first fold."""
    output, (store, test) = scratch_folder() / "peer.txt", _splits("100K")[0]
    for side in ("user", "item"):
        peer("surprise_knn.py", *movielens("100K")[0], output, side, "means")
        recipe = read_config("with-means") | {"model": f"{side}-vote"}
        answers = make_model(recipe).fit(store).answer(test)
        differs = np.abs(answers.predictions - np.loadtxt(output)) > 1e-9
        yield {
            "side": side,
            "pairs": len(test),
            "equal": int((~differs).sum()),
            "differ, and fell back": int((differs & ~answers.answered).sum()),
            "differ otherwise": int((differs & answers.answered).sum()),
        }


def first_run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as empty:
        for run, target in ("first, with compilation", 30), ("second", None):
            usage = process(sys.executable, "-m", "ptree", "demo", PTREE_CACHE=str(Path(empty)))
            yield {"ptree demo": run, "seconds": usage.seconds, "target": target}


PARTS = {
    "accuracy": accuracy,
    "residuals": residuals,
    "speed": speed,
    "similarities": similarities,
    "confidence": confidence,
    "parity": parity,
    "first-run": first_run,
}
