import time
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ptree.cli.options import Data, Engine, Json, Output, Plot, Seed, Threads, grouped
from ptree.cli.output import deliver, show_facts, show_json, show_table
from ptree.cli.reading import Reading
from ptree.engines.kinds import EngineName
from ptree.errors import InputError

if TYPE_CHECKING:
    from ptree.predict.who_rated.report import Report


@grouped
def command(
    data: Data,
    reading: Reading,
    cutoff: Annotated[
        str | None,
        typer.Option(
            metavar="DATE",
            help="The history ends here.  [default: 90% through, or with -i at the end]",
        ),
    ] = None,
    days: Annotated[
        float | None, typer.Option(help="The period's length.  [default: to the data's end]")
    ] = None,
    asked: Annotated[
        str | None, typer.Option("-i", "--input", metavar="PAIRS", help="Score these pairs.")
    ] = None,
    sampling: Annotated[
        Literal["contest", "uniform"],
        typer.Option(help="Draw pairs by their activity in the period, or uniformly."),
    ] = "contest",
    sample: Annotated[
        int, typer.Option(min=100, help="Pairs drawn to learn from, and again to measure on.")
    ] = 150_000,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
    engine: Engine = EngineName.AUTO,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Forecast which users will rate which items after a date, and measure the forecast."""
    from ptree.files.plots import save_plot
    from ptree.predict.who_rated.forecast import WhoRated
    from ptree.predict.who_rated.periods import usual_cutoff
    from ptree.predict.who_rated.report import who_rated_report
    from ptree.runtime.progress import note

    if asked and plot:
        raise InputError("--plot draws the report's calibration, which -i replaces")
    pairs, store = reading.pairs(asked) if asked else None, reading.store(data)
    if store.clicks:
        raise InputError("who-rated needs ratings, and these are clicks")
    start = usual_cutoff(store) if cutoff is None and pairs is None else cutoff
    started = time.perf_counter()
    forecast = WhoRated(
        store, start, days, sampling=sampling, pairs=sample, seed=seed, engine=engine
    )
    results: dict[str, Any]
    if pairs is not None:
        note(f"the chance of a rating from {forecast.period}")
        table = forecast.answer(pairs)
        results = {"rows": len(table)} if output else {"probabilities": table}
    else:
        report = who_rated_report(forecast)
        table = report.measures
        results = report.facts | {"measures": table, "calibration": report.calibration}
        if plot:
            save_plot(report.plot(), plot)
        if not json:
            _show(report)
    if output or (pairs is not None and not json):
        deliver(table, output)
    if json:
        settings = {"period": forecast.period._asdict(), "sampling": sampling, "sample": sample}
        run = {"seed": seed, "engine": engine, "seconds": time.perf_counter() - started}
        show_json(results | {"settings": settings} | run, store)


def _show(report: "Report") -> None:
    accuracies = report.measures.select("predictor", r"^accuracy_.*$")
    show_facts(report.facts)
    show_table(report.measures.drop(accuracies.columns[1:]), title="\nErrors")
    show_table(
        accuracies.rename(lambda name: name.removeprefix("accuracy_")),
        title="\nAccuracy at each threshold",
    )
    show_table(
        report.calibration.filter(predictor="network").drop("predictor"),
        title="\nThe network's calibration",
    )
