"""ptree export"""

from pathlib import Path
from typing import Annotated

import typer

from ptree.cli.options import DataOrModel, Json, RequiredOutput, Threads, grouped
from ptree.cli.reading import Reading
from ptree.cli.written import report_written


@grouped
def command(
    data: DataOrModel,
    output: RequiredOutput,
    reading: Reading,
    format: Annotated[
        str | None,
        typer.Option(metavar="csv|tsv|parquet|netflix", help="[default: by the file's name]"),
    ] = None,
    titles_to: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the titles too.")
    ] = None,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Write the ratings as a table."""
    from ptree.datasets.writing import export, write_titles

    store = reading.store(data)
    if titles_to is not None:
        write_titles(store, titles_to)
    export(store, output, format)
    report_written(store, output, json)
