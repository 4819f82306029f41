"""A user-by-item matrix of codes and dates, as slices or as rows, each derived from the other."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from ptree.arrays import Array, Bools, Floats, Ints
from ptree.files.container import BLOCK_BYTES, Container
from ptree.runtime.progress import task
from ptree.runtime.threads import parallel, weighted_chunks
from ptree.store.dates import NO_DATE
from ptree.store.rows import Axis, Rows, blank_rows, tally
from ptree.store.scale import Scale
from ptree.store.slices import Slices, decode, encode

_ENTRIES_A_READ = 1 << 21


class Sheet(ABC):
    """Code c stands for `values[c]`. The values ascend, and each occurs."""

    histogram: Ints  # how often each code occurs

    def __init__(self, shape: tuple[int, int], values: Floats) -> None:
        self.shape, self.values = shape, values
        self._rows: dict[Axis, Rows] = {}

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.values)

    @cached_property
    def period(self) -> tuple[int, ...]:
        """The first and the last date, or nothing."""
        dates = self.dates
        if dates is None or dates.min(initial=NO_DATE) == NO_DATE:
            return ()
        return int(dates.min()), int(dates.max(where=dates != NO_DATE, initial=0))

    @property
    @abstractmethod
    def dates(self) -> Ints | None:
        """The date of each entry of `rows(Axis.USER)`."""

    @abstractmethod
    def sizes(self, axis: Axis) -> Ints:
        """The size of each member's support."""

    @abstractmethod
    def slices(self, axis: Axis) -> Slices: ...

    @abstractmethod
    def _derive_rows(self, axis: Axis) -> Rows: ...

    def rows(self, axis: Axis) -> Rows:
        if axis not in self._rows:
            self._rows[axis] = self._derive_rows(axis)
        return self._rows[axis]

    def rows_of(self, axis: Axis, members: Ints) -> Rows:
        """Some members' rows, in the order given."""
        return self.rows_with(axis, np.unique(members)).take(members)

    def rows_with(self, axis: Axis, members: Ints) -> Rows:
        """`rows`, in which all but some distinct members' rows may be left empty."""
        return self.rows(axis)

    def spares_reading(self, axis: Axis, members: int) -> bool:
        """Whether `rows_with` so many members would read less than `rows`."""
        return False

    def keep(self, entries: Bools) -> "Sheet":
        """Only some entries of `rows(Axis.USER)`. The other entries' values leave no trace."""
        dates = None if self.dates is None else self.dates[entries]
        return MemorySheet(self.rows(Axis.USER).keep(entries), self.shape[1], self.values, dates)

    def sections(self, name: str) -> dict[str, Array]:
        sections: dict[str, Array] = {
            f"{name}/values": self.values,
            f"{name}/histogram": self.histogram,
            f"{name}/period": np.array(self.period, np.uint32),
        }
        for axis in Axis:
            slices = self.slices(axis)
            sections[f"{name}/{axis.noun}/sizes"] = self.sizes(axis)
            sections[f"{name}/{axis.noun}/offsets"] = slices.offsets[:]
            sections[f"{name}/{axis.noun}/bitmaps"] = slices.shorts[:]
        if self.dates is not None:
            sections[f"{name}/dates"] = self.dates
        return sections


class MemorySheet(Sheet):
    """Made from each user's row. Slicing waits until a P-tree or a file is asked for."""

    def __init__(self, by_user: Rows, items: int, values: Floats, dates: Ints | None) -> None:
        counts = np.zeros(len(values), np.int64)
        tally(by_user.codes, counts)
        if not counts.all():
            recoded = (np.cumsum(counts > 0) - 1).astype(np.uint16)
            by_user = by_user._replace(codes=recoded[by_user.codes])
        super().__init__((by_user.height, items), values[counts > 0])
        self.histogram = counts[counts > 0]
        self._rows[Axis.USER], self._dates = by_user, dates
        self._slices: dict[Axis, Slices] = {}
        self._sizes = {Axis.USER: by_user.sizes, Axis.ITEM: np.zeros(items, np.int64)}
        tally(by_user.numbers, self._sizes[Axis.ITEM])

    @property
    def dates(self) -> Ints | None:
        return self._dates

    def sizes(self, axis: Axis) -> Ints:
        return self._sizes[axis]

    def slices(self, axis: Axis) -> Slices:
        if axis not in self._slices:
            self._slices[axis] = encode(self.rows(axis), self.scale.levels(self.values))
        return self._slices[axis]

    def _derive_rows(self, axis: Axis) -> Rows:
        return self._rows[Axis.USER].transposed(self.shape[Axis.ITEM])


class FileSheet(Sheet):
    """Slices in a file, read when and as far as they are needed."""

    def __init__(self, file: Container, name: str) -> None:
        self._file, self._name = file, name
        self._sizes = [file.array(f"{name}/{axis.noun}/sizes") for axis in Axis]
        users, items = map(len, self._sizes)
        super().__init__((users, items), file.array(f"{name}/values"))
        self.histogram = file.array(f"{name}/histogram")
        self.period = tuple(file.array(f"{name}/period").tolist())
        for axis in Axis:
            sizes, slices = self.sizes(axis), self.slices(axis)
            fits = ((sizes >= 0) & (sizes <= self.shape[axis.other])).all()
            if not fits or len(slices.offsets) != len(sizes) * slices.trees + 1:
                raise file.damaged("its sections disagree")

    @cached_property
    def dates(self) -> Ints | None:
        name = f"{self._name}/dates"
        if name in self._file and len(self._file.section(name)) != self.sizes(Axis.USER).sum():
            raise self._file.damaged("its sections disagree")
        return self._file.array(name) if name in self._file else None

    def sizes(self, axis: Axis) -> Ints:
        return self._sizes[axis]

    def slices(self, axis: Axis) -> Slices:
        side = f"{self._name}/{axis.noun}"
        shorts, offsets = (self._file.section(f"{side}/{part}") for part in ("bitmaps", "offsets"))
        return Slices(shorts, offsets, self.scale.width + 1)

    def spares_reading(self, axis: Axis, members: int) -> bool:
        return axis not in self._rows and members * BLOCK_BYTES < self.slices(axis).shorts.nbytes

    def rows_with(self, axis: Axis, members: Ints) -> Rows:
        if not self.spares_reading(axis, len(members)):
            return self.rows(axis)
        sizes = np.zeros(self.shape[axis], np.int64)
        sizes[members] = self.sizes(axis)[members]
        rows, runs = blank_rows(sizes), [slice(member, member + 1) for member in members.tolist()]
        parallel(lambda run: self._decode(axis, run, rows.part(run)), runs)
        return rows

    def _derive_rows(self, axis: Axis) -> Rows:
        rows = blank_rows(self.sizes(axis))
        with task(f"reading {axis.noun}s", rows.height) as advance:

            def read(run: slice) -> None:
                self._decode(axis, run, rows.part(run))
                advance(run.stop - run.start)

            parallel(read, weighted_chunks(rows.starts, _ENTRIES_A_READ))
        return rows

    def _decode(self, axis: Axis, members: slice, rows: Rows) -> None:
        codes = np.full(1 << self.scale.width, -1, np.int64)
        codes[self.scale.levels(self.values)] = np.arange(len(self.values))
        if not decode(self.slices(axis).of_members(members), codes, self.shape[axis.other], rows):
            raise self._file.damaged("a bitmap is malformed")
