"""What is measured on: sets of integers and columns of them, generated or read."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from ptree.arrays import Ints
from ptree.bitmaps.backends import MOST_POSITIONS
from ptree.bitmaps.tree import parse_roaring
from ptree.errors import InputError
from ptree.files.atomic import PathLike
from ptree.files.container import is_container
from ptree.readers.files import File, files_at, opened
from ptree.readers.text import text_of, whole
from ptree.runtime.progress import note
from ptree.store.rows import Axis, ranges
from ptree.store.store import Store

MOST_MEMBERS = 200_000_000  # in all of one workload's sets

_ROARING_COOKIES = (b":0\0\0", b";0")
_NOT_DATA = r"(readme|licen[cs]e|origin|notice)(\..*)?|.*\.md"
_NOT_A_LIST = re.compile(r"[^0-9\s,;]")


class Sets(NamedTuple):
    name: str
    size: int  # of the universe
    members: list[Ints]  # uint32, each ascending

    @property
    def total(self) -> int:
        return sum(map(len, self.members))

    @property
    def shape(self) -> str:
        density = self.total / (len(self.members) * self.size)
        return f"{len(self.members):,} sets in {self.size:,} positions, density {density:.2g}"


class Values(NamedTuple):
    name: str
    values: Ints  # from 0, in the narrowest signed type

    @classmethod
    def of(cls, name: str, values: Ints) -> "Values":
        return cls(name, values.astype(np.min_scalar_type(-int(values.max()) - 1)))

    @property
    def shape(self) -> str:
        return f"{len(self.values):,} rows of {int(self.values.max()).bit_length()} bits"


Workload = Sets | Values


def generated_sets(size: int, density: float, run_length: float, count: int, seed: int) -> Sets:
    """Members fall independently if `run_length` is 1, and otherwise in runs of that mean."""
    if not (0 < density < 1 and 1 <= run_length < np.inf and 0 < size <= MOST_POSITIONS):
        raise InputError("a density is between 0 and 1, a run at least 1, and a size at most 2^32")
    _check_members(round(size * density * count), "the generated sets")
    random = np.random.default_rng(seed)
    name = f"{100 * density:g}% " + (
        f"in runs of {run_length:g}" if run_length > 1 else "at random"
    )
    return Sets(name, size, [_runs(random, size, density, run_length) for _ in range(count)])


def _runs(random: np.random.Generator, size: int, density: float, run_length: float) -> Ints:
    """Runs, each after a gap that may be empty."""
    mean_gap = run_length * (1 - density) / density
    expected = size / (run_length + mean_gap)
    count = int(expected + 8 * expected**0.5 + 8)
    lengths = np.minimum(random.geometric(1 / run_length, count), size)
    stops = np.cumsum(np.minimum(random.geometric(1 / (mean_gap + 1), count) - 1, size) + lengths)
    starts = np.minimum(stops - lengths, size)
    return ranges(starts, np.minimum(stops, size) - starts).astype(np.uint32)


def generated_values(rows: int, bits: int, sortedness: float, seed: int) -> Values:
    """Uniform values in order, of which all but the share `sortedness` are then drawn again."""
    if not (0 <= sortedness <= 1 and 1 <= bits <= 31 and rows > 0):
        raise InputError("sortedness is from 0 to 1, bits from 1 to 31, and rows at least 1")
    random = np.random.default_rng(seed)
    values = random.integers(0, 1 << bits, rows, np.int32)
    if sortedness:
        values = np.where(random.random(rows) < sortedness, np.sort(values), values)
    return Values.of(f"a column of sortedness {sortedness:g}", values)


def of_store(store: Store, name: str, most_sets: int) -> Iterator[Workload]:
    """Its items' and its users' supports, and its ratings as a column."""
    for axis in (Axis.ITEM, Axis.USER):
        numbers = _spread(len(store.ids(axis)), most_sets, f"{axis.noun}s of {name}")
        rows = store.sheet.rows_of(axis, np.array(numbers))
        members = np.split(rows.numbers, rows.starts[1:-1])
        yield Sets(f"{name}, {axis.noun} supports", len(store.ids(axis.other)), members)
    levels = store.scale.levels(store.values)[store.rows(Axis.USER).codes]
    yield Values.of(f"{name}, ratings", levels)


def of_paths(paths: Sequence[PathLike], most_sets: int) -> Iterator[Workload]:
    """A store gives its own. A zip or a folder is one workload, and so are all the loose files."""
    loose: list[File] = []
    for path in paths:
        if is_container(path):
            yield from of_store(Store.open(path), Path(path).name, most_sets)
            continue
        files = files_at(path)
        if len(files) == 1 and not Path(path).is_dir():
            loose += files
        else:
            data = [file for file in files if not re.fullmatch(_NOT_DATA, file.base)]
            yield _sets_in(sorted(data, key=_natural_order), Path(path).resolve().name, most_sets)
    if loose:
        more = f" and {len(loose) - 1:,} more" if loose[1:] else ""
        yield _sets_in(loose, Path(loose[0].name).name + more, most_sets)


def _natural_order(file: File) -> str:
    """Set 2 comes before set 10, which matters because neighbours are paired."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), file.name)


def _spread(count: int, most: int, what: str) -> list[int]:
    if count > most:
        note(f"taking {most:,} of the {count:,} {what}, evenly spread: --sets changes that")
    taken = min(count, most)
    return [place * count // taken for place in range(taken)]


def _sets_in(files: list[File], name: str, most_sets: int) -> Sets:
    members: list[Ints] = []
    room = MOST_MEMBERS
    for place in _spread(len(files), most_sets, f"files of {name}"):
        members.append(_members_of(files[place], MOST_MEMBERS - room))
        room -= len(members[-1])
    if room == MOST_MEMBERS:
        raise InputError(f"there are no integers in {name}")
    return Sets(name, max(int(numbers[-1]) for numbers in members if len(numbers)) + 1, members)


def _members_of(file: File, earlier: int) -> Ints:
    with opened(file) as stream:
        data = whole(stream)
    if data.startswith(_ROARING_COOKIES):
        bitmap = parse_roaring(data, file.name)
        _check_members(earlier + len(bitmap), file.name)
        return np.frombuffer(bitmap.to_array(), np.uint32)
    numbers = _integers(text_of(file._replace(open=partial(io.BytesIO, data))), file.name)
    _check_members(earlier + len(numbers), file.name)
    return numbers


def _integers(text: str, name: str) -> Ints:
    if stray := _NOT_A_LIST.search(text):
        line = text.count("\n", 0, stray.start()) + 1
        raise InputError(
            f"{name}, line {line}: {stray[0]!r} does not belong in a list of whole numbers"
        )
    words = pl.Series([text]).str.extract_all("[0-9]+")[0]
    numbers = words.cast(pl.UInt32, strict=False)
    if numbers.has_nulls():
        raise InputError(f"{name}: {words.filter(numbers.is_null())[0][:30]} is not below 2^32")
    return numbers.unique().sort().to_numpy(writable=True)


def _check_members(count: int, where: str) -> None:
    if count > MOST_MEMBERS:
        raise InputError(f"over {MOST_MEMBERS:,} integers with {where}: take fewer with --sets")
