"""ptree blend"""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ptree.cli.options import Json, Output, Threads, grouped
from ptree.cli.output import deliver, show_facts, show_json, show_table
from ptree.cli.reading import Reading
from ptree.errors import InputError
from ptree.runtime.progress import note

if TYPE_CHECKING:
    from ptree.predict.blending.files import Sheaf
    from ptree.predict.blending.quiz import Quiz
    from ptree.predict.blending.weighing import FileBlend


@dataclass(frozen=True)
class Reported:
    """What a contest has said of its quiz."""

    rmse: Annotated[
        list[str] | None, typer.Option(metavar="A,B,...", help="Each file's RMSE on a quiz.")
    ] = None
    mean: Annotated[float | None, typer.Option(help="The mean of the quiz's ratings.")] = None
    variance: Annotated[float | None, typer.Option(help="And their variance.")] = None
    constant: Annotated[
        list[str] | None,
        typer.Option(metavar="RATING=RMSE", help="Instead, two constant submissions' RMSEs."),
    ] = None
    quiz_size: Annotated[
        int | None, typer.Option(min=1, help="The pairs that are scored.  [default: all]")
    ] = None

    def errors(self) -> list[float]:
        return [_number(text, "--rmse") for group in self.rmse or () for text in group.split(",")]

    def quiz(self) -> "Quiz":
        from ptree.predict.blending.quiz import Quiz

        if self.constant and self.mean is None and self.variance is None:
            parts = (text.partition("=")[::2] for text in self.constant)
            errors = {_number(c, "--constant"): _number(e, "--constant") for c, e in parts}
            return Quiz.of_constants(errors, self.quiz_size)
        if self.constant or self.mean is None or self.variance is None:
            raise InputError("a quiz needs either --mean and --variance, or --constant twice")
        return Quiz(self.mean, self.variance, self.quiz_size)


@grouped
def command(
    files: Annotated[list[str], typer.Argument(help="Predictions of the same pairs.")],
    reported: Reported,
    reading: Reading,
    probe: Annotated[
        str | None, typer.Option(metavar="FILE", help="Those pairs with their ratings, in order.")
    ] = None,
    data: Annotated[
        str | None, typer.Option("--data", metavar="DATA", help="Or look their ratings up here.")
    ] = None,
    ridge: Annotated[
        float | None, typer.Option(help="The penalty λ.  [default: from the data]")
    ] = None,
    apply: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Write the blend of these instead: one for each file."),
    ] = None,
    output: Output = None,
    format: Annotated[
        Literal["csv", "netflix"] | None, typer.Option(help="[default: that of the first file]")
    ] = None,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Weigh files of predictions, on a probe with known ratings or on a quiz from its RMSEs."""
    from ptree.predict.blending.files import read_sheaf

    if apply and output is None:
        raise InputError("--apply needs a file to write: give -o")
    started = time.perf_counter()
    blend = _weighed(files, reported, reading, probe, data, ridge)
    if output is not None:
        _write(blend, read_sheaf(apply) if apply else blend.sheaf, output, format)
    facts = {"pairs": blend.sheaf.predictions.shape[1], "rmse": blend.rmse}
    facts |= {"optimism": blend.optimism, "unseen_rmse": blend.unseen_rmse, "ridge": blend.penalty}
    if json:
        record = {"weights": blend.weights, "constant": blend.constant, "members": blend.report}
        show_json(facts | record | {"seconds": time.perf_counter() - started})
    else:
        show_table(blend.report)
        optimism = f"{blend.optimism:.2g} in MSE, so expect RMSE {blend.unseen_rmse:.4f} elsewhere"
        show_facts(
            {
                "": None,
                "pairs": facts["pairs"],
                "ridge": f"{blend.penalty:.3g}",
                "optimism": optimism,
            }
        )


def _weighed(
    files: list[str],
    reported: Reported,
    reading: Reading,
    probe: str | None,
    data: str | None,
    ridge: float | None,
) -> "FileBlend":
    from ptree.predict.blending.weighing import probe_blend, quiz_blend
    from ptree.readers.options import Options

    scale = Options.of(scale=reading.scale).scale
    if reported == Reported():
        store = reading.store(data) if data else None
        how = {name: getattr(reading, name) for name in ("columns", "unrated", "date_order")}
        return probe_blend(files, probe, data=store, ridge=ridge, scale=scale, **how)
    if probe or data:
        raise InputError("blend on a probe's ratings or on a quiz's RMSEs, and not on both")
    return quiz_blend(files, reported.errors(), reported.quiz(), ridge=ridge, scale=scale)


def _write(blend: "FileBlend", sheaf: "Sheaf", output: Path, format: str | None) -> None:
    from ptree.predict.evaluation.predictions import submission_lines

    table = blend.apply(sheaf)
    in_blocks = format == "netflix" if format else sheaf.listings[0].in_blocks
    if in_blocks and "item" not in table.columns:
        raise InputError("the Netflix layout needs each pair's item, which no file gives")
    if in_blocks:
        table = submission_lines(table["item"], table["prediction"].to_numpy())
    deliver(table, output, as_lines=table.width == 1 and format != "csv")
    note(f"wrote {output}")


def _number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option} has {text!r} where it needs a number") from None
