"""Ways to hold sets of integers, each used as well as it can be."""

import operator
import sys
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from itertools import filterfalse
from typing import Any, ClassVar

import numpy as np
from pyroaring import FrozenBitMap

from ptree.arrays import Ints
from ptree.bench.contest import Contestant, Job, checksum
from ptree.bench.workloads import Sets
from ptree.bitmaps.portable import roaring_of_numbers

Binary = Callable[[Any, Any], Any]

OPERATORS: dict[str, Binary] = {
    "AND": operator.and_,
    "OR": operator.or_,
    "XOR": operator.xor,
    "AND NOT": operator.sub,
}

_COMPLEMENTED_POSITIONS = 1 << 21  # a complement fills the universe, so only a few are taken
_SET_BYTES = 100  # for each member of a Python set: its slots and its integer


class SetContestant(Contestant[Sets]):
    operators: ClassVar[dict[str, Binary]] = OPERATORS
    complement_bytes = 0  # for each position

    @abstractmethod
    def build(self, numbers: Ints) -> Any: ...

    @abstractmethod
    def numbers(self, held: Any) -> Ints: ...

    @abstractmethod
    def nbytes(self, held: Any) -> int: ...

    @abstractmethod
    def complement(self, held: Any) -> Any: ...

    def count(self, held: Any) -> int:
        return len(held)

    def operation(self, name: str) -> Binary:
        return self.operators[name]

    def counting(self, name: str) -> Binary:
        """The count-only form of an operation."""
        operation = self.operators[name]
        return lambda a, b: self.count(operation(a, b))

    def count_of_four(self, a: Any, b: Any, c: Any, d: Any) -> int:
        either = self.operators["OR"]
        return self.counting("AND NOT")(either(a, b), either(c, d))

    def union(self, many: Sequence[Any]) -> Any:
        result = many[0].copy()
        for held in many[1:]:
            result |= held
        return result

    def iterate(self, held: Any) -> Iterable[int]:
        return self.numbers(held).tolist()

    def prepare(self, memory: float) -> tuple[float, dict[str, Job | None]]:
        size, members = self.workload.size, self.workload.members
        held = [self.build(numbers) for numbers in members]

        def groups(width: int) -> list[tuple[Any, ...]]:
            """Each set with the ones after it, round to the first again."""
            return [
                tuple(held[(i + j) % len(held)] for j in range(width)) for i in range(len(held))
            ]

        few = groups(1)[: max(_COMPLEMENTED_POSITIONS // size, 1)]
        can_complement = self.complement_bytes * size <= memory
        jobs = {
            "build": Job(self.build, [(numbers,) for numbers in members], self._digest),
            **{op: Job(self.operation(op), groups(2), self._digest) for op in OPERATORS},
            "COMP": Job(self.complement, few, self._digest) if can_complement else None,
            "count": Job(self.count, groups(1)),
            **{f"count {op}": Job(self.counting(op), groups(2)) for op in OPERATORS},
            "count (a|b) - (c|d)": Job(self.count_of_four, groups(4)),
            "union of all": Job(self.union, [(held,)], self._digest),
            "to an array": Job(self.numbers, groups(1), checksum),
            "iterate": Job(lambda one: sum(self.iterate(one)), groups(1)),
        }
        return sum(map(self.nbytes, held)) / max(self.workload.total, 1), jobs

    def _digest(self, held: Any) -> tuple[int, int]:
        return checksum(self.numbers(held))


def flags_of(numbers: Ints, size: int) -> Any:
    flags = np.zeros(size, bool)
    flags[numbers] = True
    return flags


class SortedArrays(SetContestant):
    """The stable sort is quickest here, because it merges runs that are in order already."""

    name = "numpy sorted"
    operators: ClassVar[dict[str, Binary]] = {
        "AND": lambda a, b: _merged(a, b, repeated=True),
        "OR": lambda a, b: _distinct(np.sort(np.concatenate([a, b]), kind="stable")),
        "XOR": lambda a, b: _merged(a, b, repeated=False),
        "AND NOT": lambda a, b: np.delete(a, a.searchsorted(_merged(a, b, repeated=True))),
    }
    complement_bytes = 14

    def expected_bytes(self) -> float:
        return 4 * self.workload.total

    def build(self, numbers: Ints) -> Ints:
        return numbers.copy()

    def numbers(self, held: Ints) -> Ints:
        return held

    def nbytes(self, held: Ints) -> int:
        return held.nbytes

    def complement(self, held: Ints) -> Ints:
        return np.flatnonzero(~flags_of(held, self.workload.size)).astype(np.uint32)

    def union(self, many: Sequence[Ints]) -> Ints:
        return _distinct(np.sort(np.concatenate(many)))


def _merged(a: Ints, b: Ints, repeated: bool) -> Ints:
    """The members that are in both, or those in only one."""
    both = np.sort(np.concatenate([a, b]), kind="stable")
    equal = both[1:] == both[:-1]
    if repeated:
        return both[1:][equal]
    paired = np.append(equal, False) | np.append(False, equal)
    return both[~paired[: len(both)]]


def _distinct(ascending: Ints) -> Ints:
    return ascending[np.append(True, ascending[1:] != ascending[:-1])[: len(ascending)]]


class Booleans(SetContestant):
    name = "numpy booleans"
    operators = OPERATORS | {"AND NOT": operator.gt}

    def expected_bytes(self) -> float:
        return self.workload.size * (len(self.workload.members) + 3)

    def build(self, numbers: Ints) -> Any:
        return flags_of(numbers, self.workload.size)

    def numbers(self, held: Any) -> Ints:
        return np.flatnonzero(held)

    def nbytes(self, held: Any) -> int:
        return int(held.nbytes)

    def complement(self, held: Any) -> Any:
        return ~held

    def count(self, held: Any) -> int:
        return int(np.count_nonzero(held))


class PythonSets(SetContestant):
    name = "Python set"
    complement_bytes = 2 * _SET_BYTES

    def expected_bytes(self) -> float:
        return _SET_BYTES * self.workload.total

    def build(self, numbers: Ints) -> set[int]:
        return set(numbers.tolist())

    def numbers(self, held: set[int]) -> Ints:
        return np.sort(np.fromiter(held, np.uint32, len(held)))

    def nbytes(self, held: set[int]) -> int:
        return sys.getsizeof(held) + len(held) * sys.getsizeof(1 << 20)

    def complement(self, held: set[int]) -> set[int]:
        return set(filterfalse(held.__contains__, range(self.workload.size)))

    def iterate(self, held: set[int]) -> Iterable[int]:
        return held


class RoaringBitmaps(SetContestant):
    name = "roaring"
    complement_bytes = 4  # to check the answer

    def expected_bytes(self) -> float:
        return 0  # never much more than the input

    def build(self, numbers: Ints) -> FrozenBitMap:
        return roaring_of_numbers(numbers)

    def numbers(self, held: FrozenBitMap) -> Ints:
        return np.frombuffer(held.to_array(), np.uint32)

    def nbytes(self, held: FrozenBitMap) -> int:
        return len(held.serialize())

    def complement(self, held: FrozenBitMap) -> FrozenBitMap:
        return held.flip(0, self.workload.size)

    def counting(self, name: str) -> Binary:
        return {
            "AND": FrozenBitMap.intersection_cardinality,
            "OR": FrozenBitMap.union_cardinality,
            "XOR": FrozenBitMap.symmetric_difference_cardinality,
            "AND NOT": FrozenBitMap.difference_cardinality,
        }[name]

    def union(self, many: Sequence[FrozenBitMap]) -> FrozenBitMap:
        return FrozenBitMap.union(*many)

    def iterate(self, held: FrozenBitMap) -> Iterable[int]:
        return held.to_array()
