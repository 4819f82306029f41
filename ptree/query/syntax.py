"""A query's text, its syntax tree, and errors that point into it."""

import ast
import re
import warnings

from ptree.errors import InputError

MOST_CHARACTERS = 100_000
MOST_DEPTH = 200

_CONTEXT = 40  # characters shown on each side of a fault


class PointedError(InputError):
    """An error that already shows its place in the query."""


class Query:
    def __init__(self, text: str) -> None:
        if len(text) > MOST_CHARACTERS:
            raise InputError(
                f"the query has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}"
            )
        self.text = re.sub(r"[\r\n]", " ", text).strip()
        self._bytes = self.text.encode(errors="replace")  # what `ast` counts its offsets in
        self.root = self._parse()

    def calls(self, *names: str) -> bool:
        """Whether the query calls any of these functions."""
        called = (node.func for node in ast.walk(self.root) if isinstance(node, ast.Call))
        return any(getattr(name, "id", getattr(name, "attr", "")) in names for name in called)

    def source(self, node: ast.expr) -> str:
        return self._bytes[node.col_offset : node.end_col_offset].decode()

    def at(self, node: ast.expr, message: str) -> PointedError:
        start = self._characters(node.col_offset)
        return self._pointing(start, start + len(self.source(node)), message)

    def between(self, left: ast.expr, right: ast.expr, message: str) -> PointedError:
        """Point at the operator between two operands. `{}` in the message stands for it."""
        start = self._characters(left.end_col_offset or 0)
        gap = self.text[start : self._characters(right.col_offset)]
        symbol = gap.strip("() \t")
        start += gap.index(symbol)
        return self._pointing(start, start + len(symbol), message.replace("{}", repr(symbol)))

    def _characters(self, offset: int) -> int:
        return len(self._bytes[:offset].decode())

    def _pointing(self, start: int, stop: int, message: str) -> PointedError:
        first, stop = max(start - _CONTEXT, 0), min(stop, start + _CONTEXT)
        line = self.text[first : stop + _CONTEXT].replace("\t", " ")
        carets = " " * (start - first) + "^" * max(stop - start, 1)
        return PointedError(f"{message}\n  {line}\n  {carets}")

    def _parse(self) -> ast.expr:
        too_deep = InputError(
            f"the query is nested more than {MOST_DEPTH} deep; for many values, use x in [...]"
        )
        try:
            with warnings.catch_warnings(action="ignore"):
                root = ast.parse(self.text, mode="eval").body
        except (RecursionError, MemoryError):
            raise too_deep from None
        except SyntaxError as error:
            if "too many nested" in error.msg:
                raise too_deep from None
            start = (error.offset or len(self.text) + 1) - 1
            raise self._pointing(start, start, self._advice(start, error.msg)) from None
        except ValueError as error:
            raise InputError(f"cannot parse the query: {error}") from None
        nodes: list[ast.AST] = [root]
        for _ in range(MOST_DEPTH + 1):
            nodes = [child for node in nodes for child in ast.iter_child_nodes(node)]
        if nodes:
            raise too_deep
        return root

    def _advice(self, place: int, cause: str) -> str:
        if self.text[place : place + 1] == "=":
            return "unknown operator '='; equality is =="
        if cause.startswith("leading zeros"):
            return 'a date or an ID goes in quotes, as in "2005-01-31" or "007"'
        if cause.startswith("invalid syntax") and self.text[place : place + 1].isalpha():
            return 'cannot parse the query; a column with a space in its name is col("a b")'
        return f"cannot parse the query: {cause}"
