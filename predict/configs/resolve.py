"""From `-m`, `-c` and `--set` to one recipe."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ptree.errors import InputError
from ptree.predict.models.registry import DEFAULT_MODEL
from ptree.predict.models.settings import merged


def resolve(
    model: str | None,
    config: str | None,
    assignments: Iterable[str] = (),
    default: str = DEFAULT_MODEL,
) -> dict[str, Any]:
    recipe = read_config(config) if config else {}
    if model and recipe.get("model", model) != model:
        raise InputError(f"-m {model} conflicts with {config}, which is for {recipe['model']}")
    return merged({"model": model or default} | recipe, dict(map(_assignment, assignments)))


def read_config(config: str) -> dict[str, Any]:
    return tomllib.loads(Path(config).read_text())


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key:
        raise InputError(f"--set takes KEY=VALUE, not {text!r}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value  # a bare word
