"""The one way that work is spread over machines."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

from ptree.errors import InputError

if TYPE_CHECKING:
    from ptree.predict.cluster.session import Session

Shared = TypeVar("Shared")
Piece = TypeVar("Piece")
Result = TypeVar("Result")

_session: "ContextVar[Session | None]" = ContextVar("cluster", default=None)


@contextmanager
def using_cluster(address: str | None) -> Iterator[None]:
    """Send the enclosed work to a Dask scheduler. "local" starts one; `None` changes nothing."""
    if address is None:
        yield
        return
    if find_spec("distributed") is None:
        raise InputError("a cluster needs Dask: install ptree-cf with its extra, ptree-cf[cluster]")
    from ptree.predict.cluster.connecting import connected
    from ptree.predict.cluster.session import Session

    with connected(address) as client:
        token = _session.set(Session(client))
        try:
            yield
        finally:
            _session.reset(token)


def worker_count() -> int:
    """How many workers the cluster has, or 0 where work stays on this machine."""
    session = _session.get()
    return 0 if session is None else session.worker_count()


def as_finished(
    job: Callable[[Shared, Piece], Result], shared: Shared, pieces: Iterable[Piece]
) -> Iterator[tuple[int, Result]]:
    """Each piece's position and `job(shared, piece)`, as soon as it is known.

    `job` is a module-level function. `shared` may hold stores and models, and reaches each
    worker once. A piece or a result that is a model travels without the stores in `shared`.
    """
    session = _session.get()
    if session is None:
        return enumerate(job(shared, piece) for piece in pieces)
    return session.run(job, shared, pieces)


def spread(
    job: Callable[[Shared, Piece], Result], shared: Shared, pieces: Iterable[Piece]
) -> Iterator[Result]:
    """`as_finished`, in the order of the pieces."""
    return _in_order(as_finished(job, shared, pieces))


def _in_order(finished: Iterator[tuple[int, Result]]) -> Iterator[Result]:
    early: dict[int, Result] = {}
    due = 0
    for position, result in finished:
        early[position] = result
        while due in early:
            yield early.pop(due)
            due += 1
