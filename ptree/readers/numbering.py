"""Numbers for the IDs in one column of a document, which comes in batches and on many threads."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ptree.arrays import Ints
from ptree.readers.documents import Document
from ptree.readers.values import tidy_ids
from ptree.store.build import renumber
from ptree.store.ids import Ids
from ptree.store.rows import tally

_LARGEST_DIRECT = 1 << 24


class Keys(NamedTuple):
    array: Ints  # uint32
    are_ids: bool  # small integers stand for themselves; other IDs have places in a dictionary


class Numbering:
    def __init__(self) -> None:
        self._dictionary = pl.Categories.random()
        # A dictionary is emptied once no column refers to it.
        self._keeper = pl.Series(dtype=pl.Categorical(self._dictionary))

    def keys(self, ids: pl.Series) -> Keys:
        if ids.dtype.is_integer() and ids.is_between(0, _LARGEST_DIRECT).all():
            return Keys(ids.to_numpy().astype(np.uint32), are_ids=True)
        places = ids.cast(pl.String).cast(self._keeper.dtype).to_physical()
        return Keys(places.to_numpy(writable=True), are_ids=False)

    def settle(self, batches: list[Keys], document: Document) -> Ids:
        """The distinct IDs. Each batch's keys are turned into their numbers, in place."""
        direct = [keys.array for keys in batches if keys.are_ids and len(keys.array)]
        counts = np.zeros(max((int(array.max()) + 1 for array in direct), default=0), np.int64)
        for array in direct:
            tally(array, counts)
        integers, texts = np.flatnonzero(counts), self._dictionary.to_series()
        given = pl.concat([texts, pl.Series(integers).cast(pl.String)])
        tidy = tidy_ids(given, document.name, from_text=document.separator is not None)
        ids = Ids.of(tidy)
        numbers, of_integers = ids.numbers(tidy).view(np.uint32), np.zeros(len(counts), np.uint32)
        of_integers[integers] = numbers[len(texts) :]
        for array, are_ids in batches:
            renumber(array, of_integers if are_ids else numbers, array)
        return ids
