"""The Caltech course's index: a line for each row of the .dta file, with its part from 1 to 5."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from ptree.arrays import Ints
from ptree.errors import InputError
from ptree.files.atomic import PathLike
from ptree.readers.documents import Document, in_files
from ptree.readers.fields import Batch
from ptree.readers.files import files_at
from ptree.readers.values import numbers_among

_SELECTION = re.compile(r"(.+)\.idx(?::([1-5](?:,[1-5])*))?")
_PROBE = "4"
_RATING_PLACE = 3


def is_index(path: PathLike) -> bool:
    """`all.idx` stands for the probe, and `all.idx:1,2,3` for those parts."""
    return _SELECTION.fullmatch(str(path)) is not None


def selected(path: PathLike) -> Document:
    """The rows of the .dta file beside an index that lie in the parts asked for."""
    selection = _SELECTION.fullmatch(str(path))
    assert selection is not None
    index, data = Path(f"{selection[1]}.idx"), Path(f"{selection[1]}.dta")
    wanted = np.isin(_parts(index), [int(part) for part in (selection[2] or _PROBE).split(",")])
    documents = in_files(files_at(data))
    document = next(documents)

    def batches() -> Iterator[Batch]:
        done = kept = 0
        for batch in document.map(lambda batch: batch, rating=_RATING_PLACE, as_text=False):
            flags, done = wanted[done : done + len(batch.cells)], done + len(batch.cells)
            if done <= len(wanted) and flags.any():
                kept += 1
                yield batch.filter(pl.Series(flags))
        next(documents, None)  # ends the progress report
        if done != len(wanted):
            raise InputError(f"{index} has {len(wanted):,} lines, and {data} has {done:,}")
        if not kept:
            raise InputError(f"{index} puts no row in part {selection[2] or _PROBE}")

    return document.with_batches(batches())


def _parts(index: Path) -> Ints:
    def parts(batch: Batch) -> Ints:
        numbers = numbers_among(batch.cells.to_series())
        if (wrong := ~numbers.is_between(1, 5).fill_null(False)).any():
            raise batch.error(wrong.arg_true()[0], "a part must be a number from 1 to 5")
        return numbers.cast(pl.UInt8).to_numpy()

    documents = in_files(files_at(index))
    return np.concatenate([part for d in documents for part in d.map(parts, as_text=False)])
