"""The numeric settings of a model, under their dotted keys."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, get_args

from pydantic.fields import FieldInfo

from ptree.predict.models.registry import make_model
from ptree.predict.models.settings import Settings

Changes = dict[str, Any]

_FIRST_ABOVE_ZERO = 0.1
# Left alone unless asked for: more is always better and slower, or another setting does the same.
_UNUSUAL = re.compile(
    r"sweeps|snapshots|burn_in|bits|head|item_weight|bandwidth|perpendicular_rate|probe_\w+"
)
_SIDE = re.compile(r"^(item|user)\.")


class Knob(NamedTuple):
    key: str
    value: float | None  # None where the model chooses it from the data
    is_integer: bool
    low: float
    high: float

    def neighbours(self, value: float, step: float) -> list[float]:
        """value · step and value / step, within bounds. An integer moves by at least 1."""
        if self.is_integer:
            smaller, larger = sorted([round(value * step), round(value / step)])
            moves: list[float] = [min(smaller, int(value) - 1), max(larger, int(value) + 1)]
        elif value == 0:
            moves = [_FIRST_ABOVE_ZERO * step]
        else:
            moves = [float(f"{moved:.4g}") for moved in (value * step, value / step)]
        bounded = (min(max(moved, self.low), self.high) for moved in moves)
        return [moved for moved in dict.fromkeys(bounded) if moved != value]


def knobs_of(settings: Settings, prefix: str = "") -> Iterator[Knob]:
    """Also those of its groups, of its base, and of its members, as in `members.0.factors`."""
    for name, value in settings:
        key, field = prefix + name, type(settings).model_fields[name]
        kinds = {field.annotation, *get_args(field.annotation)}
        if isinstance(value, Settings):
            yield from knobs_of(value, f"{key}.")
        elif isinstance(value, list):
            for place, part in enumerate(value):
                yield from _of_recipe(part, f"{key}.{place}.")
        elif isinstance(value, Mapping):
            yield from _of_recipe(value, f"{key}.")
            for inner, number in value.items() if float in kinds else ():
                yield Knob(f"{key}.{inner}", number, False, -math.inf, math.inf)
        elif kinds & {int, float}:
            in_use = getattr(settings, f"resolved_{name}", value)
            yield Knob(key, in_use, int in kinds, *_bounds(field))


def usual_knobs(knobs: Mapping[str, Knob], recipe: Mapping[str, Any]) -> list[Knob]:
    """Those worth a search when none is named: the model's own that are switched on."""

    def is_usual(knob: Knob) -> bool:
        name = _SIDE.sub("", knob.key)
        side = recipe.get(knob.key.removesuffix(f".{name}")) if name != knob.key else recipe
        if name.startswith("interpolation"):
            return bool(side and side["vote"] == "interpolated")
        is_on = bool(knob.value) or name == "regularisation"
        return is_on and "." not in name and not _UNUSUAL.fullmatch(name)

    return list(filter(is_usual, knobs.values()))


def _of_recipe(value: Any, prefix: str) -> Iterator[Knob]:
    if isinstance(value, Mapping) and "model" in value:
        yield from knobs_of(make_model(value).settings, prefix)


def _bounds(field: FieldInfo) -> tuple[float, float]:
    """The closed bounds. A value beyond an open one is refused when it is tried."""
    lows = [rule.ge for rule in field.metadata if hasattr(rule, "ge")]
    highs = [rule.le for rule in field.metadata if hasattr(rule, "le")]
    return max(lows, default=-math.inf), min(highs, default=math.inf)
