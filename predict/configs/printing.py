"""A model's settings as commented TOML, which `-c` reads back."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ptree.predict.models.model import AnyModel
from ptree.predict.models.registry import make_model
from ptree.predict.models.settings import Settings


def as_toml(model: AnyModel) -> str:
    return "\n".join(_model_lines(model, "")) + "\n"


def _model_lines(model: AnyModel, prefix: str) -> Iterator[str]:
    yield f'model = "{model.name}"'
    yield from _group_lines(model.settings, prefix)


def _group_lines(settings: Settings, prefix: str) -> Iterator[str]:
    tables: list[str] = []  # TOML wants a table's own keys before the tables inside it
    for key, value in settings:
        comment, path = f"# {type(settings).model_fields[key].description}", prefix + key
        if isinstance(value, Settings):
            tables += ["", comment, f"[{path}]", *_group_lines(value, f"{path}.")]
        elif _is_recipe(value):
            tables += ["", comment, f"[{path}]", *_model_lines(make_model(value), f"{path}.")]
        elif isinstance(value, list | tuple) and value and all(map(_is_recipe, value)):
            tables += ["", comment]
            for recipe in value:
                tables += [f"[[{path}]]", *_model_lines(make_model(recipe), f"{path}."), ""]
        else:
            yield comment
            yield f"# {key} is not set" if value is None else f"{key} = {_literal(value)}"
    yield from tables


def _is_recipe(value: Any) -> bool:
    return isinstance(value, Mapping) and "model" in value


def _literal(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{_literal(key)} = {_literal(part)}" for key, part in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_literal, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
