"""The options that let a model abstain, and the funnel that every run reports."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ptree.predict.evaluation.predictions import Advice


class Mode(StrEnum):
    ALWAYS = "always"
    ADVISE = "advise"


@dataclass(frozen=True)
class Advising:
    mode: Annotated[Mode, typer.Option(help="Always answer, or advise: abstain where unsure.")] = (
        Mode.ALWAYS
    )
    max_error: Annotated[
        float | None,
        typer.Option(min=0, help="Advise up to this expected error.  [default: the ratings' SD]"),
    ] = None
    min_ratings: Annotated[
        int | None,
        typer.Option(min=0, help="Advise users with at least so many ratings.  [default: 20]"),
    ] = None

    def advice(self) -> "Advice | None":
        """Either limit implies the mode."""
        from ptree.predict.evaluation.predictions import Advice

        if self.min_ratings is not None:
            return Advice(self.max_error, self.min_ratings)
        is_asked = self.mode == Mode.ADVISE or self.max_error is not None
        return Advice(self.max_error) if is_asked else None


def funnel_line(funnel: Mapping[str, float]) -> str:
    return ", ".join(f"{step.replace('_', ' ')} {left:,.1f}" for step, left in funnel.items())
