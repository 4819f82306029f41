"""The entry point, and the one place that turns errors into exit codes."""

import gc
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import ptree
from ptree.cli import commands
from ptree.cli.terminal import Terminal
from ptree.errors import InputError
from ptree.runtime.progress import listening

BAD_INPUT = 2
OUT_OF_MEMORY = 3
INTERRUPTED = 130


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"ptree {ptree.__version__}")
        raise typer.Exit


def _top_level(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Collaborative filtering on vertical bit-sliced P-trees. Try `ptree demo`."""


def application(arguments: Sequence[str] = ()) -> typer.Typer:
    """Every command, or only the one that the arguments name, which starts sooner."""
    app = typer.Typer(
        callback=_top_level,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    names = [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]
    for name in [name for name in names if name in arguments[:1]] or names:
        command = import_module(f"{commands.__name__}.{name.replace('-', '_')}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    terminal = Terminal()
    try:
        with listening(terminal):
            application(arguments)(list(arguments), prog_name="ptree")
    except SystemExit as exit:
        return int(exit.code or 0)
    except (InputError, OSError) as error:
        terminal.note(f"error: {error}")
        return BAD_INPUT
    except MemoryError as error:
        terminal.note(f"error: out of memory. {error}")
        return OUT_OF_MEMORY
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def main() -> None:
    # Idle BLAS threads would spin on the cores that the kernels need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Importing makes many objects and no garbage, and at exit none needs collecting.
    gc.set_threshold(100_000)
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
