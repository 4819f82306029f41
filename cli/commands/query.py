"""`ptree query`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ptree.cli.options import Json, Output, Plot, Threads, grouped
from ptree.cli.output import deliver, show, show_json
from ptree.cli.reading import Reading
from ptree.errors import InputError

if TYPE_CHECKING:
    from ptree.query.selection import Selection


@dataclass(frozen=True)
class Listing:
    rows: Annotated[bool, typer.Option("--rows", help="List the rows, as CSV.")] = False
    select: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="List only this column. Repeats.")
    ] = None
    limit: Annotated[int | None, typer.Option(min=0, help="List only the first rows.")] = None


@dataclass(frozen=True)
class Viewing:
    view: Annotated[bool, typer.Option("--view", help="Print the P-tree as a tree.")] = False
    plot: Plot = None
    fanout: Annotated[int, typer.Option(min=2, help="Children of a node in the tree view.")] = 4
    depth: Annotated[int, typer.Option(min=0, help="Levels below the root to show.")] = 3


@grouped
def command(
    data: Annotated[str, typer.Argument(help="CSV, Parquet, a saved table, or ratings.")],
    listing: Listing,
    viewing: Viewing,
    reading: Reading,
    expression: Annotated[
        str, typer.Argument(help="""Such as '(a > 3) & ~(b == 1)'.  [default: every row]""")
    ] = "",
    aggregate: Annotated[
        list[str] | None,
        typer.Option("-a", "--aggregate", help="Such as 'mean(a)', over the rows. Repeats."),
    ] = None,
    ratings: Annotated[
        bool, typer.Option("--ratings", help="Read DATA as ratings, not as a plain table.")
    ] = False,
    decimals: Annotated[
        int | None, typer.Option(min=0, help="Round a table's fractions to this many decimals.")
    ] = None,
    output: Output = None,
    json: Json = False,
    threads: Threads = None,
) -> None:
    """Count, list or aggregate the rows that an expression in P-tree algebra picks.

    Ratings have the columns user, item, rating and date; item("50") is one item's ratings over
    the users, and user("196") one user's over the items. -o writes CSV, .parquet, a saved table
    (.ptree) or the rows' numbers as a portable bitmap (.roaring).
    """
    from ptree.files.container import is_container
    from ptree.query.selection import Selection, answer
    from ptree.query.source import StoreSource, open_source
    from ptree.query.syntax import Query

    query = Query(expression) if expression.strip() else None
    aggregates = [Query(text) for text in aggregate or []]
    names_members = any(part.calls("item", "user") for part in [query, *aggregates] if part)
    is_ratings = (
        ratings
        or names_members
        or reading != Reading(date_order=reading.date_order)
        or Path(data).is_dir()
    )
    if is_ratings and not is_container(data):
        source: Any = StoreSource(reading.store(data))
    else:
        source = open_source(data, decimals, reading.date_order)
    found = answer(query, source)
    lists = listing != Listing()
    if not isinstance(found, Selection):
        if aggregates or lists or viewing.view or viewing.plot:
            raise InputError("the expression is an aggregate, so it picks no rows to work on")
        results = {expression.strip(): found}
    elif aggregates:
        if lists:
            raise InputError("ask for rows or for aggregates, not both")
        results = {part.text: found.aggregate(part) for part in aggregates}
    else:
        results = _picked(found, listing, output)
        output = None
    if isinstance(found, Selection):
        results = _viewed(found, viewing, results)
    _report(results, output, json, getattr(source, "store", None))


def _picked(found: "Selection", listing: Listing, output: Path | None) -> dict[str, Any]:
    if output is not None:
        found.save(output, listing.select, listing.limit)
    elif listing != Listing():
        return {"rows": found.rows(listing.select, listing.limit)}
    return {"count": found.tree.count()}


def _viewed(found: "Selection", viewing: Viewing, results: dict[str, Any]) -> dict[str, Any]:
    from ptree.files.plots import save_plot

    if not (viewing.view or viewing.plot):
        return results
    view = found.tree.view(viewing.fanout, viewing.depth)
    if viewing.plot:
        save_plot(view.plot(), viewing.plot)
    return results | {"view": view} if viewing.view else results


def _report(results: dict[str, Any], output: Path | None, json: bool, store: Any) -> None:
    """One value alone, several as a row of CSV, and tables as CSV."""
    import polars as pl

    view = results.pop("view", None)
    tables = [value for value in results.values() if isinstance(value, pl.DataFrame)]
    if tables and len(results) > 1 and (output or not json):
        raise InputError("an aggregate that gives a table must be the only one, except in --json")
    if output or (not json and (tables or len(results) > 1)):
        texts = {name: [None if v is None else str(v)] for name, v in results.items() if not tables}
        deliver(tables[0] if tables else pl.DataFrame(texts), output)
    elif not json:
        [value] = results.values()
        show("null" if value is None else str(value))
    if json:
        show_json(results | ({"view": view.to_frame()} if view else {}), store)
    elif view:
        show(repr(view))
