"""The option that sends a command's work to other machines."""

from typing import Annotated

import typer

Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Dask scheduler to work on, or local to start one."),
]
