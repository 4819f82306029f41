"""ptree split"""

from typing import Annotated, Literal

import typer

from ptree.cli.options import Data, Json, RequiredOutput, Seed, Threads, grouped
from ptree.cli.output import show_json, show_table
from ptree.cli.reading import Reading


@grouped
def command(
    data: Data,
    output: RequiredOutput,
    reading: Reading,
    share: Annotated[
        float | None, typer.Option(help="Test on this random share.  [default: 0.2]")
    ] = None,
    folds: Annotated[int | None, typer.Option(metavar="K", help="Make K random folds.")] = None,
    last: Annotated[
        int | None, typer.Option(metavar="N", help="Test on each user's last N ratings.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Test on the ratings from this date on.")
    ] = None,
    probe: Annotated[str | None, typer.Option(metavar="FILE", help="Test on these pairs.")] = None,
    format: Annotated[Literal["csv", "tsv", "parquet"], typer.Option(help="Of the files.")] = "csv",
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Part the ratings into training and test files, in a folder."""
    from ptree.datasets.splits import split, write_splits

    store, pairs = reading.store(data), reading.pairs(probe) if probe else None
    splits = split(store, share=share, folds=folds, last=last, since=since, probe=pairs, seed=seed)
    written = write_splits(splits, output, format, folds is not None, [data, probe or data])
    files = [{"file": str(path), "ratings": size} for path, size in written]
    if json:
        show_json({"files": files, "seed": seed}, store)
    else:
        show_table(files)
