import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from ptree.cli.fitting import Fitting
from ptree.cli.listing import Listing, show_list
from ptree.cli.options import DataOrModel, Json, Output, Plot, grouped
from ptree.cli.output import deliver, show_json, show_table
from ptree.cli.reading import Reading
from ptree.cli.terminal import printable
from ptree.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from ptree.predict.models.model import AnyModel
    from ptree.predict.onboarding.interview import Interview, Question
    from ptree.store.store import Store

_SIMULATED_MODEL = "als"
_SHORTHANDS = {"": "not-seen", "n": "not-seen", "x": "not-interested"}


class Outcome(NamedTuple):
    table: "pl.DataFrame"
    report: dict[str, Any]
    store: "Store"
    model: "AnyModel | None"


@grouped
def command(
    data: DataOrModel,
    listing: Listing,
    fitting: Fitting,
    reading: Reading,
    questions: Annotated[int, typer.Option(min=1, help="How many to ask.")] = 20,
    adaptive: Annotated[
        bool, typer.Option("--adaptive/--fixed", help="Whether answers choose the next question.")
    ] = True,
    only_list: Annotated[
        bool, typer.Option("--list", help="Print the fixed list, and ask nothing.")
    ] = False,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Measure each list's error on held-out users.")
    ] = False,
    users: Annotated[int, typer.Option(min=1, help="How many the simulation holds out.")] = 1000,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Ask a new user about a few items, and then recommend. Or simulate such interviews."""
    if only_list and simulate:
        raise InputError("give --list or --simulate, and not both")
    if plot and not simulate:
        raise InputError("--plot draws the simulation: give --simulate too")
    started = time.perf_counter()
    if simulate:
        outcome = _simulated(data, fitting, reading, questions, users, plot)
    elif only_list:
        outcome = _listed(reading.store(data), questions)
    else:
        options, model = listing.options(), fitting.fitted(data, reading, default="picks")
        outcome = _interviewed(model, questions, adaptive, options)
    if output:
        deliver(outcome.table, output)
    if json:
        report = outcome.report | {"seconds": time.perf_counter() - started}
        show_json(report, outcome.store, outcome.model)
    elif not output:
        (show_table if only_list or simulate else show_list)(outcome.table)


def _listed(store: "Store", questions: int) -> Outcome:
    from ptree.predict.onboarding.interview import fixed_list

    table = fixed_list(store, questions)
    return Outcome(table, {"questions": table}, store, None)


def _simulated(
    data: str, fitting: Fitting, reading: Reading, questions: int, users: int, plot: Path | None
) -> Outcome:
    from ptree.files.plots import save_plot
    from ptree.predict.onboarding.simulation import error_plot, simulate_onboarding

    saved = fitting.saved(data, reading)
    model = saved or fitting.unfitted(_SIMULATED_MODEL)
    store = saved.store if saved else fitting.training(reading.store(data), reading)
    curves = simulate_onboarding(model, store, questions, users)
    if plot:
        save_plot(error_plot(curves), plot)
    return Outcome(curves, {"curves": curves}, store, model)


def _interviewed(
    model: "AnyModel", questions: int, adaptive: bool, options: dict[str, Any]
) -> Outcome:
    from ptree.predict.onboarding.interview import Interview
    from ptree.predict.ranking.lists import recommend
    from ptree.runtime.progress import Listener, listening, note

    interview, (low, high) = (
        Interview(model.store, adaptive, model.engine),
        model.store.rating_range,
    )
    with listening(Listener()):  # a wrong filter is refused now, and not after the answers
        recommend(model, {}, **options)
    note(f"Rate from {low:g} to {high:g}. Enter: haven't seen it. x: not interested. q: finish.")
    for count in range(1, questions + 1):
        question = interview.question()
        if question is None or not _ask(interview, question, f"{count}/{questions}"):
            break
    picks = recommend(model, interview.answers, **options)
    answers = {item: getattr(answer, "name", answer) for item, answer in interview.answers.items()}
    return Outcome(picks, {"answers": answers, "recommendations": picks}, model.store, model)


def _ask(interview: "Interview", question: "Question", place: str) -> bool:
    """Until the answer is valid. False if the user stops instead."""
    from ptree.runtime.progress import note

    while True:
        typer.echo(printable(f"{place} {question.title}? "), nl=False, err=True)
        line = sys.stdin.readline()
        if not (line and sys.stdin.isatty()):
            typer.echo(printable(line.strip()), err=True)  # what a terminal would have echoed
        typed = line.strip().lower()
        if not line or typed in ("q", "quit"):
            return False
        try:
            interview.answer(question.item, _SHORTHANDS.get(typed, typed))
        except InputError as error:
            note(str(error))
        else:
            return True
