from typing import Annotated, Any

import typer

from ptree.cli.fitting import Fitting
from ptree.cli.options import DataOrModel, Json, Plot, grouped
from ptree.cli.output import show, show_facts, show_json, show_table
from ptree.cli.reading import Reading
from ptree.runtime.progress import note


@grouped
def command(
    data: DataOrModel,
    user: Annotated[str, typer.Option(metavar="ID", help="Who asks.")],
    item: Annotated[str, typer.Option(metavar="ID", help="About what.")],
    fitting: Fitting,
    reading: Reading,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Show how one prediction came about: the funnel, the voters and their contributions."""
    from ptree.files.plots import save_plot
    from ptree.predict.voting.explaining import explain
    from ptree.store.pairs import Pairs

    model, pair = fitting.fitted_for(data, reading, lambda: Pairs.of(user, item))
    explanation, flags = explain(model, user, item, pair.dates), model.answer(pair)
    if not flags.answered[0]:
        cause = "no voter is left" if flags.has_user[0] else f"user {user} has no ratings"
        note(f"fell back: {cause if flags.has_item[0] else f'item {item} has no ratings'}")
    if plot:
        save_plot(explanation.plot(), plot)
    facts: dict[str, Any] = {"user": user, "item": item} | explanation._asdict()
    if json:
        show_json(facts, model.store, model)
        return
    voters, funnel = facts.pop("voters"), facts.pop("funnel")
    show_facts(facts | {"contributions": float(explanation.voters["contribution"].sum())})
    for table in funnel, voters:
        if len(table):
            show("")
            show_table(table.select(c.name for c in table if c.null_count() < len(c)))
