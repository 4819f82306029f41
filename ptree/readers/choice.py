"""The `--columns` option."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ptree.errors import InputError, unknown_name
from ptree.readers.documents import Document
from ptree.readers.names import RATING_COLUMNS, ROLES, best_named, plain

Columns = str | Sequence[str | int] | Mapping[str, str | int]

_SKIPPED = ("", "_", "-", "skip")


class Choice(NamedTuple):
    words: dict[str, str]  # for each role, a column's name or its number from 1
    order: dict[str, int] | None = None  # where the words stand, if they are themselves roles
    is_partial: bool = False  # the other roles are left to the header

    @classmethod
    def of(cls, columns: Columns) -> "Choice":
        """From `item,user,_,rating`, `user=who,rating=4`, or the names `who,what,stars`."""
        if isinstance(columns, Mapping):
            return cls._assigned({role: str(word) for role, word in columns.items()})
        parts = [
            str(p).strip() for p in (columns.split(",") if isinstance(columns, str) else columns)
        ]
        if all("=" in part for part in parts):
            halves = (part.split("=", 1) for part in parts)
            return cls._assigned({role.strip().lower(): word.strip() for role, word in halves})
        places = [place for place, part in enumerate(parts) if part.lower() not in _SKIPPED]
        order = {_role_called(parts[place]): place for place in places}
        if "" not in order and len(order) == len(places):
            return cls({role: parts[place] for role, place in order.items()}, order)
        if len(parts) > len(ROLES):
            raise InputError(f"--columns takes roles, or up to four columns, and not {columns!r}")
        return cls({r: part for r, part in zip(ROLES, parts, strict=False) if part not in _SKIPPED})

    @classmethod
    def _assigned(cls, words: dict[str, str]) -> "Choice":
        if unknown := [role for role in words if role not in ROLES]:
            raise unknown_name("role in --columns", unknown[0], ROLES)
        return cls(words, is_partial=True)

    def named_in(self, document: Document) -> dict[str, int]:
        """The roles whose words stand in a document's header."""
        names = [plain(name) for name in document.header or []]
        words = {role: plain(word) for role, word in self.words.items() if not word.isdecimal()}
        return {role: names.index(word) for role, word in words.items() if word and word in names}

    def places_in(self, document: Document) -> dict[str, int]:
        """A header's names count wherever they stand."""
        named, width = self.named_in(document), document.first.cells.width
        if self.order is not None and len(named) < len(self.words):
            places = self.order
        else:
            places = {
                r: named[r] if r in named else _numbered(w, document) for r, w in self.words.items()
            }
        if outside := [place + 1 for place in places.values() if not 0 <= place < width]:
            raise InputError(
                f"--columns asks for column {outside[0]}, and {document.name} has {width}"
            )
        if len(set(places.values())) < len(places):
            raise InputError("--columns gives one column two roles")
        return places


def _role_called(word: str) -> str:
    return next((role for role in ROLES if best_named([word], RATING_COLUMNS[role])), "")


def _numbered(word: str, document: Document) -> int:
    if not word.isdecimal():
        kind = f"column of {document.name}" if document.header else "role in --columns"
        raise unknown_name(kind, word, document.header or ROLES)
    return int(word) - 1
