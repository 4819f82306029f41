"""The options and the display of the commands that end in a list of recommendations."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ptree.cli.output import show_table
from ptree.errors import InputError

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Listing:
    top: Annotated[int, typer.Option(min=1, help="Items in a list.")] = 10
    genre: Annotated[
        list[str] | None,
        typer.Option(help="Only items of this genre. Repeat it for any of several."),
    ] = None
    year: Annotated[
        str | None,
        typer.Option(metavar="YEAR|FROM..TO", help="Only these years; an end may be open."),
    ] = None
    among: Annotated[
        str | None, typer.Option(metavar="FILE", help="Only the IDs or titles in this file.")
    ] = None
    min_support: Annotated[
        int | None,
        typer.Option(
            min=1, help="Only items with so many ratings.  [default: 1 with picks, else up to 20]"
        ),
    ] = None
    reasons: Annotated[
        int | None,
        typer.Option(min=0, help="Ratings named beside each pick.  [default: 3, or 0 with --all]"),
    ] = None

    def options(self) -> dict[str, Any]:
        """The keywords of `recommend`."""
        from ptree.predict.ranking.newcomers import read_items

        given = vars(self) | {
            "year": _years(self.year) if self.year else None,
            "among": read_items(self.among) if self.among else None,
        }
        return {name: value for name, value in given.items() if value is not None}


def _years(text: str) -> tuple[int | None, int | None]:
    match = re.fullmatch(r"(\d{1,4})|(\d{0,4})(?:\.\.|-)(\d{0,4})", text.strip())
    if not match:
        raise InputError(f"--year takes 1995, 1990..1999, 1990.. or ..1999, not {text!r}")
    first, last = (
        int(end) if end else None for end in (match[1] or match[2], match[1] or match[3])
    )
    return first, last


def show_list(picks: "pl.DataFrame") -> None:
    """One user's list, for that user to read."""
    from ptree.runtime.progress import note

    if picks.is_empty():
        note("no item is left to recommend")
        return
    order = ("rank", "item", "title", "score", "prediction", "because")
    show_table(picks.select(name for name in order if name in picks and picks[name].count()))
