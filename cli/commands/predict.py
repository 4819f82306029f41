import time
from enum import StrEnum
from typing import Annotated, Any

import typer

from ptree.cli.advising import Advising, funnel_line
from ptree.cli.cluster import Cluster
from ptree.cli.fitting import Fitting
from ptree.cli.options import DataOrModel, Json, Output, grouped
from ptree.cli.output import deliver, show_json
from ptree.cli.reading import Reading
from ptree.runtime.progress import note


class Format(StrEnum):
    CSV = "csv"
    NETFLIX = "netflix"


@grouped
def command(
    data: DataOrModel,
    pairs_file: Annotated[
        str, typer.Option("-i", "--input", metavar="PAIRS", help="What to predict.")
    ],
    fitting: Fitting,
    advising: Advising,
    reading: Reading,
    output: Output = None,
    format: Annotated[Format | None, typer.Option(help="[default: that of the pairs]")] = None,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Add each prediction's expected error.")
    ] = False,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Predict a rating for each pair of a user and an item."""
    from ptree.predict.cluster.jobs import using_cluster
    from ptree.predict.evaluation.predictions import predictions

    started = time.perf_counter()
    with using_cluster(cluster):
        model, pairs = fitting.fitted_for(data, reading, lambda: reading.pairs(pairs_file))
        seconds = {"read_and_fit": time.perf_counter() - started}
        result = predictions(model, pairs, confidence=confidence, advice=advising.advice())
    adds_columns = result.expected_errors is not None
    in_blocks = format == Format.NETFLIX if format else pairs.in_blocks and not adds_columns
    if output or not json:
        deliver(result.submission() if in_blocks else result.table(), output, as_lines=in_blocks)
    summary = result.summary()
    _note_summary(summary)
    if json:
        rows = {} if output else {"predictions": result.table()}
        seconds["predict"] = result.seconds
        show_json(summary | {"seconds": seconds} | rows, model.store, model)


def _note_summary(summary: dict[str, Any]) -> None:
    flags = "".join(f", {count:,} {flag}" for flag, count in summary["flags"].items())
    note(f"predicted {summary['pairs']:,} pairs: {summary['fallbacks']:.2%} fell back{flags}")
    if summary["funnel"]:
        note(f"mean funnel: {funnel_line(summary['funnel'])}")
    if "rmse" in summary:
        note(f"RMSE {summary['rmse']:.4f}, MAE {summary['mae']:.4f}")
    elif summary["seen_in_training"]:
        note(f"not scored: the model was trained on {summary['seen_in_training']:,} of these pairs")
