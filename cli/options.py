"""Arguments and options that several commands take, each declared once."""

import inspect
import os
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from ptree.engines.kinds import EngineName
from ptree.errors import InputError
from ptree.files.plots import plot_format

# A config may be written again, and so may a store that `build` reads. A model's name is no file.
_MAY_MATCH_OUTPUT = ("config", "data", "model")


def _writable(path: Path | None) -> Path | None:
    """Refuse a missing or read-only folder now, and not after the work."""
    if path is not None and not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if path is not None and not path.exists() and not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: the folder is read-only")
    return path


def _plottable(path: Path | None) -> Path | None:
    if path is not None:
        plot_format(path)
    return _writable(path)


Data = Annotated[str, typer.Argument(help="A rating file, a folder of them, or a store.")]
DataOrModel = Annotated[
    str, typer.Argument(help="A rating file, a folder of them, a store, or a model file.")
]
Output = Annotated[
    Path | None, typer.Option("-o", "--output", callback=_writable, help="Write to this file.")
]
RequiredOutput = Annotated[
    Path, typer.Option("-o", "--output", callback=_writable, help="Write here.")
]
Plot = Annotated[
    Path | None, typer.Option(callback=_plottable, help="Draw a plot: PNG, SVG or PDF.")
]
Engine = Annotated[EngineName, typer.Option(help="How sums are made.")]
Json = Annotated[bool, typer.Option("--json", help="Report as JSON.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same bytes.")]
Threads = Annotated[
    int | None, typer.Option("-n", "--threads", min=1, help="Threads.  [default: all cores]")
]


def _spare_inputs(options: dict[str, Any]) -> None:
    """Files to read are given as text, and files to write as paths."""
    lists = [v for k, v in options.items() if isinstance(v, list) and k not in _MAY_MATCH_OUTPUT]
    texts = [text for text in chain(options.values(), *lists) if type(text) is str]
    for output in options.values():
        if isinstance(output, Path) and output.is_file():
            from ptree.datasets.writing import refuse_to_overwrite

            refuse_to_overwrite(output, filter(os.path.exists, texts))


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the fields of each dataclass among its parameters as options.

    If `threads` is among all its options, the command runs on that many.
    """
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def with_groups(**options: Any) -> None:
        from ptree.runtime.threads import use_threads

        _spare_inputs(options)
        with use_threads(options.get("threads")):
            for name, group in groups.items():
                options[name] = group(**{field: options.pop(field) for field in fields[name]})
            command(**options)

    flat = [p for p in own if p.name not in groups]
    flat += [field for group in fields.values() for field in group.values()]
    with_groups.__annotations__ = {p.name: p.annotation for p in flat}
    with_groups.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [p.replace(kind=p.KEYWORD_ONLY) for p in flat]
    )
    return with_groups
