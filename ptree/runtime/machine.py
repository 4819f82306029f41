"""What a reported figure was measured on."""

import platform
from importlib.metadata import version
from typing import Any

from llvmlite import binding

import ptree
from ptree.runtime.threads import thread_count

_LIBRARIES = ("numba", "numpy", "polars", "pyroaring", "bitarray")


def machine() -> dict[str, Any]:
    features = binding.get_host_cpu_features()
    vector_bits = 512 if features.get("avx512f") else 256 if features.get("avx2") else 128
    return {
        "cpu": f"{platform.machine()} {binding.get_host_cpu_name()}",
        "vector_bits": vector_bits,
        "threads": thread_count(),
    }


def versions() -> dict[str, str]:
    ours = {"ptree": ptree.__version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in _LIBRARIES}
