"""The options that say how to read a file."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ptree.store.pairs import Pairs
    from ptree.store.store import Store


@dataclass(frozen=True)
class Reading:
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="ROLES", help="As in item,user,rating or user=NAME,rating=4; or grid."
        ),
    ] = None
    scale: Annotated[
        str | None, typer.Option(metavar="LOW..HIGH", help="The lowest and highest rating.")
    ] = None
    unrated: Annotated[
        str | None, typer.Option(metavar="VALUE|none", help="The value that means no rating.")
    ] = None
    round: Annotated[
        float | None, typer.Option(metavar="STEP", help="Round ratings to multiples of this.")
    ] = None
    date_order: Annotated[
        str | None, typer.Option(metavar="dmy|mdy|ymd", help="How to read 01/02/03.")
    ] = None
    clicks: Annotated[
        bool, typer.Option("--clicks", help="The rows are bare pairs or counts, not ratings.")
    ] = False
    titles: Annotated[
        str | None, typer.Option(metavar="FILE", help="Items' titles, years and genres.")
    ] = None

    def store(self, *sources: str) -> "Store":
        from ptree.readers.ratings import read

        return read(*sources, **asdict(self))

    def pairs(self, source: str) -> "Pairs":
        from ptree.readers.pairs import read_pairs

        return read_pairs(
            source,
            columns=self.columns,
            unrated=self.unrated,
            date_order=self.date_order,
            clicks=self.clicks,
        )
