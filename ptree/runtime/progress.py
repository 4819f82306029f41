"""Notes and progress from long work. Nothing is shown unless a listener is installed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Protocol


class Advance(Protocol):
    def __call__(self, amount: float = 1, status: str = "") -> None:
        """Count work as done, from any thread. The status is shown beside it."""


class Listener:
    """Hears everything and says nothing. The command line installs one that prints."""

    def note(self, text: str) -> None:
        pass

    def task(self, title: str, total: float) -> AbstractContextManager[Advance]:
        return nullcontext(lambda amount=1, status="": None)


_listener: ContextVar[Listener] = ContextVar("listener", default=Listener())  # noqa: B039


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def note(text: str) -> None:
    """One line for the user that is not a result."""
    _listener.get().note(text)


def task(title: str, total: float) -> AbstractContextManager[Advance]:
    """`with task("voting", pairs) as advance:` reports how far a piece of work has come."""
    return _listener.get().task(title, total)
