"""Store files: building one, and adding to one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ptree.datasets.writing import refuse_to_overwrite
from ptree.errors import InputError
from ptree.files.atomic import PathLike
from ptree.files.container import Container, is_container
from ptree.readers.documents import is_path
from ptree.readers.ratings import read, read_onto
from ptree.runtime.progress import task
from ptree.store.rows import Axis
from ptree.store.store import Store


def build(path: PathLike, *sources: Any, **options: Any) -> Store:
    """`ptree.read`, and then save. The path may be that of a store among the sources."""
    paths: list[Any] = [source for source in (*sources, options.get("titles")) if is_path(source)]
    refuse_to_overwrite(path, [p for p in paths if not _is_store(p)])
    store = read(*sources, **options)
    _save(store, path)
    return store


def append(path: PathLike, *sources: Any, **options: Any) -> Store:
    """Add ratings to a store file, as if it were built again with these sources last.

    The options are `ptree.read`'s, and bear only on what is added. Appends to one file take turns.
    """
    if not Path(path).is_file():
        raise InputError(f"there is no store {path} to add to: build it first, without --append")
    with _turn(Path(path).resolve()):
        store = read_onto(Store.open(Container(path, "store")), *sources, **options)
        _save(store, path)
    return store


def _is_store(path: PathLike) -> bool:
    return is_container(path) and Container(path).kind == "store"


def _save(store: Store, path: PathLike) -> None:
    with task("slicing and writing", len(Axis) + 1) as advance:
        for axis in Axis:
            store.sheet.slices(axis)
            advance()
        store.save(path)


@contextmanager
def _turn(path: Path) -> Iterator[None]:
    """The store is replaced by renaming, so the lock is on a file beside it."""
    from filelock import FileLock

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path.with_name(f".{path.name[:100]}.lock")))
        except OSError as error:
            raise InputError(f"cannot write beside {path}: {error.strerror}") from error
        yield
