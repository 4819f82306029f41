"""The two decorators that compile every hot loop.

Compiled code never allocates: its caller passes outputs and scratch space. That spares it
reference counting, and keeps compiling and loading short.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from ptree.runtime.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.jit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a piece of a kernel. Only compiled code may call it."""
    return cast(Function, numba.jit(forceinline=True, **_OPTIONS)(function))
