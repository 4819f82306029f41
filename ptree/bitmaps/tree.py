"""The P-tree."""

from collections.abc import Callable, Iterable, Iterator
from operator import and_, index, or_, xor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from bitarray import bitarray
from pyroaring import AbstractBitMap, FrozenBitMap

from ptree.arrays import Bools, Ints
from ptree.bitmaps.backends import MOST_POSITIONS, Backend, Bits, backend_for
from ptree.bitmaps.buffers import as_bitarray
from ptree.bitmaps.universe import Universe
from ptree.errors import InputError
from ptree.files.atomic import PathLike, replacing

if TYPE_CHECKING:
    from ptree.bitmaps.view import TreeView

_SHOWN = 8


class PTree:
    """A set of the positions below `size`, with AND `&`, OR `|`, COMP `~` and a root count.

    `^` is XOR and `-` is AND NOT. It never changes. `backend` is "roaring" or "bitarray", and
    where two differ, the result takes the left one's.
    """

    __slots__ = ("bits", "form", "universe")

    bits: Bits
    form: Backend
    universe: Universe

    def __init__(self, numbers: Iterable[int], size: int, backend: str = "roaring") -> None:
        self.universe, self.form = Universe(index(size)), backend_for(backend, index(size))
        if isinstance(numbers, AbstractBitMap):
            _check_inside(numbers.max() if numbers else None, size)
            bitmap = numbers if isinstance(numbers, FrozenBitMap) else FrozenBitMap(numbers)
            self.bits = self.form.adopt(bitmap, backend_for("roaring", size))
        else:
            self.bits = self.form.of_numbers(_positions(numbers, size))

    @classmethod
    def wrap(cls, bits: Bits, form: Backend, universe: Universe) -> "PTree":
        """A tree around a back end's own bitmap, which is neither checked nor copied."""
        tree = cls.__new__(cls)
        tree.bits, tree.form, tree.universe = bits, form, universe
        return tree

    @classmethod
    def from_flags(cls, flags: Any, backend: str = "roaring") -> "PTree":
        """The positions at which booleans, or a bitarray, are true."""
        is_packed = isinstance(flags, bitarray)
        given = np.frombuffer(flags.unpack(), bool) if is_packed else np.asarray(flags)
        if given.ndim != 1 or (given.dtype != bool and not np.isin(given, (0, 1)).all()):
            raise InputError("flags must be one row of true and false, or of 1 and 0")
        form = backend_for(backend, len(given))
        return cls.wrap(form.of_flags(given.astype(bool, copy=False)), form, Universe(len(given)))

    @classmethod
    def union(cls, *trees: "PTree") -> "PTree":
        """The OR of many trees, sooner than one by one."""
        if not trees:
            raise InputError("a union needs at least one P-tree")
        form, universe = trees[0].form, trees[0].universe
        for tree in trees:
            universe = universe.shared_with(tree.universe)
        bits = form.union([form.adopt(tree.bits, tree.form) for tree in trees])
        return cls.wrap(form.bounded(bits), form, universe)

    @classmethod
    def open(cls, path: PathLike, size: int | None = None, backend: str = "roaring") -> "PTree":
        """A file in Roaring's portable format. Without a size, its last member is the last row."""
        try:
            bitmap = parse_roaring(Path(path).read_bytes(), str(path))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        return cls(bitmap, (bitmap.max() + 1 if bitmap else 0) if size is None else size, backend)

    def save(self, path: PathLike) -> None:
        """Write the members' numbers in the portable format, which any Roaring library reads."""
        with replacing(path) as file:
            file.write(self.to_roaring().serialize())

    @property
    def size(self) -> int:
        return self.universe.size

    @property
    def backend(self) -> str:
        return self.form.name

    @property
    def nbytes(self) -> int:
        return self.form.nbytes(self.stored().bits)

    def count(self) -> int:
        """The root count: the number of members."""
        return self.form.count(self.bits)

    def any(self) -> bool:
        return self.form.any(self.bits)

    def numbers(self) -> Ints:
        """The members' positions, ascending."""
        return self.form.numbers(self.bits)

    def ids(self) -> list[Any]:
        """The members' IDs if they are users or items, and otherwise their positions."""
        return self.universe.names(self.numbers()).to_list()

    def first(self, count: int) -> "PTree":
        """Only the first members."""
        tree = self.stored()
        bits = self.form.first(tree.bits, max(min(count, tree.count()), 0))
        return self.wrap(bits, self.form, self.universe)

    def flags(self) -> Bools:
        return self.form.flags(self.bits)

    def to_roaring(self) -> FrozenBitMap:
        return self.on("roaring").bits

    def to_bitarray(self) -> bitarray:
        return as_bitarray(self.form.lanes(self.bits))[: self.size]

    def on(self, backend: str) -> "PTree":
        """The same tree on another back end."""
        form = backend_for(backend, self.size)
        return self.wrap(form.adopt(self.bits, self.form), form, self.universe)

    def stored(self) -> "PTree":
        """The same tree in memory. A long bitarray tree is otherwise worked out at each use."""
        return self.wrap(self.form.stored([self.bits])[0], self.form, self.universe)

    def view(self, fanout: int = 4, depth: int = 3) -> "TreeView":
        """Counts and purity of the positions split by `fanout`, `depth` times at most."""
        from ptree.bitmaps.view import TreeView

        return TreeView(self, fanout, depth)

    def __and__(self, other: "PTree") -> "PTree":
        return self._with(other, and_)

    def __or__(self, other: "PTree") -> "PTree":
        return self._with(other, or_)

    def __xor__(self, other: "PTree") -> "PTree":
        return self._with(other, xor)

    def __sub__(self, other: "PTree") -> "PTree":
        return self._with(other, self.form.without)

    def __invert__(self) -> "PTree":
        return self.wrap(self.form.without(self.form.full, self.bits), self.form, self.universe)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PTree):
            return NotImplemented
        return self.size == other.size and not (self ^ other).any()

    def __bool__(self) -> bool:
        raise TypeError(
            "a P-tree is neither true nor false: write &, | and ~ for and, or and not, "
            "between() for a < x < b, and any() to ask if it has members"
        )

    def __len__(self) -> int:
        return self.count()

    def __iter__(self) -> Iterator[Any]:
        return iter(self.ids())

    def __contains__(self, member: Any) -> bool:
        ids = self.universe.ids
        number = index(member) if ids is None else int(ids.numbers(member)[0])
        return 0 <= number < self.size and self.form.holds(self.bits, number)

    def __repr__(self) -> str:
        bitmap = self.to_roaring()
        first = self.universe.names(np.array(list(bitmap[:_SHOWN] if bitmap else []), np.int64))
        members = ", ".join([*map(repr, first), *["..."] * (len(bitmap) > _SHOWN)])
        return f"PTree({len(bitmap):,} of {self.universe}: {{{members}}})"

    def _with(self, other: "PTree", operation: Callable[[Bits, Bits], Bits]) -> "PTree":
        if not isinstance(other, PTree):
            return NotImplemented
        form, universe, bits = self.form, self.universe, other.bits
        if other.universe is not universe:
            universe = universe.shared_with(other.universe)
        if other.form is not form:
            bits = form.adopt(bits, other.form)
        return self.wrap(form.bounded(operation(self.bits, bits)), form, universe)


def parse_roaring(data: bytes, source: str) -> FrozenBitMap:
    try:
        return FrozenBitMap.deserialize(data)
    except (ValueError, IndexError) as error:
        raise InputError(f"{source} is not a 32-bit portable roaring bitmap") from error


def _positions(numbers: Iterable[int], size: int) -> Ints:
    if isinstance(numbers, range):
        numbers = np.arange(numbers.start, numbers.stop, numbers.step)
    given = np.asarray(numbers if hasattr(numbers, "__array__") else list(numbers))
    if not given.size:
        return np.empty(0, np.uint32)
    if given.ndim != 1 or given.dtype.kind not in "iu":
        raise InputError(
            f"positions are whole numbers below {MOST_POSITIONS:,}; for booleans use from_flags"
        )
    _check_inside(int(given.min()), size)
    _check_inside(int(given.max()), size)
    return given


def _check_inside(number: int | None, size: int) -> None:
    if number is not None and not 0 <= number < size:
        raise InputError(f"position {number} is outside a P-tree of size {size:,}")
