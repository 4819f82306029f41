"""`ptree train`"""

import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ptree.cli.cluster import Cluster
from ptree.cli.fitting import Fitting
from ptree.cli.options import Data, Json, Plot, RequiredOutput, grouped
from ptree.cli.output import show_facts, show_json, show_table
from ptree.cli.reading import Reading
from ptree.errors import InputError

if TYPE_CHECKING:
    from ptree.predict.factors.history import History


@grouped
def command(
    data: Data,
    output: RequiredOutput,
    fitting: Fitting,
    reading: Reading,
    confidence: Annotated[
        bool,
        typer.Option("--confidence", help="Also calibrate expected errors, which fits it twice."),
    ] = False,
    cluster: Cluster = None,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Fit a model and save it, with its ratings, in one file. --plot draws the learning curve."""
    from ptree.files.plots import save_plot
    from ptree.predict.cluster.jobs import using_cluster

    model = fitting.unfitted()
    if plot and "history" not in model.Learned._fields:
        raise InputError(f"{model.name} has no epochs, so there is no learning curve to plot")
    store, known = fitting.training(reading.store(data), reading), fitting.known_pairs(reading)
    started = time.perf_counter()
    with using_cluster(cluster):
        model.fit(store, known=known)
        if confidence:
            _ = model.calibration  # once made, it is saved with the model
    seconds = time.perf_counter() - started
    model.save(output)
    history: History | None = getattr(model.learned, "history", None)
    if plot and history:
        save_plot(history.plot(model.name), plot)
    facts: dict[str, Any] = {"model": model.name, "ratings": len(store)}
    facts |= history.summary if history else {}
    facts |= {"seconds": seconds, "file": str(output), "bytes": output.stat().st_size}
    members = getattr(model, "report", None)
    if json:
        tables = {"curve": history.curve if history else None, "members": members}
        show_json(facts | tables, store, model)
        return
    if members is not None:
        show_table(members)
    show_facts(facts)
