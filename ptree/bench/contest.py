"""Timing contestants against each other, and checking what they answer."""

import math
import timeit
import zlib
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from statistics import median
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ptree.arrays import Ints
from ptree.bench.workloads import Sets, Values
from ptree.runtime.progress import task

Input = TypeVar("Input", Sets, Values)

_SHORTEST_SAMPLE = 0.002  # seconds; a quicker job runs several times in each sample
_PATIENCE = 1.0  # seconds; after them, a slow job stops at `_FEWEST_SAMPLES`
_FEWEST_SAMPLES = 3


class Job(NamedTuple):
    """One operation on each of some cases, which are tuples of its arguments."""

    operation: Callable[..., Any]
    cases: Sequence[tuple[Any, ...]]
    summary: Callable[[Any], Any] = int  # makes an answer comparable, outside the timing

    def answers(self) -> Iterable[Any]:
        return (self.operation(*case) for case in self.cases)


class Contestant(ABC, Generic[Input]):
    name: str

    def __init__(self, workload: Input) -> None:
        self.workload: Input = workload

    @abstractmethod
    def expected_bytes(self) -> float:
        """About how much memory it will take, before anything is built."""

    @abstractmethod
    def prepare(self, memory: float) -> tuple[float, dict[str, Job | None]]:
        """Its bytes a value, and its jobs: `None` for one that would need too much memory."""


class Timing(NamedTuple):
    contestant: str
    operation: str
    samples: list[float]  # seconds for one operation
    is_right: bool

    @property
    def seconds(self) -> float:
        return median(self.samples)

    @property
    def spread(self) -> float:
        """Half the samples' range, as a share of their median."""
        return (max(self.samples) - min(self.samples)) / 2 / self.seconds


class Contest(NamedTuple):
    name: str
    shape: str
    ours: str
    contestants: list[str]
    bytes_a_value: dict[str, float]  # lacks those who would not fit in memory
    timings: list[Timing]

    @property
    def operations(self) -> list[str]:
        return list(dict.fromkeys(timing.operation for timing in self.timings))

    def of(self, operation: str) -> dict[str, Timing]:
        return {t.contestant: t for t in self.timings if t.operation == operation}

    def fastest(self, operation: str) -> Timing:
        """Of those who answered rightly."""
        right = [timing for timing in self.of(operation).values() if timing.is_right]
        return min(right, key=lambda timing: timing.seconds)


def hold(entrants: Sequence[Contestant[Any]], ours: str, repeats: int, memory: float) -> Contest:
    """One contestant at a time, so that only one is in memory. The first is the reference."""
    workload, names = entrants[0].workload, [entrant.name for entrant in entrants]
    contest = Contest(workload.name, workload.shape, ours, names, {}, [])
    expected: dict[str, list[Any]] = {}

    def enter(entrant: Contestant[Any]) -> None:
        contest.bytes_a_value[entrant.name], jobs = entrant.prepare(memory)
        for name, job in jobs.items():
            if job is not None:
                answers = list(map(job.summary, job.answers()))  # this also warms it up
                is_right = expected.setdefault(name, answers) == answers
                contest.timings.append(Timing(entrant.name, name, _samples(job, repeats), is_right))

    with task(workload.name, len(entrants)) as advance:
        for entrant in entrants:
            if entrant is entrants[0] or entrant.expected_bytes() <= memory:
                enter(entrant)
            advance(status=entrant.name)
    return contest


def checksum(numbers: Ints) -> tuple[int, int]:
    return len(numbers), zlib.crc32(np.ascontiguousarray(numbers, np.uint32).data)


def _samples(job: Job, repeats: int) -> list[float]:
    timer = timeit.Timer(lambda: deque(job.answers(), maxlen=0))
    first = timer.timeit(1)
    rounds = math.ceil(_SHORTEST_SAMPLE / first)
    count = min(repeats, max(int(_PATIENCE / first), _FEWEST_SAMPLES))
    totals = [first, *timer.repeat(count - 1, 1)] if rounds == 1 else timer.repeat(count, rounds)
    return [total / rounds / len(job.cases) for total in totals]
