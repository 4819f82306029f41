"""ptree tune"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ptree.cli.cluster import Cluster
from ptree.cli.fitting import Fitting
from ptree.cli.options import Data, Json, Output, Plot, grouped
from ptree.cli.output import show_json, show_table
from ptree.cli.reading import Reading
from ptree.errors import InputError
from ptree.runtime.progress import note

if TYPE_CHECKING:
    from ptree.predict.tuning.results import Tuning
    from ptree.store.pairs import Pairs
    from ptree.store.store import Store


@grouped
def command(
    data: Data,
    fitting: Fitting,
    reading: Reading,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY,...", help="Settings for APT2.  [default: the usual ones]"),
    ] = None,
    scan: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,...", help="Try these values. Repeat it for a grid."),
    ] = None,
    passes: Annotated[
        int | None,
        typer.Option(min=1, help="APT2's rounds.  [default: 2, and more while they help]"),
    ] = None,
    tries: Annotated[int, typer.Option(min=1, help="Its steps for a setting in a round.")] = 5,
    step: Annotated[float, typer.Option(help="Its first factor, between 0 and 1.")] = 0.5,
    validation: Annotated[
        str, typer.Option(metavar="SHARE|FILE", help="The ratings that score a trial.")
    ] = "0.1",
    trials: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep trials here.  [default: OUTPUT.trials.jsonl]"),
    ] = None,
    output: Output = None,
    plot: Plot = None,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Search for a model's best settings, and write them as a config.

    Run the same command again to resume it.
    """
    from ptree.files.atomic import replacing
    from ptree.files.plots import save_plot
    from ptree.predict.cluster.jobs import using_cluster
    from ptree.predict.tuning.search import tune

    model, grid = fitting.unfitted(), dict(map(_scanned, scan or ()))
    keys = [key.strip() for group in vary or () for key in group.split(",")]
    if output is not None and output.suffix.lower() != ".toml":
        raise InputError(f"-c would take {output} for an mpp file: end its name in .toml")
    with using_cluster(cluster):
        store = fitting.training(reading.store(data), reading)
        journal = trials or _journal(output, store, model.name)
        tuning = tune(
            model,
            store,
            keys,
            scan=grid,
            validation=_validation(validation, reading),
            known=fitting.known_pairs(reading),
            passes=passes,
            tries=tries,
            step=step,
            journal=journal,
        )
    if output is not None:
        with replacing(output) as file:
            file.write(tuning.config.encode())
        note(f"wrote {output}")
    if plot is not None:
        save_plot(tuning.plot(), plot)
    if json:
        show_json(_record(tuning) | {"journal": str(journal)}, store, tuning.model)
    else:
        _show(tuning)


def _scanned(text: str) -> tuple[str, list[Any]]:
    """Values are written as for `--set`."""
    from ptree.predict.configs.resolve import assignment

    key, equals, listed = text.partition("=")
    if not (equals and key.strip() and listed.strip()):
        raise InputError(f"--scan takes KEY=A,B,..., not {text!r}")
    key, values = assignment(f"{key}=[{listed}]")
    if isinstance(values, str):  # there are bare words among them
        values = [assignment(f"{key}={value}")[1] for value in listed.split(",")]
    return key, values


def _validation(text: str, reading: Reading) -> "float | Pairs":
    try:
        return float(text)
    except ValueError:
        return reading.pairs(text)


def _journal(output: Path | None, store: "Store", name: str) -> Path:
    from ptree.datasets.writing import make_folder
    from ptree.runtime.folders import cache_folder

    if output is not None:
        return output.with_suffix(".trials.jsonl")
    return make_folder(cache_folder() / "trials") / f"{name}-{store.digest}.jsonl"


def _record(tuning: "Tuning") -> dict[str, Any]:
    return {
        tuning.measure: tuning.best.score,
        f"starting_{tuning.measure}": tuning.trials[0].score,
        "best": tuning.best.changes,
        "fits": tuning.fits,
        "trials": tuning.table,
    }


def _show(tuning: "Tuning") -> None:
    ends = {"start": tuning.trials[0], "best": tuning.best}
    rows = [
        {"setting": key} | {end: _text(tuning.value(trial, key)) for end, trial in ends.items()}
        for key in tuning.keys
    ]
    scores = {end: "failed" if t.score is None else f"{t.score:.4f}" for end, t in ends.items()}
    show_table([*rows, {"setting": f"validation {tuning.measure}"} | scores])
    failed = sum(trial.failure is not None for trial in tuning.trials)
    note(f"{len(tuning.trials):,} trials" + f", of which {failed:,} failed" * bool(failed))


def _text(value: Any) -> str:
    return "unset" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
