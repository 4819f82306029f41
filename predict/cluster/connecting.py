"""Reaching a scheduler, or saying quickly why that failed."""

import logging
import pkgutil
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from distributed import Client, LocalCluster
from distributed.versions import VersionMismatchWarning

import ptree
from ptree.errors import InputError
from ptree.runtime.threads import thread_count

CONNECT_SECONDS = 4.0

_LOCAL_WORKERS = 2
_ANY_LOOPBACK_PORT = "127.0.0.1:0"


@contextmanager
def connected(address: str) -> Iterator[Client]:
    with ExitStack() as stack:
        if address == "local":
            address = stack.enter_context(_local_cluster()).scheduler_address
        client = _client(address)
        stack.callback(client.close)
        _check_versions(client)
        yield client


def check_version(place: str, theirs: str | None, ours: str) -> None:
    if theirs != ours:
        found = f"has ptree {theirs}" if theirs else "lacks ptree"
        raise InputError(f"{place} {found}, and the client has {ours}: install the same on all")


def _local_cluster() -> LocalCluster:
    return LocalCluster(
        n_workers=_LOCAL_WORKERS,
        threads_per_worker=max(thread_count() // _LOCAL_WORKERS, 1),
        host="127.0.0.1",
        dashboard_address=None,
        # Dask serves its status routes even without a dashboard.
        scheduler_kwargs={"dashboard_address": _ANY_LOOPBACK_PORT},
        memory_limit=0,  # nothing of ours can be spilled, so a limit could only kill a fit
        silence_logs=logging.CRITICAL,
    )


def _client(address: str) -> Client:
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("a cluster's address is 'local' or such as tcp://HOST:8786, not empty")
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = str(error.__cause__ or error).rpartition(">: ")[2]  # after a connector's repr
        raise InputError(f"cannot reach a Dask scheduler at {address}: {cause}") from error


def _check_versions(client: Client) -> None:
    """Asked through the standard library, which the other side has even if it lacks ptree."""
    question = pkgutil.resolve_name, "ptree:__version__"
    try:
        versions = {"the scheduler": client.run_on_scheduler(*question)}
    except ImportError:
        versions = {"the scheduler": None}
    for address, answer in client.run(*question, on_error="return").items():
        versions[f"the worker {address}"] = answer if isinstance(answer, str) else None
    for place, version in versions.items():
        check_version(place, version, ptree.__version__)
