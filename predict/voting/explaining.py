"""Why a prediction came out as it did."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from ptree.errors import InputError
from ptree.files.plots import drawing
from ptree.predict.models.model import AnyModel
from ptree.predict.voting import polling
from ptree.predict.voting.ballots import cast
from ptree.predict.voting.field import Field
from ptree.predict.voting.models import Voting
from ptree.predict.voting.similarities import SIMILARITIES
from ptree.store.ids import UNKNOWN
from ptree.store.pairs import Cells, Pairs
from ptree.store.rows import Axis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_VOTER_COLUMNS = pl.Schema(
    {
        "side": pl.String,
        "voter": pl.String,
        "title": pl.String,
        "rating": pl.Float64,
        "co_support": pl.Int64,
        "weight": pl.Float64,
        "deviation": pl.Float64,
        "contribution": pl.Float64,
    }
)
_FUNNEL_COLUMNS = pl.Schema({"side": pl.String, "step": pl.String, "left": pl.Float64})
_PLOTTED_VOTERS = 20


class Explanation(NamedTuple):
    """prediction = base + the voters' contributions + clipping"""

    prediction: float
    base: float
    clipping: float
    voters: pl.DataFrame  # the largest contribution first
    funnel: pl.DataFrame

    def plot(self) -> "Figure":
        shown, steps = self.voters.head(_PLOTTED_VOTERS).reverse(), self.funnel.reverse()
        names = shown.select(pl.coalesce("title", pl.col("side") + " " + pl.col("voter")))
        labels = names.to_series().str.replace_all(r"\p{Cc}", " ").str.slice(0, 40)
        with drawing(11, 5.5) as figure:
            funnel, votes = figure.subplots(1, 2, width_ratios=[2, 3])
            bars = funnel.barh((steps["side"] + ": " + steps["step"]).to_list(), steps["left"])
            funnel.bar_label(bars, fmt="%.6g", padding=3)
            funnel.set(title="Members left", xmargin=0.15)
            colours = ["tab:blue" if part > 0 else "tab:red" for part in shown["contribution"]]
            votes.barh(range(len(shown)), shown["contribution"], color=colours)
            votes.set_yticks(range(len(shown)), labels.to_list())
            title = f"From a base of {self.base:.3f} to {self.prediction:.3f}"
            votes.set(title=title, xlabel="contribution")
            votes.locator_params(axis="x", nbins=6)
        return figure

    def _repr_html_(self) -> str:
        summary = f"<p>Prediction {self.prediction:.4f}, from a base of {self.base:.4f}</p>"
        return summary + self.funnel._repr_html_() + self.voters._repr_html_()


class _Parts(NamedTuple):
    base: float
    voters: pl.DataFrame
    funnel: list[tuple[str, str, float]]


def explain(model: AnyModel, user: Any, item: Any, date: Any = None) -> Explanation:
    """A model that does not vote is explained by its biases and what it adds to them."""
    cells = model.store.cells(Pairs.of(user, item, date))
    if cells.size != 1:
        raise InputError("explain takes one user and one item")
    answers = model.answer(cells)
    prediction, is_known = float(answers.predictions[0]), len(answers.estimates.scores)
    if is_known and isinstance(model, Voting):
        base, voters, funnel = _both_sides(model, cells)
    else:
        score = answers.estimates.scores if is_known else model.fall_back(cells)
        base, voters, funnel = _terms(model, cells, float(score[0]))
    voters = voters.sort(pl.col("contribution").abs(), descending=True, maintain_order=True)
    clipping = prediction - base - float(voters["contribution"].sum())
    steps = pl.DataFrame(funnel, _FUNNEL_COLUMNS, orient="row")
    return Explanation(prediction, base, clipping if abs(clipping) > 1e-12 else 0.0, voters, steps)


def _both_sides(model: Voting[Any], cells: Cells) -> _Parts:
    sides = [_side(field, cells) for field in model.fields]
    shares = model.shares(np.array([[len(side.voters)] for side in sides]))[:, 0]
    voters = pl.concat(
        side.voters.with_columns(pl.col("contribution") * share)
        for side, share in zip(sides, shares, strict=True)
    )
    base = float(shares @ np.array([side.base for side in sides]))
    return _Parts(base, voters, [step for side in sides for step in side.funnel])


def _side(field: Field, cells: Cells) -> _Parts:
    poll, store, noun = polling.poll(field, cells), field.store, field.axis.noun
    ballots, numbers = cast(field, cells, poll), poll.panels.voters
    tally, is_item = ballots.tally(), field.axis == Axis.ITEM
    voters = {
        "side": [noun] * len(numbers),
        "voter": store.ids(field.axis)[numbers],
        "title": store.titles["title"].gather(numbers) if is_item else [None] * len(numbers),
        "rating": ballots.ratings,
        "co_support": poll.overlap(field, SIMILARITIES["co-support"]).n,
        "weight": ballots.weights,
        "deviation": ballots.deviations,
        "contribution": ballots.weights * ballots.deviations / tally.divisor,
    }
    steps = poll.funnel | {"voted": tally.voted}
    funnel = [(noun, step.replace("_", " "), float(left[0])) for step, left in steps.items()]
    table = pl.DataFrame(voters, schema=_VOTER_COLUMNS).filter(pl.col("weight") != 0)
    return _Parts(float(ballots.bases[0]), table, funnel)


def _terms(model: AnyModel, cells: Cells, score: float) -> _Parts:
    biases, nobody = model.biases, np.array([UNKNOWN])
    terms = {
        "user's bias": biases.score(cells._replace(items=nobody))[0] - biases.mean,
        "item's bias": biases.score(cells._replace(users=nobody))[0] - biases.mean,
        f"the rest of {model.name}": score - biases.score(cells)[0],
    }
    rows = [{"title": name, "contribution": part} for name, part in terms.items() if part]
    return _Parts(biases.mean, pl.DataFrame(rows, schema=_VOTER_COLUMNS), [])
