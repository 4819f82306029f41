"""Short pieces of work on threads. Kernels release the GIL, so the pieces run side by side."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import pairwise
from typing import TypeVar

import numpy as np

from ptree.arrays import Array, Ints
from ptree.errors import InputError

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_CELLS_IN_CACHE = 1 << 15

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_crowd: ContextVar[int] = ContextVar("crowd", default=1)


def thread_count() -> int:
    """The number set by `use_threads`, or else the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _threads.get() or cores or 1


def crowd() -> int:
    """How many threads share the work that this one is doing."""
    return _crowd.get()


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """Run the enclosed work on `count` threads. `None` changes nothing."""
    if count is not None and count < 1:
        raise InputError(f"the number of threads must be at least 1, not {count}")
    token = _threads.set(count or _threads.get())
    try:
        yield
    finally:
        _threads.reset(token)


def parallel(work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> list[Result]:
    """`work` of each piece, in order. An error or Ctrl-C stops it after the pieces under way.

    The calling thread works too, and a `parallel` inside a piece stays on that piece's thread.
    """
    waiting = list(enumerate(pieces))[::-1]
    helper_count = min(thread_count(), len(waiting)) - 1
    if helper_count < 1:
        return [work(piece) for _, piece in reversed(waiting)]
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    turn = threading.Lock()

    def drain() -> None:
        _threads.set(1)
        _crowd.set(helper_count + 1)
        while True:
            with turn:
                if errors or not waiting:
                    return
                position, piece = waiting.pop()
            try:
                results[position] = work(piece)
            except BaseException as error:
                errors[position] = error

    helpers = [
        threading.Thread(target=copy_context().run, args=(drain,)) for _ in range(helper_count)
    ]
    for helper in helpers:
        helper.start()
    try:
        copy_context().run(drain)
    finally:
        with turn:
            waiting.clear()
        for helper in helpers:
            helper.join()
    if errors:
        raise errors[min(errors)]
    return [results[position] for position in range(len(results))]


def refilled(table: Array, work: Callable[[slice], Array]) -> Array:
    """Overwrite each run of rows with `work` of it. A run's temporaries stay in the cache."""

    def fill(run: slice) -> None:
        table[run] = work(run).reshape(table[run].shape)

    parallel(fill, chunks(len(table), _CELLS_IN_CACHE // table.shape[1] + 1))
    return table


def chunks(count: int, size: int) -> list[slice]:
    """`range(count)` in runs of `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def weighted_chunks(starts: Ints, weight: float) -> list[slice]:
    """Runs of rows that weigh about `weight` each, where `starts` is their running total."""
    cuts = np.searchsorted(starts, np.arange(starts[0] + weight, starts[-1], weight))
    bounds = sorted({0, *cuts.tolist(), len(starts) - 1})
    return [slice(start, stop) for start, stop in pairwise(bounds)]
