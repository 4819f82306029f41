"""The benchmark as a picture: for each workload, how far each contestant is from the best."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ptree.bench.contest import Contest
from ptree.files.plots import drawing

_PANELS_ACROSS = 3
_DARKEST = 1000  # times the best


def picture(contests: Sequence[Contest]) -> Figure:
    across = min(len(contests), _PANELS_ACROSS if len(contests) != 4 else 2)
    bands = [contests[start : start + across] for start in range(0, len(contests), across)]
    heights = [1.3 + 0.23 * max(len(contest.operations) for contest in band) for band in bands]
    with drawing(5.6 * across + 1, sum(heights) + 0.4) as figure:
        grid = figure.add_gridspec(len(bands), across, height_ratios=heights)
        for place, contest in enumerate(contests):
            image = _panel(figure.add_subplot(grid[place]), contest)
        label = "times the best of the row"
        figure.colorbar(image, ax=figure.axes, label=label, format="%g", aspect=30, extend="max")
    return figure


def _ratios(contest: Contest) -> Any:
    rows = [
        {name: timing.seconds for name, timing in contest.of(operation).items() if timing.is_right}
        for operation in contest.operations
    ]
    costs = np.array(
        [
            [row.get(name) or math.nan for name in contest.contestants]
            for row in (*rows, contest.bytes_a_value)
        ]
    )
    return costs / np.nanmin(costs, axis=1, keepdims=True)


def _panel(axes: Any, contest: Contest) -> Any:
    ratios = _ratios(contest)
    image = axes.imshow(ratios, cmap="YlOrRd", norm=LogNorm(1, _DARKEST), aspect="auto")
    for (row, column), ratio in np.ndenumerate(ratios):
        label = "-" if math.isnan(ratio) else f"{ratio:.1f}" if ratio < 10 else f"{ratio:,.0f}"
        style = {"color": "white" if ratio > 100 else "black", "fontsize": 8}
        weight = "bold" if ratio == 1 else "normal"
        axes.text(column, row, label, ha="center", va="center", weight=weight, **style)
    names = [name.replace(" ", "\n") for name in contest.contestants]
    axes.set_xticks(range(len(names)), names, fontsize=8)
    axes.set_yticks(range(len(ratios)), [*contest.operations, "memory"], fontsize=8)
    axes.set_title(f"{contest.name}\n{contest.shape}", loc="left", fontsize=9)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(visible=False)
    return image
