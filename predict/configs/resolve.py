"""From `-m`, `-c` and `--set` to recipes."""

import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ptree.errors import InputError, unknown_name
from ptree.predict.configs.mpp import parse_mpp
from ptree.predict.models.registry import DEFAULT_MODEL, model_class
from ptree.predict.models.settings import merged

Recipe = dict[str, Any]


def presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}


def read_config(config: str | Path) -> Recipe:
    """The settings in a `.toml` file, in an mpp file, or under a preset's name."""
    from ptree.readers.text import read_text

    path = Path(config)
    if not path.is_file() and str(config) in presets():
        path = presets()[str(config)]
    if not path.exists():
        raise InputError(
            f"there is no file {config}, and {unknown_name('preset', str(config), presets())}"
        )
    if path.suffix.lower() != ".toml":
        return parse_mpp(read_text(path), str(config))
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{config} is not valid TOML: {error}") from None


def resolve(
    model: str | None,
    config: str | None,
    assignments: Iterable[str] = (),
    default: str = DEFAULT_MODEL,
) -> Recipe:
    recipe = read_config(config) if config else {}
    if model and recipe.get("model", model) != model:
        raise InputError(f"-m {model} conflicts with {config}, which is for {recipe['model']}")
    return merged({"model": model or default} | recipe, dict(map(assignment, assignments)))


def resolve_each(
    models: Sequence[str], configs: Sequence[str], assignments: Sequence[str], default: str
) -> dict[str, Recipe]:
    """A labelled recipe for each model and each config.

    A config that names no model is for each of `models`, and an assignment for every recipe
    that has its key.
    """
    general = [config for config in configs if "model" not in read_config(config)]
    recipes = {} if general else {model: resolve(model, None) for model in models}
    for config in configs:
        if models and config in general:
            recipes |= {f"{model} {config}": resolve(model, config) for model in models}
        else:
            recipes[config] = resolve(None, config, default=default)
    recipes = recipes or {default: resolve(default, None)}
    for key, value in map(assignment, assignments):
        fields = {
            label: model_class(r["model"]).Settings.model_fields for label, r in recipes.items()
        }
        for label in [label for label in recipes if key.split(".")[0] in fields[label]] or recipes:
            recipes[label] = merged(recipes[label], {key: value})
    return recipes


def assignment(text: str) -> tuple[str, Any]:
    """The key and value of KEY=VALUE, where the value is TOML or a bare word."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key:
        raise InputError(f"--set takes KEY=VALUE, not {text!r}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return key, value  # a bare word
