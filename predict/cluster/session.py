"""The client's side of a cluster: what was sent, and the pieces under way."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import count, islice
from queue import Empty, SimpleQueue
from typing import Any
from weakref import WeakKeyDictionary

from distributed import Client, Future, KilledWorker

import ptree
from ptree.errors import InputError
from ptree.predict.cluster.packing import packed, unpacked
from ptree.predict.cluster.parcels import Lease, Parcel, perform
from ptree.runtime.progress import note
from ptree.store.store import Store

WORKER_SECONDS = 30.0  # how long a cluster may be without workers

_POLL_SECONDS = 0.5


class Session:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._address = client.scheduler.address
        self._store_names: WeakKeyDictionary[Store, str] = WeakKeyDictionary()
        self._serials = count()
        self._readers: Counter[str] = Counter()  # the runs that read each parcel that was sent
        client.register_plugin(Lease(client.id))

    def worker_count(self) -> int:
        """At least one, which may take a wait."""
        deadline = time.monotonic() + WORKER_SECONDS
        for attempt in count():
            with self._explaining():
                if workers := len(self._client.nthreads()):
                    return workers
            if time.monotonic() > deadline:
                break
            if not attempt:
                note(f"waiting for a worker to join {self._address}")
            time.sleep(_POLL_SECONDS)
        raise InputError(f"the cluster has no workers: start one with dask worker {self._address}")

    def run(
        self, job: Callable[[Any, Any], Any], shared: Any, pieces: Iterable[Any]
    ) -> Iterator[tuple[int, Any]]:
        with self._sent(shared) as (parcel, stores):
            names = {store: name for name, store in stores.items()}
            orders = (packed((job, piece), names.get) for piece in pieces)
            for position, result in self._performed(parcel, list(stores), orders):
                yield position, unpacked(result, stores.__getitem__)

    def _performed(
        self, parcel: str, stores: list[str], orders: Iterator[bytes]
    ) -> Iterator[tuple[int, bytes]]:
        """One piece for each worker at a time, so that a slow piece holds up no other."""
        waiting = enumerate(orders)
        running: dict[Future, int] = {}
        finished: SimpleQueue[Future] = SimpleQueue()
        while True:
            for position, order in islice(waiting, max(self.worker_count() - len(running), 0)):
                arguments = ptree.__version__, parcel, stores, order
                with self._explaining():
                    future = self._client.submit(perform, *arguments, pure=False)
                running[future] = position
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                future = finished.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            with self._explaining():
                result = future.result()
            yield running.pop(future), result

    @contextmanager
    def _sent(self, shared: Any) -> Iterator[tuple[str, dict[str, Store]]]:
        """The name of the parcel of `shared`, and its stores by name: each is a parcel too."""
        stores: dict[str, Store] = {}

        def name_of(store: Store) -> str:
            name = self._store_names.setdefault(store, f"{self._client.id}/{next(self._serials)}")
            stores[name] = store
            return name

        data = packed(shared, name_of)
        parcel = f"{self._client.id}/{hashlib.sha256(data).hexdigest()}"
        needed = [*stores, parcel]
        with self._explaining():
            for name in self._readers.keys() - (+self._readers).keys() - set(needed):
                self._client.unregister_worker_plugin(name)
                del self._readers[name]
            for name in [name for name in needed if name not in self._readers]:
                contents = packed(stores[name]) if name in stores else data
                self._client.register_plugin(Parcel(contents), name=name)
        self._readers.update(needed)
        try:
            yield parcel, stores
        finally:
            self._readers.subtract(needed)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            raise InputError(
                "a piece of work killed every worker that took it: they may need more memory"
            ) from error
        except (OSError, CancelledError) as error:
            raise InputError(f"lost the cluster at {self._address}: {error}") from error
