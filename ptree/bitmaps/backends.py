"""The forms that the bits of a P-tree take. Everything above this module is written once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache, reduce
from operator import or_
from typing import Any

import numpy as np
from bitarray import bitarray
from bitarray.util import count_and, count_n, zeros
from pyroaring import FrozenBitMap

from ptree.arrays import Bools, Ints
from ptree.bitmaps.buffers import (
    as_bitarray,
    blank_lanes,
    lanes_of_bytes,
    lanes_of_numbers,
    numbers_of,
)
from ptree.bitmaps.circuit import EMPTY, FULL, Gate, Stored, Wire, counting, storing
from ptree.bitmaps.fused import AND, STRIDE_LANES, execute
from ptree.bitmaps.portable import lanes_of_roaring, roaring_of_lanes, roaring_of_numbers
from ptree.errors import InputError, unknown_name

MOST_POSITIONS = 1 << 32
FEWEST_FUSED = 1 << 18  # below this, bitarray has the answer before a circuit is compiled

Bits = Any  # a back end's own bitmap, with `&`, `|` and `^`; it is never changed in place

_MOST_WAITING_GATES = 512
_GLANCE_BITS = 1 << 16


class Backend(ABC):
    """Bitmaps over the positions below `size`. Their lanes are padded with zeros to `length`."""

    name: str
    empty: Bits
    _padding = 64

    def __init__(self, size: int) -> None:
        self.size = size
        self.length = max(-(-size // self._padding), 1) * self._padding // 64

    def __reduce__(self) -> tuple[Any, tuple[str, int]]:
        return backend_for, (self.name, self.size)

    @property
    @abstractmethod
    def full(self) -> Bits: ...

    @abstractmethod
    def of_lanes(self, lanes: Ints) -> Bits: ...

    @abstractmethod
    def lanes(self, bits: Bits) -> Ints:
        """The bitmap uncompressed, for reading only."""

    @abstractmethod
    def counts(self, pairs: Sequence[tuple[Bits, Bits]]) -> list[int]:
        """The root count of each pair's AND."""

    @abstractmethod
    def nbytes(self, bits: Bits) -> int: ...

    def count(self, bits: Bits) -> int:
        return self.counts([(bits, bits)])[0]

    def count_each(self, many: Iterable[Bits]) -> list[int]:
        return [self.count(bits) for bits in many]

    def any(self, bits: Bits) -> bool:
        return self.count(bits) > 0

    def holds(self, bits: Bits, number: int) -> bool:
        return bool(int(self.lanes(bits)[number >> 6]) >> (number & 63) & 1)

    def first(self, bits: Bits, count: int) -> Bits:
        """Only the first ones of a bitmap that has at least `count`."""
        lanes = lanes_of_bytes(self.lanes(bits).view(np.uint8), self.length)
        copy = as_bitarray(lanes)
        copy[count_n(copy, count) :] = 0
        return self.of_lanes(lanes)

    def without(self, bits: Bits, unwanted: Bits) -> Bits:
        return bits - unwanted

    def union(self, many: Sequence[Bits]) -> Bits:
        return reduce(or_, many) if many else self.empty

    def stored(self, many: Sequence[Bits]) -> list[Bits]:
        """The bitmaps in memory, so that using them again repeats no work."""
        return list(many)

    def bounded(self, bits: Bits) -> Bits:
        """The bitmap, stored if so much work waits behind it that it should not grow further."""
        return bits

    def of_numbers(self, numbers: Ints) -> Bits:
        return self.of_lanes(lanes_of_numbers(numbers, self.length))

    def numbers(self, bits: Bits) -> Ints:
        return numbers_of(self.lanes(bits))

    def of_flags(self, flags: Bools) -> Bits:
        return self.of_lanes(lanes_of_bytes(np.packbits(flags, bitorder="little"), self.length))

    def flags(self, bits: Bits) -> Bools:
        packed = self.lanes(bits).view(np.uint8)
        return np.unpackbits(packed, count=self.size, bitorder="little").view(bool)

    def adopt(self, bits: Bits, source: "Backend") -> Bits:
        """A bitmap of another back end of the same size, in this one's form."""
        if type(source) is type(self):
            return bits
        if isinstance(source, Roaring):
            return self.of_lanes(lanes_of_roaring(bits, self.length))
        return self.full if bits is source.full else self.of_lanes(source.lanes(bits))


