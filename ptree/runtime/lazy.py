"""Public names that are imported on first use, so that `ptree --help` does not wait for numba."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def exports(modules: dict[str, str]) -> tuple[Callable[[str], Any], list[str]]:
    """A package's `__getattr__` and `__all__`, given the module that defines each name."""

    def resolve(name: str) -> Any:
        if name not in modules:
            raise AttributeError(name)
        return getattr(import_module(modules[name]), name)

    return resolve, list(modules)
