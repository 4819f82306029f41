"""What an engine adds up over a co-support: Σ f(x)·g(y), for some pairs of features f and g."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ptree.arrays import Ints
from ptree.errors import InputError
from ptree.runtime.jit import inline
from ptree.runtime.words import popcount

Term = tuple[int, int]

# The co-moments, as the power of the target's value x and the power of the voter's value y.
N, X, Y, XX, YY, XY = CO_MOMENTS = ((0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1))


@dataclass(frozen=True)
class Sums:
    """Co-moments, or joint counts: then a value is a bin, and term (a, b) counts x = a, y = b."""

    values: tuple[int, ...]  # the integer that each code stands for
    terms: tuple[Term, ...]
    joint: bool = False

    @classmethod
    def moments(cls, values: Any, terms: tuple[Term, ...] = CO_MOMENTS) -> "Sums":
        return cls(tuple(map(int, values)), terms)

    @classmethod
    def joint_counts(cls, bins: Any, terms: tuple[Term, ...] | None = None) -> "Sums":
        """By default every pair of bins, row by row."""
        every = tuple(np.ndindex(max(bins) + 1, max(bins) + 1))
        return cls(tuple(map(int, bins)), terms or every, joint=True)

    @cached_property
    def features(self) -> Ints:
        """`features[f, code]`: the powers of the value, or whether it is in each bin."""
        values = np.array(self.values, np.int64)
        if self.joint:
            return (values == np.arange(values.max() + 1)[:, None]).astype(np.int64)
        return values ** np.arange(3)[:, None]

    @cached_property
    def largest(self) -> list[int]:
        """The most that one co-rating can change each sum by."""
        largest = np.abs(self.features).max(axis=1).tolist()
        return [largest[f] * largest[g] for f, g in self.terms]

    def dtype(self, co_support: int) -> Any:
        """The narrower integer that holds every sum over so many co-ratings."""
        most = max(self.largest) * int(co_support)
        if most >= 2**62:
            raise InputError(f"sums over {co_support:,} ratings this fine overflow: use --round")
        return np.int32 if most < 2**31 else np.int64

    @cached_property
    def lookup(self) -> "Lookup":
        places = np.full((len(self.features),) * 2, -1, np.int64)
        places[tuple(zip(*self.terms, strict=True))] = np.arange(len(self.terms))
        return Lookup(np.array(self.values, np.int64), places, self.joint)


class Lookup(NamedTuple):
    """`Sums` as a loop needs them."""

    values: Ints
    places: Ints  # `places[f, g]` is the position of that term, or -1
    joint: bool


class Lists(NamedTuple):
    """Lists of voters, each to be compared with one target."""

    starts: Ints  # int64
    voters: Ints  # uint32
    targets: Ints  # int64: each list's row among the targets

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)


@inline
def bit_length(value: int) -> int:
    for shift in (1, 2, 4, 8, 16, 32):
        value |= value >> shift
    return int(popcount(value))
