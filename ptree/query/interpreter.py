"""The meaning of a query. Any syntax that is not named here is refused."""

import ast
import operator
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

from ptree.bitmaps.tree import PTree
from ptree.columns.column import Column, Mask
from ptree.columns.grid import simplest
from ptree.columns.kinds import Numbers
from ptree.errors import InputError, unknown_name
from ptree.query.functions import FUNCTIONS, Scope, as_column, as_constant, as_tree, described
from ptree.query.source import Source
from ptree.query.syntax import PointedError, Query

Operation = Callable[[Any, Any], Any]

_LOGIC: dict[type, Operation] = {
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.And: operator.and_,
    ast.Or: operator.or_,
}
_ARITHMETIC: dict[type, Operation] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
}
_COMPARISONS: dict[type, Operation] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: Column.isin,
    ast.NotIn: lambda column, values: column.support - column.isin(values),
}
_UNKNOWN_OPERATOR = "unknown operator {}; there are & | ^ ~ + - * < <= == != >= > in"


def evaluate(query: Query, source: Source, mask: Mask = None) -> Any:
    """A P-tree, a column, a frame or a single value. Aggregates keep within `mask`."""
    return _Interpreter(query, Scope(source, mask)).value(query.root)


class _Interpreter:
    def __init__(self, query: Query, scope: Scope) -> None:
        self._query, self._scope = query, scope

    def value(self, node: ast.expr, check: Callable[[Any], Any] = lambda value: value) -> Any:
        try:
            return check(self._meaning(node))
        except PointedError:
            raise
        except InputError as error:
            raise self._query.at(node, str(error)) from error

    def _meaning(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=bool() | int() | float() | str() | None):
                return node.value
            case ast.Name():
                # As typed: `ast` rewrites some letters, such as the micro sign.
                return self._scope.source.column(self._query.source(node))
            case ast.List() | ast.Tuple() | ast.Set():
                return [self.value(element, as_constant) for element in node.elts]
            case ast.UnaryOp(op=ast.Invert() | ast.Not()):
                return ~self.value(node.operand, as_tree)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                sign = -1 if isinstance(node.op, ast.USub) else 1
                return _calculated(operator.mul, self.value(node.operand), sign)
            case ast.BoolOp():
                trees = [self.value(part, as_tree) for part in node.values]
                return reduce(_LOGIC[type(node.op)], trees)
            case ast.BinOp():
                return self._binary(node)
            case ast.Compare():
                return self._comparison(node)
            case ast.Attribute(attr="support"):
                return self.value(node.value, as_column).support
            case ast.Attribute():
                raise InputError(f"unknown attribute {node.attr!r}; a column has only .support")
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                return self._call(node.func, name, node.args)
            case ast.Call(func=ast.Attribute(value=owner, attr=name), keywords=[]):
                return self._call(node.func, name, [owner, *node.args])
        raise InputError("this is not part of the query language")

    def _binary(self, node: ast.BinOp) -> Any:
        kind = type(node.op)
        if kind in _LOGIC:
            return _LOGIC[kind](self.value(node.left, as_tree), self.value(node.right, as_tree))
        if kind not in _ARITHMETIC:
            raise self._query.between(node.left, node.right, _UNKNOWN_OPERATOR)
        left, right = self.value(node.left), self.value(node.right)
        if kind is ast.Sub and isinstance(left, PTree):
            return left - as_tree(right)
        return _calculated(_ARITHMETIC[kind], left, right)

    def _comparison(self, node: ast.Compare) -> PTree:
        """`a < x <= b` is `(a < x) & (x <= b)`."""
        operands = [node.left, *node.comparators]
        for symbol, (left, right) in zip(node.ops, pairwise(operands), strict=True):
            if type(symbol) not in _COMPARISONS:
                raise self._query.between(left, right, f"{_UNKNOWN_OPERATOR}, and x.support")
        for operand in operands:
            if isinstance(operand, ast.BinOp) and type(operand.op) in _LOGIC:
                advice = "{} binds before a comparison does: write (a > 3) & (b == 1)"
                raise self._query.between(operand.left, operand.right, advice)
        values = pairwise([self.value(operand) for operand in operands])
        return reduce(operator.and_, map(_compared, node.ops, values))

    def _call(self, place: ast.expr, name: str, arguments: list[ast.expr]) -> Any:
        if name not in FUNCTIONS:
            raise self._query.at(place, str(unknown_name("function", name, FUNCTIONS)))
        function = FUNCTIONS[name]
        checks = function.checks(name, len(arguments))
        values = [self.value(node, check) for node, check in zip(arguments, checks, strict=True)]
        return function.run(self._scope, *values)


def _compared(symbol: ast.cmpop, operands: tuple[Any, Any]) -> PTree:
    left, right = operands
    if isinstance(symbol, ast.In | ast.NotIn):
        if not isinstance(right, list):
            raise InputError("`in` takes a list, as in x in [1, 2]")
        as_column(left)
    else:
        _check_beside_column(left, right)
    return _COMPARISONS[type(symbol)](left, right)


def _calculated(operation: Operation, left: Any, right: Any) -> Any:
    if isinstance(left, Column) or isinstance(right, Column):
        _check_beside_column(left, right)
        return operation(left, right)
    try:
        exact = simplest(operation(Numbers().position(left), Numbers().position(right)))
        return exact if isinstance(exact, int) else float(exact)
    except (InputError, OverflowError) as error:
        raise InputError(
            f"cannot calculate with {described(left)} and {described(right)}"
        ) from error


def _check_beside_column(left: Any, right: Any) -> None:
    """One must be a column, and the other a column or a constant."""
    if not isinstance(left, Column):
        left, right = right, left
    if not isinstance(left, Column):
        raise InputError("neither side is a column; a column's name goes without quotes")
    if not isinstance(right, Column):
        as_constant(right)
