"""Stores and models as bytes for another process.

Either may hold an open file, locks and derived views, so only its arrays travel. Dask's own
messages are pickles, so these trust nobody whom the cluster does not trust already.
"""

import io
import pickle
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import cloudpickle

from ptree.predict.models.model import AnyModel, Model
from ptree.store.ids import Ids
from ptree.store.rows import Axis
from ptree.store.sheet import MemorySheet, Sheet
from ptree.store.store import Store

Namer = Callable[[Store], str | None]


def packed(value: Any, name_of: Namer = lambda store: None) -> bytes:
    """A value's bytes. A store that has a name is left out, since the other side holds it."""
    _Packer(file := io.BytesIO(), name_of).dump(value)
    return file.getvalue()


def unpacked(data: bytes, store_named: Callable[[str], Store]) -> Any:
    return _Unpacker(io.BytesIO(data), store_named).load()


class _Packer(cloudpickle.Pickler):  # which also carries a similarity written in a notebook
    def __init__(self, file: io.BytesIO, name_of: Namer) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._name_of = name_of

    def persistent_id(self, value: Any) -> str | None:
        return self._name_of(value) if isinstance(value, Store) else None

    def reducer_override(self, value: Any) -> Any:
        match value:
            case Store():
                return Store, tuple(getattr(value, field.name) for field in fields(value))
            case Ids():
                return Ids, (value.text,)
            case Sheet():
                by_user, items = value.rows(Axis.USER), value.shape[Axis.ITEM]
                return MemorySheet, (by_user, items, value.values, value.dates)
            case Model():
                run = {"engine": value.engine, "threads": value.threads, "seed": value.seed}
                state = (value.store, value.learned) if "learned" in vars(value) else None
                return _model, (type(value), value.settings, run, state)
        return super().reducer_override(value)


class _Unpacker(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, store_named: Callable[[str], Store]) -> None:
        super().__init__(file)
        self._store_named = store_named

    def persistent_load(self, name: str) -> Store:
        return self._store_named(name)


def _model(kind: type[AnyModel], settings: Any, run: dict[str, Any], state: Any) -> AnyModel:
    model = kind(settings, **run)
    return model if state is None else model.restore(*state)
