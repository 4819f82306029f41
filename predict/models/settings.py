"""Typed settings. A field's description is its comment in a printed config."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from ptree.errors import InputError, unknown_name
from ptree.predict.models.registry import make_model


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Settings from plain data. What is left out of a group keeps that group's default."""
        try:
            return cls.model_validate(merged(cls._group_defaults(values), values))
        except ValidationError as errors:
            raise cls._explained(errors.errors()[0]) from None

    @classmethod
    def keys(cls) -> list[str]:
        """Every key, dotted where it lies in a group."""
        keys = []
        for name, field in cls.model_fields.items():
            group = field.default.keys() if isinstance(field.default, Settings) else []
            keys += [name, *(f"{name}.{key}" for key in group)]
        return keys

    @classmethod
    def _group_defaults(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        defaults = {
            name: field.get_default(call_default_factory=True)
            for name, field in cls.model_fields.items()
            if isinstance(values.get(name), Mapping)
        }
        return {n: d.model_dump() if isinstance(d, Settings) else d for n, d in defaults.items()}

    @classmethod
    def _explained(cls, error: Any) -> InputError:
        key = ".".join(part for part in error["loc"] if str(part).isidentifier())
        if error["type"] == "extra_forbidden":
            return unknown_name("setting", ".".join(map(str, error["loc"])), cls.keys())
        if error["type"] == "literal_error":
            expected = error["ctx"]["expected"]
            nearest = unknown_name("value", str(error["input"]), expected.split("'")[1::2])
            return InputError(f"{key}: {nearest} (of {expected})")
        if error["type"] == "value_error":
            return InputError(f"{key}: {error['ctx']['error']}".removeprefix(": "))
        return InputError(f"{key} = {error['input']!r}: {error['msg'].lower()}")


def merged(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings with changes laid over them. A dotted key reaches into a group."""
    result = dict(settings)
    for dotted, value in changes.items():
        key, _, rest = dotted.partition(".")
        change, current = {rest: value} if rest else value, result.get(key)
        result[key] = _changed(current, change, key)
    return result


def _changed(current: Any, change: Any, key: str) -> Any:
    if not isinstance(change, Mapping):
        return change
    if isinstance(current, list | tuple):
        listed = merged({str(place): part for place, part in enumerate(current)}, change)
        if len(listed) > len(current):
            raise InputError(
                f"{key} is a list: reach into it as {key}.0 to {key}.{len(current) - 1}"
            )
        return list(listed.values())
    group = {"model": current} if isinstance(current, str) else current
    # Another model's settings do not carry over to the one that replaces it.
    same = isinstance(group, Mapping) and change.get("model") in (None, group.get("model"))
    return merged(group if same and group else {}, change)


def _resolved(given: Any) -> Any:
    if isinstance(given, str | Mapping):
        return make_model(given).recipe
    return getattr(given, "recipe", given)


Recipe = Annotated[dict[str, Any], BeforeValidator(_resolved)]
"""A setting that is itself a model: its name, a table of `model` and settings, or an instance."""
