"""The tree view of a P-tree: counts and purity of its positions, split again and again."""

from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from ptree.errors import InputError
from ptree.files.plots import drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ptree.bitmaps.tree import PTree

MOST_NODES = 100_000

_COLOURS = {"pure 0": "#eeeeee", "mixed": "#9ecae1", "pure 1": "#08519c"}
_PLOT_CHARACTERS = 100  # that fit across the plot


class Node(NamedTuple):
    """The positions from `start` up to, but without, `stop`."""

    depth: int
    start: int
    stop: int
    ones: int

    @property
    def purity(self) -> str:
        if not self.ones:
            return "pure 0"
        return "pure 1" if self.ones == self.stop - self.start else "mixed"


class TreeView:
    """The root spans the first power of the fan-out that holds every position.

    A mixed node has a child for each part of its span that holds a position. A pure one has none.
    """

    def __init__(self, tree: "PTree", fanout: int, depth: int) -> None:
        if fanout < 2 or depth < 0:
            raise InputError("a tree view needs a fan-out of at least 2 and a depth of at least 0")
        self._bitmap, self._fanout, self._depth = tree.to_roaring(), fanout, depth
        self._universe, span = tree.universe, 1
        while span < tree.size:
            span *= fanout
        self.nodes: list[Node] = []  # each before its children
        for node in self._descend(0, 0, span):
            self.nodes.append(node)
            if len(self.nodes) > MOST_NODES:
                raise InputError(
                    f"the tree view has over {MOST_NODES:,} nodes: lower the fan-out or the depth"
                )

    def to_frame(self) -> pl.DataFrame:
        rows = [(*node, node.purity) for node in self.nodes]
        return pl.DataFrame(rows, ["depth", "start", "stop", "count", "purity"], orient="row")

    def plot(self) -> "Figure":
        """A row of nodes for each depth, under their parents."""
        from matplotlib.patches import Patch

        depths = max(node.depth for node in self.nodes)
        with drawing(9, 1.6 + 0.45 * (depths + 1)) as figure:
            axes, size = figure.subplots(), max(self._universe.size, 1)
            for depth in range(depths + 1):
                row = [node for node in self.nodes if node.depth == depth]
                axes.broken_barh(
                    [(node.start, node.stop - node.start) for node in row],
                    (depth - 0.42, 0.84),
                    facecolors=[_COLOURS[node.purity] for node in row],
                    edgecolor="white",
                    linewidth=float(_PLOT_CHARACTERS * 2 * (row[0].stop - row[0].start) > size),
                )
            for node in self.nodes:
                label = f"{node.ones:,}"
                if (node.stop - node.start) * _PLOT_CHARACTERS >= (len(label) + 1) * size:
                    colour = "white" if node.purity == "pure 1" else "black"
                    middle = (node.start + node.stop) / 2
                    axes.text(middle, node.depth, label, ha="center", va="center", color=colour)
            axes.set(xlim=(0, size), ylim=(depths + 0.5, -0.5), yticks=range(depths + 1))
            axes.set(xlabel=f"{self._universe.noun} position", ylabel="depth")
            axes.set_title(f"Root counts at fan-out {self._fanout}", loc="left")
            axes.grid(visible=False)
            keys = [Patch(color=colour, label=name) for name, colour in _COLOURS.items()]
            figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
        return figure

    def __repr__(self) -> str:
        lines, stems, stops = [], [""], [self.nodes[0].stop]
        for node in self.nodes:
            del stems[max(node.depth, 1) :], stops[max(node.depth, 1) :]
            branch = ""
            if node.depth:
                is_last = node.stop == stops[-1]
                branch = stems[-1] + ("└─ " if is_last else "├─ ")
                stems.append(stems[-1] + ("   " if is_last else "│  "))
                stops.append(node.stop)
            lines.append(f"{branch}[{node.start}, {node.stop})  {node.ones:,}  {node.purity}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f"<pre style='line-height: 1.2'>{escape(repr(self))}</pre>"

    def _descend(self, depth: int, start: int, span: int) -> Iterator[Node]:
        stop = min(start + span, self._universe.size)
        node = Node(depth, start, stop, self._bitmap.range_cardinality(start, stop))
        yield node
        if node.purity == "mixed" and depth < self._depth:
            part = span // self._fanout
            for first in range(start, stop, part):
                yield from self._descend(depth + 1, first, part)
