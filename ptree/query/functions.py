"""The functions of the query language, and the types that they take."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from ptree.bitmaps.tree import PTree
from ptree.columns.column import Column, Mask
from ptree.columns.grouping import grouped_counts
from ptree.columns.kinds import Numbers
from ptree.errors import InputError
from ptree.query.source import Source
from ptree.store.rows import Axis

Check = Callable[[Any], Any]


class Scope(NamedTuple):
    source: Source
    mask: Mask

    def narrowed(self, mask: Mask) -> Mask:
        if self.mask is None or mask is None:
            return mask if self.mask is None else self.mask
        return self.mask & mask


class Function(NamedTuple):
    """`x.f(y)` is `f(x, y)`."""

    usage: str
    run: Callable[..., Any]  # takes the scope first
    needed: tuple[Check, ...]
    optional: tuple[Check, ...] = ()

    def checks(self, name: str, given: int) -> tuple[Check, ...]:
        if not 0 <= given - len(self.needed) <= len(self.optional):
            raise InputError(f"this function is written {name}({self.usage})")
        return (self.needed + self.optional)[:given]


def described(value: Any) -> str:
    if isinstance(value, Column):
        return f"a column of {value.kind.noun}"
    names = {PTree: "a P-tree", pl.DataFrame: "a table", list: "a list", str: "text"}
    return names.get(type(value), "a single value")


def as_tree(value: Any) -> PTree:
    """A column of booleans stands for the rows where it is true."""
    if isinstance(value, Column) and value.kind == Numbers(bool):
        return value == 1
    return _typed(value, PTree, "a P-tree, such as (a > 3) or a.support")


def as_column(value: Any) -> Column:
    return _typed(value, Column, "a column")


def as_constant(value: Any) -> Any:
    if isinstance(value, Column | PTree | pl.DataFrame | list):
        raise InputError(f"expected a single value, not {described(value)}")
    return value


def _typed(value: Any, kind: Any, wanted: str) -> Any:
    if not isinstance(value, kind):
        raise InputError(f"expected {wanted}, not {described(value)}")
    return value


_text = partial(_typed, kind=str, wanted="a name in quotes")
_id = partial(_typed, kind=str | int, wanted="an ID")
_whole = partial(_typed, kind=int, wanted="a whole number")
_number = partial(_typed, kind=int | float, wanted="a number")
_list = partial(_typed, kind=list, wanted="a list")
_countable = partial(_typed, kind=Column | PTree, wanted="a column or a P-tree")


def _bound(value: Any) -> Any:
    return value if isinstance(value, Column) else as_constant(value)


def _aggregate(method: Callable[..., Any], usage: str = "", *further: Check) -> Function:
    """A function of a column and further arguments, which may be followed by a mask."""

    def run(scope: Scope, *values: Any) -> Any:
        own, mask = values[: 1 + len(further)], values[1 + len(further) :]
        return method(*own, scope.narrowed(mask[0] if mask else None))

    return Function(f"x{usage}[, mask]", run, (as_column, *further), (as_tree,))


def _count(scope: Scope, counted: Column | PTree | None = None, mask: Mask = None) -> int:
    tree = counted.support if isinstance(counted, Column) else counted
    within = scope.narrowed(mask)
    trees = [part for part in (tree, within) if part is not None] or [scope.source.everything]
    return (trees[0] & trees[-1]).count()


def _group_counts(scope: Scope, *columns: Column) -> pl.DataFrame:
    return grouped_counts(columns, scope.mask)


def _span(unit: str, scope: Scope, amount: float) -> timedelta:
    try:
        return timedelta(**{unit: amount})
    except (OverflowError, ValueError) as error:
        raise InputError(f"overflow: too many {unit}") from error


FUNCTIONS = {
    "col": Function('"name"', lambda scope, name: scope.source.column(name), (_text,)),
    "item": Function('"ID"', lambda scope, id: scope.source.member(Axis.ITEM, id), (_id,)),
    "user": Function('"ID"', lambda scope, id: scope.source.member(Axis.USER, id), (_id,)),
    "between": Function(
        "x, low, high", lambda _, x, *ends: x.between(*ends), (as_column, _bound, _bound)
    ),
    "isin": Function("x, [values]", lambda _, x, values: x.isin(values), (as_column, _list)),
    "count": Function("[x[, mask]]", _count, (), (_countable, as_tree)),
    "sum": _aggregate(Column.sum),
    "mean": _aggregate(Column.mean),
    "variance": _aggregate(Column.variance),
    "min": _aggregate(Column.min),
    "max": _aggregate(Column.max),
    "median": _aggregate(Column.median),
    "quantile": _aggregate(Column.quantile, ", share", _number),
    "top": _aggregate(Column.top, ", k", _whole),
    "bottom": _aggregate(partial(Column.top, largest=False), ", k", _whole),
    "value_counts": _aggregate(Column.value_counts),
    "dot": _aggregate(Column.dot, ", y", as_column),
    "correlation": _aggregate(Column.correlation, ", y", as_column),
    "group_counts": Function("x, y, ...", _group_counts, (as_column,), (as_column,) * 63),
    **{
        unit: Function("n", partial(_span, unit), (_number,))
        for unit in ("days", "hours", "minutes", "seconds")
    },
}
