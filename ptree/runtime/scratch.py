"""Work space that is costly to get, kept for the next block."""

import math
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from ptree.arrays import Array

Value = TypeVar("Value")

CACHE_LINE = 64
_HUGE_PAGE = 2 << 20


def _blank_bytes(size: int) -> Array:
    """Zeros that start on a cache line, or on a huge page if they would fill half of one."""
    unit = _HUGE_PAGE if 2 * size >= _HUGE_PAGE else CACHE_LINE
    # numpy asks for huge pages from 4 MiB on. The spare ones are never touched.
    memory = np.zeros(size + 2 * unit, np.uint8)
    start = -memory.ctypes.data % unit
    return memory[start : start + size]


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """`np.zeros`, on a cache line or a huge page."""
    return _blank_bytes(math.prod(shape) * np.dtype(dtype).itemsize).view(dtype).reshape(shape)


class Scratch(threading.local):
    """Each thread's own arrays. Fresh memory would cost a page fault for every 4 KiB."""

    def __init__(self) -> None:
        self._buffers: dict[str, Array] = {}

    def array(self, name: str, shape: tuple[int, ...], dtype: Any) -> Array:
        """An array that holds anything, and is valid until this thread asks for `name` again."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if name not in self._buffers or len(self._buffers[name]) < size:
            self._buffers[name] = _blank_bytes(size)
        return self._buffers[name][:size].view(dtype).reshape(shape)


class Memo:
    """Values that are made once, however many threads ask at the same time."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._turn = threading.RLock()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self._values:
            with self._turn:
                if key not in self._values:
                    self._values[key] = make()
        value: Value = self._values[key]
        return value
