from enum import StrEnum
from typing import Annotated

import typer

from ptree.cli.fitting import Fitting
from ptree.cli.options import DataOrModel, Json, Output, grouped
from ptree.cli.output import deliver, show_json, show_table
from ptree.cli.reading import Reading
from ptree.errors import InputError


class Everyone(StrEnum):
    ITEMS = "items"
    USERS = "users"


@grouped
def command(
    data: DataOrModel,
    fitting: Fitting,
    reading: Reading,
    item: Annotated[list[str] | None, typer.Option(metavar="ID", help="Of this item.")] = None,
    user: Annotated[list[str] | None, typer.Option(metavar="ID", help="Of this user.")] = None,
    everyone: Annotated[Everyone | None, typer.Option("--all", help="Of all of these.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many neighbours.")] = 10,
    by: Annotated[
        str | None, typer.Option(metavar="SIMILARITY", help="Such as pearson or whole-cosine.")
    ] = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """List the nearest neighbours of an item, a user or all of them."""
    from ptree.predict.voting.similar import similar

    if sum(map(bool, (item, user, everyone))) != 1:
        raise InputError("give one of --item ID, --user ID, --all items and --all users")
    axis = "user" if user or everyone == Everyone.USERS else "item"
    model = fitting.saved(data, reading)
    if model is None and (fitting.model or fitting.config or fitting.assignments):
        model = fitting.fitted(data, reading, default=f"{axis}-vote")
    store = model.store if model else fitting.training(reading.store(data), reading)
    table = similar(model or store, item or user, axis=axis, top=top, by=by, engine=fitting.engine)
    if output or (everyone and not json):
        deliver(table, output)
    if json:
        show_json({"by": by} | ({} if output else {"neighbours": table}), store, model)
    elif not (output or everyone):
        show_table(table)
