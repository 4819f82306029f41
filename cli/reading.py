"""The options that say how to read a file."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ptree.store.pairs import Pairs
    from ptree.store.store import Store


@dataclass(frozen=True)
class Reading:
    def store(self, *sources: str) -> "Store":
        from ptree.store.store import Store

        return Store.open(sources[0])

    def pairs(self, source: str) -> "Pairs":
        from ptree.store.store import Store

        return Store.open(source).pairs()
