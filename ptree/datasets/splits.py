"""Ways to part ratings into training and test sets. Each gives a flag per entry: True to test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ptree.arrays import Bools, Ints
from ptree.datasets.writing import export, make_folder, refuse_to_overwrite
from ptree.errors import InputError
from ptree.files.atomic import PathLike
from ptree.readers.dates import one_date
from ptree.runtime.progress import note
from ptree.runtime.threads import parallel
from ptree.store.dates import NO_DATE, latest_entries
from ptree.store.pairs import Pairs
from ptree.store.rows import ABSENT, Axis
from ptree.store.store import Store

DEFAULT_SHARE = 0.2


class Split(NamedTuple):
    train: Store  # with the marks, which are not ratings to test on
    test: Store


def split(
    store: Store,
    *,
    share: float | None = None,
    folds: int | None = None,
    last: int | None = None,
    since: Any = None,
    probe: Pairs | None = None,
    seed: int = 0,
) -> Iterator[Split]:
    """One split, or one for each fold. Give one way: with none, a random fifth is the test set.

    `last` tests on each user's latest ratings, and `since` on all from that date on.
    """
    ways = {"--share": share, "--folds": folds, "--last": last, "--since": since, "--probe": probe}
    if len(given := [name for name, value in ways.items() if value is not None]) > 1:
        raise InputError(f"give one way to split, and not {' and '.join(given)}")
    random = np.random.default_rng(seed)
    if folds is not None:
        numbers = _fold_numbers(len(store), folds, random)
        return (_parted(store, numbers == fold) for fold in range(folds))
    if last is not None:
        tested = _last(store, last, seed)
    elif since is not None:
        store, tested = _since(store, one_date(since))
    elif probe is not None:
        tested = _listed(store, probe)
    else:
        tested = _at_random(len(store), DEFAULT_SHARE if share is None else share, random)
    return iter([_parted(store, tested)])


def write_splits(
    splits: Iterator[Split], folder: PathLike, format: str, numbered: bool, spared: Sequence[str]
) -> Iterator[tuple[Path, int]]:
    """Write train.csv and test.csv, or train-1.csv and so on. Yields each path and its size."""
    for number, parts in enumerate(splits, 1):
        ending = f"-{number}.{format}" if numbered else f".{format}"
        paths = [make_folder(folder) / (name + ending) for name in Split._fields]
        for path in paths:
            refuse_to_overwrite(path, spared)
        for path, part in zip(paths, parts, strict=True):
            export(part, path, format)
            yield path, len(part)


def _parted(store: Store, tested: Bools) -> Split:
    if tested.all() or not tested.any():
        raise InputError(
            f"this split leaves the {'training' if tested.any() else 'test'} set empty"
        )
    return Split(store.keep(~tested), replace(store.keep(tested), marks=None))


def _at_random(size: int, share: float, random: np.random.Generator) -> Bools:
    if not 0 < share < 1:
        raise InputError(f"the test set's share must lie between 0 and 1, and is {share}")
    tested = np.zeros(size, bool)
    tested[: round(share * size)] = True
    random.shuffle(tested)
    return tested


def _fold_numbers(size: int, folds: int, random: np.random.Generator) -> Ints:
    if not 2 <= folds <= size:
        raise InputError(f"the number of folds must be from 2 to {size:,}, and is {folds}")
    numbers = np.tile(np.arange(folds, dtype=np.min_scalar_type(folds)), -(-size // folds))[:size]
    random.shuffle(numbers)
    return numbers


def _last(store: Store, count: int, seed: int) -> Bools:
    if count < 1:
        raise InputError(f"--last must be at least 1, and is {count}")
    rows, dates, tested = store.rows(Axis.USER), _dates(store), np.zeros(len(store), bool)

    def flag(run: slice) -> None:
        entries = rows.entries(run)
        random = np.random.default_rng([seed, run.start])
        tested[entries][latest_entries(rows.part(run), dates[entries], count, random)] = True

    parallel(flag, rows.tasks())
    return tested


def _since(store: Store, moment: int) -> tuple[Store, Bools]:
    """Later marks are dropped too, so that training knows nothing of the future."""
    if store.marks is not None and store.marks.dates is not None:
        dates = store.marks.dates
        store = replace(store, marks=store.marks.keep((dates < moment) | (dates == NO_DATE)))
    return store, _dates(store) >= moment


def _listed(store: Store, probe: Pairs) -> Bools:
    entries, tested = store.find(store.cells(probe)), np.zeros(len(store), bool)
    tested[entries[entries != ABSENT]] = True
    if absent := np.count_nonzero(entries == ABSENT):
        note(f"{absent:,} of the probe's pairs are not in the data")
    return tested


def _dates(store: Store) -> Ints:
    undated = len(store) if store.dates is None else np.count_nonzero(store.dates == NO_DATE)
    if store.dates is None or undated:
        raise InputError(f"splitting by time needs dates, and {undated:,} ratings have none")
    return store.dates
