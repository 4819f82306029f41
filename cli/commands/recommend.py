import io
import sys
import time
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ptree.cli.fitting import Fitting
from ptree.cli.listing import Listing, show_list
from ptree.cli.options import DataOrModel, Json, Output, grouped
from ptree.cli.output import deliver, show_json
from ptree.cli.reading import Reading
from ptree.errors import InputError

if TYPE_CHECKING:
    import polars as pl


@grouped
def command(
    data: DataOrModel,
    listing: Listing,
    fitting: Fitting,
    reading: Reading,
    user: Annotated[str | None, typer.Option(metavar="ID", help="A user in the data.")] = None,
    ratings: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A newcomer's ratings, each after an ID or a title."),
    ] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every user, as CSV.")] = False,
    output: Output = None,
    json: Json = False,
) -> None:
    """List the best items that a user has not seen. The default model is picks."""
    import polars as pl

    from ptree.predict.ranking.lists import lists_in_blocks, recommend
    from ptree.predict.ranking.newcomers import read_answers

    if (user is not None) + (ratings is not None) + everyone != 1:
        raise InputError("say whom the list is for, with one of --user, --ratings and --all")
    options, started = listing.options(), time.perf_counter()
    model = fitting.fitted(data, reading, default="picks")
    fitted = time.perf_counter()
    if everyone:
        blocks: Iterable[pl.DataFrame] = lists_in_blocks(model, **options)
    else:
        whom = user if ratings is None else read_answers(ratings, model.store.clicks)
        blocks = [recommend(model, whom, **options)]
    report: dict[str, Any] = {}
    if output is not None or (everyone and not json):
        report["rows"] = _stream(blocks, output)
    elif json:
        report["recommendations"] = pl.concat(blocks)
    else:
        show_list(pl.concat(blocks))
    if json:
        report["seconds"] = {"model": fitted - started, "lists": time.perf_counter() - fitted}
        show_json(report, model.store, model)


def _stream(blocks: Iterable["pl.DataFrame"], output: Path | None) -> int:
    """Write the blocks as they come, where the format allows it, and count their rows."""
    import polars as pl

    from ptree.files.atomic import replacing
    from ptree.files.tables import write_csv

    if sys.stdout.isatty() if output is None else output.suffix.lower() == ".parquet":
        deliver(table := pl.concat(blocks), output)
        return len(table)
    rows = 0
    with nullcontext(sys.stdout.buffer) if output is None else replacing(output) as file:
        for place, block in enumerate(blocks):
            write_csv(block, text := io.BytesIO(), include_header=not place)
            file.write(text.getbuffer())
            rows += len(block)
    return rows
