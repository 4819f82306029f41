"""`ptree train`"""

import time
from typing import TYPE_CHECKING, Any

from ptree.cli.fitting import Fitting
from ptree.cli.options import Data, Json, Plot, RequiredOutput, grouped
from ptree.cli.output import show_facts, show_json
from ptree.cli.reading import Reading
from ptree.errors import InputError

if TYPE_CHECKING:
    from ptree.predict.factors.history import History


@grouped
def command(
    data: Data,
    output: RequiredOutput,
    fitting: Fitting,
    reading: Reading,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Fit a model and save it, with its ratings, in one file. --plot draws the learning curve."""
    from ptree.files.plots import save_plot

    model = fitting.unfitted()
    if plot and "history" not in model.Learned._fields:
        raise InputError(f"{model.name} has no epochs, so there is no learning curve to plot")
    store, known = fitting.training(reading.store(data), reading), fitting.known_pairs(reading)
    started = time.perf_counter()
    model.fit(store, known=known)
    seconds = time.perf_counter() - started
    model.save(output)
    history: History | None = getattr(model.learned, "history", None)
    if plot and history:
        save_plot(history.plot(model.name), plot)
    facts: dict[str, Any] = {"model": model.name, "ratings": len(store)}
    facts |= history.summary if history else {}
    facts |= {"seconds": seconds, "file": str(output), "bytes": output.stat().st_size}
    if json:
        show_json(facts | {"curve": history.curve if history else None}, store, model)
    else:
        show_facts(facts)
