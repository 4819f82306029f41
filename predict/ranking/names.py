"""Items as people name them: by ID, or by a title that is typed from memory."""

import re
import unicodedata
from collections import defaultdict
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ptree.arrays import Ints
from ptree.errors import InputError, unknown_name
from ptree.runtime.progress import note
from ptree.store.ids import UNKNOWN, as_ids
from ptree.store.store import Store

_YEAR = re.compile(r"\((\d{4})\)\s*$")
_ASIDE = re.compile(r"(?<=\S)\s+\(.*\)\s*$")  # a year, or a title in another language
_ARTICLE = re.compile(r"^(the|an?) |, (the|an?)$")
_NOT_A_LETTER = re.compile(r"[\W_]")
_SHOWN = 5

_indexes: WeakKeyDictionary[Store, dict[str, list[int]]] = WeakKeyDictionary()


def item_numbers(store: Store, names: Any) -> Ints:
    """The number of each ID or title. Those that match nothing are noted, and `UNKNOWN`."""
    given = as_ids(names)
    numbers = store.items.numbers(given)
    for place in np.flatnonzero(numbers == UNKNOWN).tolist():
        numbers[place] = _titled(store, given[place])
    missing = given.filter(numbers == UNKNOWN)
    if len(missing):
        first = unknown_name("item", missing[0], store.titles["title"].drop_nulls())
        if len(missing) == len(given):
            raise InputError(f"none of the items given is in the data: {first}")
        note(f"left out {len(missing):,} of {len(given):,} items, starting with {first}")
    return numbers


def item_name(store: Store, item: int) -> str:
    """The title with its year, or else the ID."""
    identifier, title, year, _ = store.titles.row(item)
    if title is None:
        return f"item {identifier}"
    return title if year is None or _YEAR.search(title) else f"{title} ({year})"


def _titled(store: Store, name: str) -> int:
    matches = _index(store).get(_loosely(name), [])
    if year := _YEAR.search(name):
        matches = [item for item in matches if store.titles["year"][item] in (int(year[1]), None)]
    typed = name.strip().casefold()
    matches = [item for item in matches if item_name(store, item).casefold() == typed] or matches
    if len(matches) > 1:
        choices = [f"{item_name(store, i)} is {store.items.text[i]}" for i in matches[:_SHOWN]]
        raise InputError(
            f"{name!r} fits several items, so give its year or ID: {'; '.join(choices)}"
        )
    return matches[0] if matches else UNKNOWN


def _index(store: Store) -> dict[str, list[int]]:
    if store not in _indexes:
        index = defaultdict(list)
        for item, title in enumerate(store.titles["title"].to_list()):
            if title is not None:
                index[_loosely(title)].append(item)
        _indexes[store] = index
    return _indexes[store]


def _loosely(title: str) -> str:
    """Without case, accents, punctuation, asides, or an article at either end."""
    plain = _ARTICLE.sub("", _ASIDE.sub("", title.strip().casefold()))
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKD", plain)) or plain
