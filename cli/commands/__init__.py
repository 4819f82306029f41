"""A module for each command, named after it. Its `command` is a function or a `typer.Typer`.

These modules import the engine only inside their functions, so that `--help` is quick.
"""
