"""What runs on the cluster: shared data on each worker, and the jobs that read it."""

import asyncio
import threading
from typing import Any

from distributed import Scheduler, SchedulerPlugin, WorkerPlugin, get_worker

import ptree
from ptree.predict.cluster.connecting import check_version
from ptree.predict.cluster.packing import packed, unpacked
from ptree.runtime.threads import use_threads

# A job has all of a worker's threads, so a second client's job waits its turn.
_turn = threading.Lock()


class Parcel(WorkerPlugin):
    """Packed data. The scheduler hands a plugin to each worker once, whenever that joins."""

    idempotent = True

    def __init__(self, data: bytes) -> None:
        self.data, self.contents = data, None

    def opened(self) -> Any:
        if self.data:
            self.contents, self.data = unpacked(self.data, _contents), b""
        return self.contents


class Lease(SchedulerPlugin):
    """Frees a client's parcels when it leaves, even if it was killed."""

    def __init__(self, client: str) -> None:
        self.name = client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self.name:
            self._ending = asyncio.ensure_future(self._end(scheduler))

    async def _end(self, scheduler: Scheduler) -> None:
        for name in [name for name in scheduler.worker_plugins if name.startswith(self.name)]:
            await scheduler.unregister_worker_plugin(None, name)
        scheduler.remove_plugin(self.name)


def perform(version: str, shared: str, stores: list[str], order: bytes) -> bytes:
    """The packed result of a packed job and piece. `shared` and `stores` name parcels."""
    worker = get_worker()
    check_version(f"the worker {worker.address}", ptree.__version__, version)
    with _turn, use_threads(worker.state.nthreads):
        job, piece = unpacked(order, _contents)
        names = {_contents(name): name for name in stores}
        return packed(job(_contents(shared), piece), names.get)


def _contents(name: str) -> Any:
    return get_worker().plugins[name].opened()