class Roaring(Backend):
    name = "roaring"
    empty = FrozenBitMap()

    @cached_property
    def full(self) -> FrozenBitMap:
        return FrozenBitMap(range(self.size))

    def of_lanes(self, lanes: Ints) -> FrozenBitMap:
        return roaring_of_lanes(lanes)

    def lanes(self, bits: FrozenBitMap) -> Ints:
        return lanes_of_roaring(bits, self.length)

    def counts(self, pairs: Sequence[tuple[FrozenBitMap, FrozenBitMap]]) -> list[int]:
        return [len(a) if a is b else a.intersection_cardinality(b) for a, b in pairs]

    def nbytes(self, bits: FrozenBitMap) -> int:
        return len(bits.serialize())

    def holds(self, bits: FrozenBitMap, number: int) -> bool:
        return number in bits

    def first(self, bits: FrozenBitMap, count: int) -> FrozenBitMap:
        return bits & FrozenBitMap(range(bits[count - 1] + 1)) if count else self.empty

    def union(self, many: Sequence[FrozenBitMap]) -> FrozenBitMap:
        return FrozenBitMap.union(self.empty, *many)

    def of_numbers(self, numbers: Ints) -> FrozenBitMap:
        return roaring_of_numbers(numbers)

    def numbers(self, bits: FrozenBitMap) -> Ints:
        return np.frombuffer(bits.to_array(), np.uint32)


class Plain(Backend):
    """Short bitarrays, under bitarray's own operators."""

    name = "bitarray"

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.empty = zeros(64 * self.length, "little")

    @cached_property
    def full(self) -> bitarray:
        return ~self.empty << (len(self.empty) - self.size)

    def of_lanes(self, lanes: Ints) -> bitarray:
        return as_bitarray(lanes)

    def lanes(self, bits: Bits) -> Ints:
        return np.frombuffer(bits, np.uint64)

    def counts(self, pairs: Sequence[tuple[bitarray, bitarray]]) -> list[int]:
        return [count_and(left, right) for left, right in pairs]

    def nbytes(self, bits: bitarray) -> int:
        return 0 if bits is self.full else bits.nbytes

    def any(self, bits: bitarray) -> bool:
        return bits.any()

    def without(self, bits: bitarray, unwanted: bitarray) -> bitarray:
        return bits & ~unwanted


class Fused(Backend):
    """Long bitarrays. Operators build a circuit, and one kernel runs it for each answer."""

    name = "bitarray"
    empty = EMPTY
    _padding = 64 * STRIDE_LANES

    @property
    def full(self) -> Wire:
        return FULL

    def of_lanes(self, lanes: Ints) -> Stored:
        return Stored(as_bitarray(lanes))

    def lanes(self, bits: Bits) -> Ints:
        if not isinstance(bits, Stored):
            [bits] = self.stored([bits if isinstance(bits, Gate) else Gate(AND, bits, bits)])
        return np.frombuffer(bits.bits, np.uint64)

    def counts(self, pairs: Sequence[tuple[Wire, Wire]]) -> list[int]:
        return execute(counting(pairs), self.size) if pairs else []

    def count(self, bits: Wire) -> int:
        return self.size if bits is FULL else super().count(bits)

    def count_each(self, many: Iterable[Wire]) -> list[int]:
        return self.counts([(bits, bits) for bits in many])

    def nbytes(self, bits: Wire) -> int:
        return 8 * self.length if isinstance(bits, Stored) else 0

    def any(self, bits: Wire) -> bool:
        program = counting([(bits, bits)])
        return any(execute(program, min(size, self.size))[0] for size in (_GLANCE_BITS, self.size))

    def stored(self, many: Sequence[Wire]) -> list[Wire]:
        gates = dict.fromkeys(wire for wire in many if isinstance(wire, Gate))
        if not gates:
            return list(many)
        rows = blank_lanes(len(gates), self.length)
        outputs = dict(zip(gates, map(self.of_lanes, rows), strict=True))
        execute(storing(outputs), self.size)
        return [outputs[wire] if isinstance(wire, Gate) else wire for wire in many]

    def bounded(self, bits: Wire) -> Wire:
        return self.stored([bits])[0] if bits.gates > _MOST_WAITING_GATES else bits


@lru_cache(maxsize=64)
def backend_for(name: str, size: int) -> Backend:
    if not 0 <= size <= MOST_POSITIONS:
        raise InputError(f"a P-tree has from 0 to {MOST_POSITIONS:,} positions, not {size:,}")
    if name == Roaring.name:
        return Roaring(size)
    if name == Plain.name:
        return Fused(size) if size >= FEWEST_FUSED else Plain(size)
    raise unknown_name("back end", name, (Roaring.name, Plain.name))
