"""The fewest P-trees in which every feature is a weighted sum.

With the bits of y² held as P-trees beside those of y, the number of P-trees grows with the
width of a value and not with its square. Equal P-trees, such as bit 0 of each, are held once.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ptree.arrays import Bools, Ints
from ptree.runtime.scratch import aligned


class Planes(NamedTuple):
    of_code: Ints  # bit p says whether a code is in plane p
    weights: Ints  # feature f is Σ weights[f, p] · plane p

    @property
    def size(self) -> int:
        return int(self.weights.shape[1])


def planes_of(features: Ints, wanted: Iterable[int], with_support: bool = False) -> Planes:
    """Planes for some rows of a feature table. With the support, that is plane 0."""
    weights: dict[bytes, Ints] = {}
    if with_support:
        weights[np.ones(features.shape[1], bool).tobytes()] = np.zeros(len(features), np.int64)
    for feature in sorted(set(wanted)):
        for plane, weight in _binary_digits(features[feature]):
            weights.setdefault(plane.tobytes(), np.zeros(len(features), np.int64))[feature] += (
                weight
            )
    of_code = np.zeros(features.shape[1], np.int64)
    for place, members in enumerate(weights):
        of_code |= np.frombuffer(members, bool).astype(np.int64) << place
    table = np.array(list(weights.values()), np.int64).reshape(len(weights), len(features))
    return Planes(of_code, table.T.copy())


def _binary_digits(values: Ints) -> Iterator[tuple[Bools, int]]:
    """Two's complement: the sign's plane has a negative weight."""
    width = int(np.where(values < 0, ~values, values).max()).bit_length()
    for bit in range(width + 1):
        plane = values >> bit & 1 == 1
        if plane.any():
            yield plane, 1 << bit if bit < width else -(1 << bit)


def blank_words(count: int) -> Ints:
    return aligned((count,), np.uint64)
