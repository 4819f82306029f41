"""ptree fetch"""

from typing import Annotated

import typer

from ptree.cli.options import Json
from ptree.cli.output import show, show_json, show_table


def command(
    name: Annotated[str | None, typer.Argument(help="Such as ml-1m. Without it, a list.")] = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="Fetch from this folder instead.")
    ] = None,
    md5: Annotated[
        str | None, typer.Option(metavar="SUM", help="The checksum of a revised archive.")
    ] = None,
    json: Json = False,
) -> None:
    """Download a MovieLens set into the cache, and print its path."""
    from ptree.datasets.fetching import DATA_SETS, archive_path, fetch

    if name is not None:
        path = str(fetch(name, mirror=mirror, md5=md5))
        show_json({"path": path, "terms": DATA_SETS[name].terms}) if json else show(path)
        return
    sets = [
        {"name": name, "contents": known.contents, "fetched": archive_path(name).exists()}
        for name, known in DATA_SETS.items()
    ]
    show_json({"data_sets": sets}) if json else show_table(sets)
