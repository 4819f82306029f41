"""Where the time goes. Phases are timed only inside `timing_phases`."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ptree.runtime.threads import crowd

PHASES = ("views", "prune", "sums", "vote")

_seconds: ContextVar[dict[str, float] | None] = ContextVar("seconds", default=None)
_current: ContextVar[str | None] = ContextVar("phase", default=None)
_turn = threading.Lock()


@contextmanager
def timing_phases() -> Iterator[dict[str, float]]:
    """Seconds by phase. Where threads share the work, it is the mean of their times."""
    seconds: dict[str, float] = defaultdict(float)
    token = _seconds.set(seconds)
    try:
        yield seconds
    finally:
        _seconds.reset(token)


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Charge the enclosed work to a phase. The sums that a prune needs count as pruning."""
    seconds, outer = _seconds.get(), _current.get()
    if seconds is None or outer in (name, "views") or (outer, name) == ("prune", "sums"):
        yield
        return
    token, started = _current.set(name), time.perf_counter()
    try:
        yield
    finally:
        elapsed = (time.perf_counter() - started) / crowd()
        _current.reset(token)
        with _turn:
            seconds[name] += elapsed
            if outer:
                seconds[outer] -= elapsed
