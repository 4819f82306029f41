"""Tables in the container that stores use.

Column c has the sections `c/0` (its support, left out if it has no nulls) and `c/1` on (its
slices): portable roaring bitmaps, or little-endian bits. Categories add `c/labels`.
"""

from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ptree.arrays import Array
from ptree.bitmaps.backends import Backend, Bits, Roaring, backend_for
from ptree.bitmaps.buffers import lanes_of_bytes
from ptree.bitmaps.tree import parse_roaring
from ptree.bitmaps.universe import Universe
from ptree.columns.column import Column
from ptree.columns.grid import Grid, Measured, simplest
from ptree.columns.kinds import Kind, Labels, Numbers, Times
from ptree.columns.levels import Levels
from ptree.files.atomic import PathLike
from ptree.files.container import Container, json_section, write_container
from ptree.runtime.threads import parallel
from ptree.store.ids import Ids

KIND = "table"

_FORMS = {form.__name__: form for form in (bool, int, float, Decimal)}
_TIMES = {dtype.__name__: dtype for dtype in (pl.Date, pl.Datetime, pl.Duration)}


def save_columns(path: PathLike, universe: Universe, columns: Sequence[Column]) -> None:
    sections = {} if universe.ids is None else {"ids": _ids_section(universe.ids)}
    for place, column in enumerate(columns):
        form, support, slices = column.measured.levels
        for tree, bits in enumerate([support, *slices]):
            if tree or column.count() < len(column):
                sections[f"{place}/{tree}"] = _section(form, bits)
        if isinstance(column.kind, Labels):
            sections[f"{place}/labels"] = _ids_section(column.kind.labels)
    facts = {"rows": universe.size, "noun": universe.noun, "columns": list(map(_facts, columns))}
    write_container(path, KIND, facts, sections)


def open_columns(path: PathLike) -> tuple[Universe, dict[str, Callable[[], Column]]]:
    file = Container(path, KIND)
    ids = _ids(file, "ids") if "ids" in file else None
    universe = Universe(file.facts["rows"], file.facts["noun"], ids)
    columns = enumerate(file.facts["columns"])
    return universe, {facts["name"]: partial(_read, file, universe, c) for c, facts in columns}


def _facts(column: Column) -> dict[str, Any]:
    return {
        "name": column.name,
        "backend": column.backend,
        "grid": list(map(str, column.grid)),
        "slices": len(column.measured.levels.slices),
        "kind": _kind_facts(column.kind),
    }


def _kind_facts(kind: Kind) -> list[Any]:
    if isinstance(kind, Numbers):
        return [kind.form.__name__, kind.places]
    if isinstance(kind, Times):
        return [type(kind.dtype).__name__, *vars(kind.dtype).values()]
    return ["labels", isinstance(kind, Labels) and kind.is_declared]


def _kind(file: Container, place: int, name: str, *details: Any) -> Kind:
    if name in _FORMS:
        return Numbers(_FORMS[name], *details)
    if name in _TIMES:
        return Times(_TIMES[name](*details))
    return Labels(_ids(file, f"{place}/labels"), *details)


def _read(file: Container, universe: Universe, place: int) -> Column:
    facts = file.facts["columns"][place]
    form = backend_for(facts["backend"], universe.size)
    names = [f"{place}/{tree}" for tree in range(facts["slices"] + 1)]
    support = _bits(file, form, names[0]) if names[0] in file else form.full
    levels = Levels(form, support, parallel(partial(_bits, file, form), names[1:]))
    grid = Grid(*(simplest(Fraction(part)) for part in facts["grid"]))
    kind = _kind(file, place, *facts["kind"])
    return Column.wrap(Measured(levels, grid), kind, universe, facts["name"])


def _section(form: Backend, bits: Bits) -> Array:
    if isinstance(form, Roaring):
        return np.frombuffer(bits.serialize(), np.uint8)
    return form.lanes(bits).view(np.uint8)[: -(-form.size // 8)]


def _bits(file: Container, form: Backend, name: str) -> Bits:
    data = file.array(name)
    if isinstance(form, Roaring):
        bitmap = parse_roaring(data.tobytes(), f"section {name!r} of {file.path}")
        if not bitmap or bitmap.max() < form.size:
            return bitmap
    elif len(data) == -(-form.size // 8) and not (form.size % 8 and data[-1] >> form.size % 8):
        return form.of_lanes(lanes_of_bytes(data, form.length))
    raise file.damaged("its sections disagree")


def _ids_section(ids: Ids) -> Array:
    return json_section(ids.text.to_list())


def _ids(file: Container, name: str) -> Ids:
    return Ids(pl.Series(file.json(name), dtype=pl.String))
