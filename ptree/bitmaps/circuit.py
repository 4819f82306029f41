"""Expressions over uncompressed bitmaps, kept as circuits until an answer is needed."""

from collections.abc import Iterable, Sequence
from itertools import count
from operator import attrgetter

import numpy as np
from bitarray import bitarray

from ptree.bitmaps.fused import (
    AND,
    AND_NOT,
    CHAIN,
    CONSTANTS,
    COUNT,
    COUNT_CHAIN,
    EVERYTHING,
    LINKS,
    NOT_AND,
    NOTHING,
    OR,
    XOR,
    Program,
    block_length,
)

Step = tuple[int, int, int, int]

_ages = count(step=2)


class Wire:
    """A bitmap, stored or still to be computed. `-` is AND NOT."""

    __slots__ = ()
    gates = 0  # behind it, with a shared one counted for each use
    age = -1

    def __and__(self, other: "Wire") -> "Wire":
        if self is other or self is EMPTY or other is FULL:
            return self
        return other if self is FULL or other is EMPTY else Gate(AND, self, other)

    def __or__(self, other: "Wire") -> "Wire":
        if self is other or self is FULL or other is EMPTY:
            return self
        return other if self is EMPTY or other is FULL else Gate(OR, self, other)

    def __xor__(self, other: "Wire") -> "Wire":
        if self is EMPTY or other is EMPTY:
            return self | other
        return Gate(XOR, self, other)

    def __sub__(self, other: "Wire") -> "Wire":
        if self is other or self is EMPTY or other is FULL:
            return EMPTY
        return self if other is EMPTY else Gate(AND_NOT, self, other)


class Stored(Wire):
    __slots__ = ("address", "bits")

    def __init__(self, bits: bitarray) -> None:
        self.bits, self.address = bits, bits.buffer_info()[0]

    def __reduce__(self) -> tuple[type, tuple[bitarray]]:
        return Stored, (self.bits,)  # a copy has an address of its own


class Constant(Wire):
    """No position or every one. It takes no memory."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __reduce__(self) -> str:
        return self.name


class Gate(Wire):
    __slots__ = ("age", "gates", "left", "operation", "right")

    def __init__(self, operation: int, left: Wire, right: Wire) -> None:
        self.operation, self.left, self.right = operation, left, right
        self.gates = left.gates + right.gates + 1
        self.age = next(_ages)

    def __reduce__(self) -> tuple[type, tuple[int, Wire, Wire]]:
        return Gate, (self.operation, self.left, self.right)  # ages hold within one process


EMPTY, FULL = Constant("EMPTY"), Constant("FULL")


def counting(pairs: Sequence[tuple[Wire, Wire]]) -> Program:
    """The program that finds the root count of each pair's AND."""
    counts = []
    for left, right in pairs:
        if left is right and isinstance(left, Gate):
            right, left = (left.right, left.left) if left.operation == AND else (FULL, left)
        counts.append(Gate(COUNT, right if left is FULL else left, right))
        # Counting as soon as the inputs exist frees their registers.
        counts[-1].age = max(left.age, right.age) + 1
    return _compile({gate: counter for counter, gate in enumerate(counts)}, len(counts))


def storing(outputs: dict[Gate, Stored]) -> Program:
    """The program that writes each gate's bitmap to its output."""
    return _compile({gate: output.address for gate, output in outputs.items()}, 0)


def _compile(targets: dict[Gate, int], counters: int) -> Program:
    gates, readers = _behind(targets)
    places: dict[Wire, int] = {EMPTY: NOTHING, FULL: EVERYTHING}
    runs: list[list[Step]] = []  # steps that each hand their result to the next, and only to it
    free, registers, inputs = [], CONSTANTS, 0
    passed: Wire | None = None
    for gate in gates:
        for wire in (gate.left, gate.right):
            if isinstance(wire, Gate):
                readers[wire] -= 1
                if not readers[wire] and wire not in targets:
                    free.append(places[wire])
            elif isinstance(wire, Stored) and wire not in places:
                places[wire] = wire.address
                inputs += 1
        if gate not in targets and not free:
            free.append(~registers)
            registers += 1
        places[gate] = targets[gate] if gate in targets else free.pop()
        operation, left, right = gate.operation, gate.left, gate.right
        if right is passed:
            operation, left, right = NOT_AND if operation == AND_NOT else operation, right, left
        if left is not passed or operation == XOR or len(runs[-1]) == LINKS:
            runs.append([])
        runs[-1].append((operation, places[gate], places[left], places[right]))
        is_passed = readers[gate] == 1 and gate not in targets and operation != XOR
        passed = gate if is_passed else None
    code = np.array([field for run in runs for field in _encoded(run)], np.int64)
    return Program(code, block_length(inputs + registers), registers, counters)


def _encoded(run: list[Step]) -> Sequence[int]:
    if len(run) < 3:
        return run[0] if len(run) == 1 else run[0] + run[1]
    code = [COUNT_CHAIN if run[-1][0] == COUNT else CHAIN, run[-1][1], run[0][2]]
    for operation, _, _, operand in run:
        code += (AND if operation == COUNT else operation, operand)
    return code + [AND_NOT, NOTHING] * (LINKS - len(run))


def _behind(roots: Iterable[Gate]) -> tuple[list[Gate], dict[Gate, int]]:
    """The gates that the roots need, each after its inputs, and how often each is read."""
    gates = list(roots)
    readers = dict.fromkeys(gates, 0)
    for gate in gates:
        for wire in (gate.left, gate.right):
            if isinstance(wire, Gate):
                if wire not in readers:
                    gates.append(wire)
                readers[wire] = readers.get(wire, 0) + 1
    return sorted(gates, key=attrgetter("age")), readers
