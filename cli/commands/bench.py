"""`ptree bench`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ptree.cli.options import Json, Output, Plot, Seed, Threads, grouped
from ptree.cli.output import deliver, show, show_json, show_table
from ptree.cli.reading import Reading

if TYPE_CHECKING:
    from ptree.bench.workloads import Workload

_WRONG_ANSWER = 1
_GENERATED_SETS, _READ_SETS = 8, 200

command = typer.Typer(help="Measure data structures against each other.", no_args_is_help=True)


@dataclass(frozen=True)
class Generating:
    size: Annotated[int, typer.Option(min=1, help="Positions of a generated set.")] = 1_000_000
    density: Annotated[
        list[float] | None, typer.Option(help="Share of the positions in a set. Repeats.")
    ] = None
    run_length: Annotated[
        list[float] | None, typer.Option(help="Mean length of a cluster of members. Repeats.")
    ] = None
    rows: Annotated[int, typer.Option(min=1, help="Rows of a generated column.")] = 4_000_000
    bits: Annotated[int, typer.Option(min=1, max=31, help="Width of its values.")] = 12
    sortedness: Annotated[
        list[float] | None, typer.Option(help="Share of its rows that are in order. Repeats.")
    ] = None
    seed: Seed = 0

    def workloads(self, sets: int, or_default: bool) -> Iterator["Workload"]:
        from ptree.bench.workloads import generated_sets, generated_values

        shapes, orders = [(0.001, 1.0), (0.2, 1.0), (0.05, 500.0)], [0.0, 0.99, 1.0]
        if self.density or self.run_length or self.sortedness or not or_default:
            densities = self.density or ([0.05] if self.run_length else [])
            shapes = [(density, run) for density in densities for run in self.run_length or [1.0]]
            orders = self.sortedness or []
        for density, run_length in shapes:
            yield generated_sets(self.size, density, run_length, sets, self.seed)
        for order in orders:
            yield generated_values(self.rows, self.bits, order, self.seed)


@command.command()
@grouped
def bitmaps(
    generating: Generating,
    files: Annotated[
        list[str] | None,
        typer.Argument(
            help="Stores; or integer lists or roaring files, loose, zipped or in folders."
        ),
    ] = None,
    ratings: Annotated[
        str | None, typer.Option(metavar="DATA", help="A rating file, for its supports.")
    ] = None,
    sets: Annotated[
        int | None,
        typer.Option(
            min=1, help=f"[default: {_GENERATED_SETS} generated, up to {_READ_SETS} read]"
        ),
    ] = None,
    repeats: Annotated[int, typer.Option(min=2, help="Samples of each time.")] = 5,
    memory: Annotated[
        float, typer.Option(min=0, metavar="GB", help="Leave out a contestant that needs more.")
    ] = 1.0,
    output: Output = None,
    plot: Plot = None,
    json: Json = False,
    threads: Threads = None,
) -> None:
    """Time bitmaps and column indexes, and check their answers.

    Without files or shapes, it generates sparse, dense and clustered sets, and shuffled and
    sorted columns. -o writes every figure as CSV or Parquet.
    """
    from ptree.bench import report, workloads
    from ptree.files.plots import save_plot

    chosen = list(workloads.of_paths(files or [], sets or _READ_SETS))
    if ratings is not None:
        chosen += workloads.of_store(
            Reading().store(ratings), Path(ratings).name, sets or _READ_SETS
        )
    chosen += generating.workloads(sets or _GENERATED_SETS, or_default=not chosen)
    found = report.benchmark(chosen, repeats, memory)
    if json:
        settings = asdict(generating) | {"sets": sets, "repeats": repeats, "memory": memory}
        show_json(found.to_dict() | {"settings": settings})
    else:
        show("The median time of one operation ± half the range of its samples; * is the best.")
        show("A dash is work that would need more memory than --memory allows.")
        for contest in found.contests:
            show_table(report.table(contest), title=f"\n{report.heading(contest)}")
            show("\n".join(report.verdict(contest)))
    if output is not None:
        deliver(found.to_frame(), output)
    if plot is not None:
        save_plot(found.plot(), plot)
    if not found.is_right:
        raise typer.Exit(_WRONG_ANSWER)
