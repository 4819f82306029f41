"""What a reported figure was measured on."""

import platform
import sys
from importlib.metadata import version
from pathlib import Path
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


def peak_memory() -> int | None:
    """The most bytes that this process has had resident, where the system tells."""
    if sys.platform == "win32":
        return None
    if sys.platform == "linux":  # getrusage would count the parent's peak too
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
