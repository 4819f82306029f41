"""What the positions of a P-tree stand for."""

from typing import NamedTuple

import polars as pl

from ptree.arrays import Ints
from ptree.errors import InputError
from ptree.store.ids import Ids

_PLAIN = "row"


class Universe(NamedTuple):
    """Plain rows go with anything of their size. Users go only with the same users."""

    size: int
    noun: str = _PLAIN
    ids: Ids | None = None

    def __str__(self) -> str:
        return f"{self.size:,} {self.noun}{'' if self.size == 1 else 's'}"

    def names(self, numbers: Ints) -> pl.Series:
        """Positions as the user knows them: by their IDs, or else by their numbers."""
        return (pl.Series(numbers) if self.ids is None else self.ids[numbers]).alias(self.noun)

    def shared_with(self, other: "Universe") -> "Universe":
        if self.size == other.size and _PLAIN in (self.noun, other.noun):
            return other if self.noun == _PLAIN else self
        if (self.size, self.noun) != (other.size, other.noun):
            raise InputError(f"cannot combine a P-tree over {self} with one over {other}")
        ours, theirs = self.ids, other.ids
        if ours and theirs and ours is not theirs and not ours.text.equals(theirs.text):
            raise InputError(f"cannot combine P-trees over two different sets of {self}")
        return self
