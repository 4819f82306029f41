"""ptree build"""

from dataclasses import asdict
from typing import Annotated

import typer

from ptree.cli.options import Json, RequiredOutput, Threads, grouped
from ptree.cli.reading import Reading
from ptree.cli.written import report_written


@grouped
def command(
    data: Annotated[list[str], typer.Argument(help="Rating files, folders of them, or stores.")],
    output: RequiredOutput,
    reading: Reading,
    append: Annotated[bool, typer.Option("--append", help="Add to the store at -o.")] = False,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Read ratings once, into a store that opens at once."""
    from ptree.datasets import stores

    if append:
        store = stores.append(output, *data, **asdict(reading))
    else:
        store = stores.build(output, *data, **asdict(reading))
    report_written(store, output, json)
