"""The default blend's accuracy and time, blends of files, and APT2 from poor starts."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import ptree
from benchmarks import harness
from benchmarks.harness import Row
from ptree.arrays import Floats
from ptree.predict import make_model
from ptree.predict.blending.quiz import Quiz
from ptree.predict.blending.weighing import probe_blend, quiz_blend
from ptree.predict.evaluation.errors import rmse
from ptree.predict.models.model import AnyModel
from ptree.predict.tuning.search import tune
from ptree.store.pairs import Pairs

TARGETS = {"100K": 0.875, "1M": 0.811}
MYFM_RANK, MYFM_SWEEPS = 32, 200  # its most accurate model of 1M
MYFM_SWEEPS_TIMED = 20
MEMBERS, PAIRS = 32, 1_408_395
POOR_STARTS = [
    {"regularisation": 1.0, "rate": 0.003},
    {"regularisation": 0.005, "rate": 0.002, "factors": 5, "epochs": 10},
    {"regularisation": 3.0, "rate": 0.1, "factors": 2},
    {"regularisation": 0.001, "rate": 0.2, "decay": 0.5, "epochs": 5},
]


def error_on(test: Pairs, model: AnyModel) -> float:
    return rmse(model.answer(test).predictions, test.ratings)


def accuracy() -> Iterator[Row]:
    for name, target in TARGETS.items():
        errors = []
        for training, test_file in harness.movielens(name):
            blend, test = make_model("blend").fit(training), ptree.read_pairs(test_file)
            whole, best = error_on(test, blend), min(error_on(test, m) for m in blend.members)
            blend.restore(blend.store, blend.learned._replace(correction=None))
            errors.append([whole, error_on(test, blend), best])
        columns = "blend", "without sessions", "best member"
        yield {
            "data": name,
            "target": target,
            **dict(zip(columns, np.mean(errors, 0), strict=True)),
        }


def speed() -> Iterator[Row]:
    """Our whole command against myFM's sampling alone, every sweep of which costs the same."""
    ((training, test),) = harness.movielens("1M")
    output = harness.scratch_folder() / "blend.csv"
    ours = harness.command("predict", training, "-i", test, "-m", "blend", "-o", output, "--json")
    arrays = harness.arrays_for_peers(ptree.read(training))
    timed = harness.peer("myfm_sweeps.py", arrays, MYFM_RANK, MYFM_SWEEPS_TIMED)["seconds"]
    theirs = timed * MYFM_SWEEPS / MYFM_SWEEPS_TIMED
    yield {
        "rmse": json.loads(ours.stdout)["rmse"],
        "seconds": ours.seconds,
        "GB": ours.gigabytes,
        f"myFM, {MYFM_SWEEPS_TIMED} sweeps": timed,
        f"scaled to {MYFM_SWEEPS}": theirs,
        "times as fast": theirs / ours.seconds,
    }


def contest() -> tuple[list[Floats], Floats]:
    """Members that share most of their error, as real ones do, and the ratings."""
    random = np.random.default_rng(0)
    liking = random.normal(3.6, 0.65, PAIRS)
    ratings = np.rint(liking + random.normal(0, 0.85, PAIRS)).clip(1, 5)
    spreads = np.linspace(0.1, 0.4, MEMBERS)
    return [(liking + random.normal(0, spread, PAIRS)).round(4) for spread in spreads], ratings


def files() -> Iterator[Row]:
    members, ratings = contest()
    errors, quiz = [rmse(m, ratings) for m in members], Quiz(ratings.mean(), ratings.var())
    blend, centred = quiz_blend(members, errors, quiz), np.array(members) - quiz.mean
    gram = centred @ centred.T + blend.penalty * PAIRS * np.eye(MEMBERS)
    gap = np.abs(np.linalg.solve(gram, centred @ (ratings - quiz.mean)) - blend.weights).max()
    seconds = harness.best_time(lambda: quiz_blend(members, errors, quiz).apply(), 2)
    yield {"blend": "quiz, arrays", "seconds": seconds, "gap to ridge": f"{gap:.0e}"}
    seconds = harness.best_time(lambda: probe_blend(members, ratings).apply(), 2)
    yield {"blend": "probe, arrays", "seconds": seconds}
    reported = (
        "--rmse",
        ",".join(map(str, errors)),
        "--mean",
        quiz.mean,
        "--variance",
        quiz.variance,
    )
    pairs = pl.DataFrame({"user": np.arange(PAIRS) * 7 % 480_189, "item": np.arange(PAIRS) // 80})
    for layout, columns in {"bare numbers": pl.DataFrame(), "CSV with IDs": pairs}.items():
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{place}.csv") for place in range(MEMBERS)]
            for path, member in zip(paths, members, strict=True):
                table = pl.DataFrame([*columns, pl.Series("prediction", member)])
                table.write_csv(path, include_header=table.width > 1)
            usage = harness.command("blend", *paths, *reported, "-o", Path(folder, "blend.csv"))
        yield {"blend": f"quiz, {layout}", "seconds": usage.seconds, "GB": usage.gigabytes}


def apt2() -> Iterator[Row]:
    """On the first fold. Naming the settings leaves APT2 alone, with no restart from defaults."""
    training, test_file = harness.movielens("100K")[0]
    store, test = ptree.read(training), ptree.read_pairs(test_file)
    default = error_on(test, make_model("svd").fit(store))
    for start in POOR_STARTS:
        poor = make_model({"model": "svd", **start})
        row: Row = {"start": ", ".join(f"{key} {value}" for key, value in start.items())}
        for label, keys in {"named": list(start), "usual": []}.items():
            tuning = tune(poor, store, keys)
            row |= {
                label: error_on(test, tuning.model.fit(store)),
                f"{label} trials": len(tuning.trials),
            }
        yield row | {"start, validated": tuning.trials[0].score, "default": default}


PARTS = {"accuracy": accuracy, "speed": speed, "files": files, "apt2": apt2}
