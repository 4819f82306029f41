"""Plots out: PNG, SVG or PDF, by extension."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ptree.errors import InputError
from ptree.files.atomic import PathLike, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE: Any = {
    "text.parse_math": False,  # a title with two dollar signs is not a formula
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "axes.formatter.min_exponent": 7,
    "savefig.dpi": 130,
    "svg.hashsalt": "ptree",
}


def plot_format(path: PathLike) -> str:
    extension = Path(path).suffix.lower().lstrip(".")
    if extension not in ("png", "svg", "pdf"):
        raise InputError(f"cannot plot to {path}: the name must end in .png, .svg or .pdf")
    return extension


@contextmanager
def drawing(width: float = 8, height: float = 4.5) -> Iterator["Figure"]:
    """A new figure in the house style. It needs no screen, and a notebook displays it."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE):
        yield Figure(figsize=(width, height), layout="constrained")


def save_plot(figure: "Figure", path: PathLike) -> None:
    from matplotlib import rc_context

    extension = plot_format(path)
    with rc_context(_STYLE | {"text.parse_math": True}), replacing(path) as file:
        figure.savefig(file, format=extension)
