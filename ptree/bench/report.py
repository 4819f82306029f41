"""Running the benchmark, and what it found."""

import math
from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING, Any

import polars as pl

from ptree.bench import columns, dense, sets
from ptree.bench.contest import Contest, Timing, hold
from ptree.bench.workloads import Sets, Workload

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BYTES = "bytes a value"

# The first of each is the reference that the others' answers are checked against.
_SET_CONTESTANTS = (
    sets.SortedArrays,
    sets.Booleans,
    sets.PythonSets,
    sets.RoaringBitmaps,
    dense.Bitarrays,
    dense.FusedKernels,
)
_COLUMN_CONTESTANTS = (
    columns.NumpyScan,
    columns.PolarsScan,
    columns.StreamingScan,
    columns.EqualityEncoded,
    columns.RoaringSlices,
    columns.FusedSlices,
)
_UNITS = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))


def benchmark(workloads: Iterable[Workload], repeats: int = 5, gigabytes: float = 1) -> "Report":
    """Time every contestant on each workload, except those that would need more memory."""

    def contest(workload: Any) -> Contest:
        kinds: Any = _SET_CONTESTANTS if isinstance(workload, Sets) else _COLUMN_CONTESTANTS
        return hold([kind(workload) for kind in kinds], kinds[-1].name, repeats, gigabytes * 1e9)

    return Report(list(map(contest, workloads)))


class Report:
    def __init__(self, contests: list[Contest]) -> None:
        self.contests = contests

    @property
    def is_right(self) -> bool:
        return all(timing.is_right for contest in self.contests for timing in contest.timings)

    def to_frame(self) -> pl.DataFrame:
        """A row for each workload, operation and contestant."""
        return pl.DataFrame(
            {
                "workload": contest.name,
                "operation": timing.operation,
                "contestant": timing.contestant,
                "seconds": timing.seconds,
                "least": min(timing.samples),
                "most": max(timing.samples),
                "over_fastest": timing.seconds / contest.fastest(timing.operation).seconds,
                "right": timing.is_right,
                "bytes_a_value": contest.bytes_a_value[timing.contestant],
            }
            for contest in self.contests
            for timing in contest.timings
        )

    def to_dict(self) -> dict[str, Any]:
        """Everything, with each sample."""
        workloads = [
            {
                "name": contest.name,
                "shape": contest.shape,
                "bytes_a_value": contest.bytes_a_value,
                "timings": [t._asdict() | {"seconds": t.seconds} for t in contest.timings],
                "verdict": verdict(contest),
            }
            for contest in self.contests
        ]
        return {"all_right": self.is_right, "workloads": workloads}

    def plot(self) -> "Figure":
        from ptree.bench.picture import picture

        return picture(self.contests)

    def __repr__(self) -> str:
        return "\n".join(
            line
            for contest in self.contests
            for line in (heading(contest), *(f"  {sentence}" for sentence in verdict(contest)))
        )

    def _repr_html_(self) -> str:
        def section(contest: Contest) -> str:
            rows = table(contest)
            cells = [list(rows[0]), *(row.values() for row in rows)]
            body = "".join(f"<tr><td>{'</td><td>'.join(map(escape, r))}</td></tr>" for r in cells)
            notes = "".join(f"<p>{escape(sentence)}</p>" for sentence in verdict(contest))
            return f"<h4>{escape(heading(contest))}</h4><table>{body}</table>{notes}"

        return "".join(map(section, self.contests))


def heading(contest: Contest) -> str:
    return f"{contest.name}: {contest.shape}"


def table(contest: Contest) -> list[dict[str, str]]:
    """The median time of one operation, with its spread. A star marks the best of a row."""
    rows = []
    for operation in contest.operations:
        timings, best = contest.of(operation), contest.fastest(operation)
        cells = {name: _cell(timings.get(name), best) for name in contest.contestants}
        rows.append({"operation": operation, **cells})
    sizes, least = contest.bytes_a_value, min(contest.bytes_a_value.values())
    cells = {name: figure(size) + " *" * (size == least) for name, size in sizes.items()}
    return [*rows, {"operation": BYTES, **dict.fromkeys(contest.contestants, "-"), **cells}]


def verdict(contest: Contest) -> list[str]:
    """Wrong answers, who was left out, and where our own contestant loses."""
    sentences = [
        f"WRONG: {timing.contestant} disagrees with {contest.contestants[0]} on {timing.operation}."
        for timing in contest.timings
        if not timing.is_right
    ]
    if absent := [name for name in contest.contestants if name not in contest.bytes_a_value]:
        sentences.append(f"Left out, for want of memory (see --memory): {', '.join(absent)}.")
    if contest.ours in absent:
        return sentences
    losses = _losses(contest)
    for winner, lost in losses.items():
        sentences.append(f"We ({contest.ours}) lose to {winner} on {', '.join(lost)}.")
    return sentences if losses else [*sentences, f"We ({contest.ours}) lose nowhere."]


def figure(number: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{number:,.{max(2 - math.floor(math.log10(number)), 0)}f}" if number else "0"


def _losses(contest: Contest) -> dict[str, list[str]]:
    losses: dict[str, list[str]] = {}
    for operation in contest.operations:
        ours, best = contest.of(operation).get(contest.ours), contest.fastest(operation)
        if ours and ours.seconds > best.seconds:
            doubt = ", within the spread" if min(ours.samples) <= max(best.samples) else ""
            loss = f"{operation} ({figure(ours.seconds / best.seconds)}x{doubt})"
            losses.setdefault(best.contestant, []).append(loss)
    sizes = contest.bytes_a_value
    smallest = min(sizes, key=lambda name: sizes[name])
    if sizes[contest.ours] > 1.01 * sizes[smallest] > 0:
        loss = f"memory ({figure(sizes[contest.ours] / sizes[smallest])}x)"
        losses.setdefault(smallest, []).append(loss)
    return losses


def _cell(timing: Timing | None, best: Timing) -> str:
    if timing is None or not timing.is_right:
        return "WRONG" if timing else "-"
    name, unit = next((pair for pair in _UNITS if timing.seconds >= pair[1]), _UNITS[-1])
    return f"{figure(timing.seconds / unit)} {name} ±{timing.spread:.0%}" + " *" * (timing is best)
