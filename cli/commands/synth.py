"""ptree synth"""

from typing import Annotated

import typer

from ptree.cli.options import Json, RequiredOutput, Seed, Threads, grouped
from ptree.cli.written import report_written


def _count(text: str) -> int:
    """1000000, 1e6 or 1M."""
    number = float(text.lower().replace(",", "").replace("k", "e3").replace("m", "e6"))
    if not number.is_integer():
        raise ValueError(text)
    return int(number)


@grouped
def command(
    output: RequiredOutput,
    ratings: Annotated[
        int, typer.Option(parser=_count, metavar="N", help="How many, as in 50000 or 10M.")
    ],
    users: Annotated[int | None, typer.Option(help="[default: in Netflix's proportion]")] = None,
    items: Annotated[int | None, typer.Option(help="[default: in Netflix's proportion]")] = None,
    levels: Annotated[int, typer.Option(help="Ratings run from 1 to this.")] = 5,
    skew: Annotated[float, typer.Option(help="1 is Netflix's; 0 makes all alike.")] = 1.0,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Generate Netflix-shaped ratings, a probe and titles, in a folder."""
    from ptree.datasets.generated import check_folder, write_generated
    from ptree.synth.generator import synthesize

    check_folder(output)
    data = synthesize(ratings, users=users, items=items, levels=levels, skew=skew, seed=seed)
    write_generated(data, output)
    report_written(data.store, output, json, probe=len(data.probe), seed=seed)
