from typing import Annotated

import typer

from ptree.cli.advising import Advising, funnel_line
from ptree.cli.cluster import Cluster
from ptree.cli.fitting import Fitting
from ptree.cli.options import Data, Json, Plot, grouped
from ptree.cli.output import show_json, show_table
from ptree.cli.reading import Reading
from ptree.predict.models.registry import DEFAULT_MODEL
from ptree.runtime.progress import note


@grouped
def command(
    data: Data,
    fitting: Fitting,
    advising: Advising,
    reading: Reading,
    test: Annotated[
        str | None, typer.Option(metavar="FILE", help="The test set.  [default: a random tenth]")
    ] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Cross-validate instead.")] = None,
    sample: Annotated[int | None, typer.Option(min=1, help="Score only so many pairs.")] = None,
    top: Annotated[
        int | None, typer.Option(min=1, help="Add precision, recall and nDCG of lists this long.")
    ] = None,
    water: Annotated[
        float | None, typer.Option(min=1e-9, help="The RMSE to beat.  [default: the baseline's]")
    ] = None,
    asymmetry: Annotated[
        float, typer.Option(min=0, help="The weight of over-predictions in the asymmetric error.")
    ] = 2.0,
    plot: Plot = None,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Compare models on held-out ratings: one row for each -m and each -c."""
    from ptree.files.plots import save_plot
    from ptree.predict.cluster.jobs import using_cluster
    from ptree.predict.evaluation.contest import Rules, evaluate
    from ptree.predict.evaluation.plots import plot_errors

    store = reading.store(data)
    models = fitting.each(data, "picks" if store.clicks else DEFAULT_MODEL)
    rules = Rules(sample, top, water, asymmetry, advising.advice(), bool(plot), fitting.seed)
    pairs = store.completed(reading.pairs(test)) if test else None
    with using_cluster(cluster):
        evaluation = evaluate(
            fitting.training(store, reading),
            models,
            test=pairs,
            folds=folds,
            known=fitting.known_pairs(reading),
            holds_out=fitting.holdout != "none",
            rules=rules,
        )
    if plot:
        save_plot(plot_errors(evaluation), plot)
    for label, funnel in evaluation.funnels.items():
        note(f"mean funnel of {label}: {funnel_line(funnel)}")
    if not json:
        show_table(evaluation.table)
        return
    results = {"models": evaluation.table, "splits": evaluation.by_split}
    settings = {label: model.recipe for label, model in models.items()}
    run = {"settings": settings, "seed": fitting.seed, "engine": fitting.engine}
    show_json({**results, "funnels": evaluation.funnels, **run}, store)
