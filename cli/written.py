"""The report of a command that wrote ratings."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ptree.cli.output import show_json
from ptree.runtime.progress import note

if TYPE_CHECKING:
    from ptree.store.store import Store


def report_written(store: "Store", path: Path, as_json: bool, **more: Any) -> None:
    """A note and not a result, since the file may be standard output."""
    from ptree.readers.gathering import counted

    counts = {"ratings": len(store), "users": len(store.users), "items": len(store.items)}
    if as_json:
        show_json({"path": str(path), **counts, **more}, store)
    else:
        note(f"wrote {path}: {counted(store)}")
