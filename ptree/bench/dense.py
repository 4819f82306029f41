"""The contestants with one bit for each position: bitarray alone, and under the fused kernels."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from bitarray import bitarray
from bitarray.util import count_and, count_or, count_xor

from ptree.arrays import Ints
from ptree.bench.sets import OPERATORS, Binary, SetContestant, flags_of
from ptree.bench.workloads import Sets
from ptree.bitmaps.backends import Fused
from ptree.bitmaps.circuit import FULL, Wire

_SPARSE = 64  # with fewer members than one in this many, visiting them beats unpacking every bit


class _Uncompressed(SetContestant):
    def expected_bytes(self) -> float:
        return self.workload.size / 8 * len(self.workload.members)


class Bitarrays(_Uncompressed):
    name = "bitarray"
    operators = OPERATORS | {"AND NOT": lambda a, b: a & ~b}
    complement_bytes = 13  # to check the answer

    def build(self, numbers: Ints) -> bitarray:
        bits, size = bitarray(endian="little"), self.workload.size
        if len(numbers) * _SPARSE < size:
            bits = bitarray(size, endian="little")
            bits[numbers.tolist()] = 1
        else:
            bits.frombytes(np.packbits(flags_of(numbers, size), bitorder="little").tobytes())
            del bits[size:]
        return bits

    def numbers(self, held: Any) -> Ints:
        if held.count() * _SPARSE < len(held):
            return np.fromiter(held.search(1), np.uint32)
        flags = np.unpackbits(np.frombuffer(held, np.uint8), count=len(held), bitorder="little")
        return np.flatnonzero(flags.view(bool))

    def nbytes(self, held: bitarray) -> int:
        return held.nbytes

    def complement(self, held: bitarray) -> bitarray:
        return ~held

    def count(self, held: bitarray) -> int:
        return held.count()

    def counting(self, name: str) -> Binary:
        if name == "AND NOT":
            return lambda a, b: a.count() - count_and(a, b)
        return {"AND": count_and, "OR": count_or, "XOR": count_xor}[name]

    def iterate(self, held: bitarray) -> Iterable[int]:
        return held.search(1)


class FusedKernels(_Uncompressed):
    """At any size, though P-trees leave short bitmaps to bitarray."""

    name = "fused"
    complement_bytes = 5  # to check the answer

    def __init__(self, workload: Sets) -> None:
        super().__init__(workload)
        self._form = Fused(workload.size)

    def operation(self, name: str) -> Binary:
        gate = super().operation(name)
        return lambda a, b: self._form.stored([gate(a, b)])[0]

    def build(self, numbers: Ints) -> Any:
        return self._form.of_numbers(numbers)

    def numbers(self, held: Wire) -> Ints:
        return self._form.numbers(held)

    def nbytes(self, held: Wire) -> int:
        return self._form.nbytes(held)

    def complement(self, held: Wire) -> Wire:
        return self._form.stored([FULL - held])[0]

    def count(self, held: Wire) -> int:
        return self._form.count(held)

    def union(self, many: Sequence[Wire]) -> Wire:
        return self._form.stored([self._form.union(many)])[0]
