from typing import Annotated, Any

import typer

from ptree.cli.fitting import Fitting
from ptree.cli.options import Data, Json, Plot, grouped
from ptree.cli.output import show, show_facts, show_json, show_table
from ptree.cli.reading import Reading

ENGINES_DISAGREE = 1


@grouped
def command(
    data: Data,
    fitting: Fitting,
    reading: Reading,
    pairs_file: Annotated[
        str | None,
        typer.Option("-i", "--input", metavar="PAIRS", help="[default: a random 2% of the data]"),
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Timed runs of each engine.")] = 3,
    sweeps: Annotated[
        list[str] | None,
        typer.Option("--sweep", help="Vary density, width, size, prune, threads, or all."),
    ] = None,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Run one job on every engine, check that the answers are equal, and time each phase."""
    from ptree.files.plots import save_plot
    from ptree.predict.comparing.race import Job, race, stored_bytes
    from ptree.predict.comparing.sweeps import SWEEPS, plot_race, plot_sweeps, sweep
    from ptree.predict.evaluation.holdout import validation_part
    from ptree.runtime.machine import machine

    model, store = fitting.unfitted(), reading.store(data)
    pairs = reading.pairs(pairs_file) if pairs_file else validation_part(store, model.seed, 0.02)[1]
    store = fitting.training(store, reading, pairs)
    job = Job(store, pairs, model.recipe, model.threads, model.seed)
    results: dict[str, Any]
    if sweeps:
        table = sweep(job, SWEEPS if "all" in sweeps else sweeps, repeats)
        results = {"agrees": table["agrees"].all(), "points": table}
    else:
        result = race(job, repeats)
        table = result.table
        results = {"agrees": result.agrees, "engines": table, "runs": result.runs}
    if plot:
        save_plot(plot_sweeps(table) if sweeps else plot_race(table), plot)
    facts = {"pairs": len(pairs), "repeats": repeats, "bytes_stored": stored_bytes(store)}
    if json:
        show_json(facts | results, store, model)
    else:
        show_facts({"model": model.name} | machine() | facts | {"answers_equal": results["agrees"]})
        show("")
        show_table(table)
    if not results["agrees"]:
        raise typer.Exit(ENGINES_DISAGREE)
