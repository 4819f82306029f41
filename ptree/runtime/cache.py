"""Compiled kernels on disk, named by a hash of all that went into them.

numba's own cache misses a change to a helper in another file, and needs a writable package.
"""

import hashlib
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.registry import cpu_target

from ptree.errors import InputError
from ptree.files.atomic import replacing
from ptree.runtime.folders import cache_folder


class KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            payload = zlib.decompress(self._path(sig).read_bytes())
        except (OSError, zlib.error):
            return None
        return CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, sig: Any, data: Any) -> None:
        path = self._path(sig)
        # Without a writable cache the kernel is only compiled again next time.
        with suppress(OSError, InputError):
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with replacing(path) as file:
                file.write(zlib.compress(serialize.dumps(data._reduce()), 1))

    def _path(self, sig: Any) -> Path:
        modules = _modules_behind(self._function.__module__) | {"ptree.runtime.jit"}
        recipe = (
            [_fingerprint(module) for module in sorted(modules)],
            str(sig),
            cpu_target.target_context.codegen().magic_tuple(),
            (numba.__version__, sys.version, numba.config.BOUNDSCHECK),
        )
        digest = hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]
        return cache_folder() / "kernels" / f"{self._function.__name__}-{digest}"


def _modules_behind(module: str) -> set[str]:
    """The module, and all whose compiled functions or named tuples it can reach."""
    found, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if name not in found and name in sys.modules:
            found.add(name)
            members = vars(sys.modules[name]).values()
            waiting += [member.__module__ for member in members if _is_compiled_in(member)]
    return found


def _is_compiled_in(member: object) -> bool:
    is_tuple = isinstance(member, type) and hasattr(member, "_fields")
    return is_tuple or isinstance(member, Dispatcher | _Intrinsic)


@cache
def _fingerprint(name: str) -> str:
    """A hash of a module's source and of its constants, which may be defined elsewhere."""
    members = vars(sys.modules[name])
    constants = [
        (key, value)
        for key, value in members.items()
        if key.isupper() and isinstance(value, int | float)
    ]
    source = Path(members["__file__"]).read_bytes()
    return hashlib.sha256(source + repr((name, constants)).encode()).hexdigest()
