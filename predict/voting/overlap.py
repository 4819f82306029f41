"""What a similarity sees: arrays that describe many co-supports at once."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.engines.sums import XX, XY, YY, N, Sums, Term, X, Y
from ptree.runtime.jit import inline, kernel
from ptree.runtime.scratch import Scratch
from ptree.runtime.words import fused_multiply_add


class Overlap:
    """x is the target's value and y the voter's, in rating units. Every array has one shape.

    `n`, `x`, `y`, `xx`, `yy` and `xy` are the co-moments n, Σx, Σy, Σx², Σy² and Σxy.
    `x_size` and `y_size` count the whole supports. `joint[a, b]` counts where x is in bin a and y
    in bin b.
    """

    def __init__(
        self,
        totals: Ints,
        sums: Sums,
        grid: tuple[float, float],
        wholes: Callable[[int], tuple[Floats, Floats]],
        scratch: Scratch,
    ) -> None:
        """A value is `offset + step · integer`. `wholes(p)` gives Σ value^p of whole supports."""
        self._totals, self._sums, self._scratch = totals, sums, scratch
        self.offset, self.step = grid
        self.wholes = wholes
        self.shape: tuple[int, ...] = totals.shape[1:]

    def exact(self, term: Term) -> Ints:
        """The engine's own sum, over the integers, as a flat array."""
        totals = self._totals.reshape(len(self._totals), -1)
        if not self._sums.joint:
            return totals[self._sums.terms.index(term)]
        factors = np.array([a ** term[0] * b ** term[1] for a, b in self._sums.terms])
        return np.einsum("t,tc->c", factors.astype(totals.dtype) if term == N else factors, totals)

    def filled_by(self, formula: Callable[..., None], *arguments: Any) -> Floats:
        """What a kernel writes to its last argument. It lasts until the next such call."""
        out = self._scratch.array("similarity", self.shape, np.float64)
        formula(*arguments, out.reshape(-1))
        return out

    @cached_property
    def n(self) -> Ints:
        return self.exact(N).reshape(self.shape)

    @property
    def x(self) -> Floats:
        return self._first(X)

    @property
    def y(self) -> Floats:
        return self._first(Y)

    @property
    def xx(self) -> Floats:
        return self._second(XX, X, X)

    @property
    def yy(self) -> Floats:
        return self._second(YY, Y, Y)

    @property
    def xy(self) -> Floats:
        return self._second(XY, X, Y)

    @property
    def x_size(self) -> Floats:
        return np.broadcast_to(self.wholes(0)[0], self.shape)

    @property
    def y_size(self) -> Floats:
        return np.broadcast_to(self.wholes(0)[1], self.shape)

    @property
    def joint(self) -> Ints:
        bins = max(self._sums.values) + 1
        return self._totals.reshape(bins, bins, *self.shape)

    def scatter(self, square: Ints, total: Ints) -> Floats:
        """Σ(v − v̄)² in rating units, from the integers Σv² and Σv, without cancellation."""
        out = np.empty(self.shape)
        _scatter(self.exact(N), square, total, self.step**2, out.reshape(-1))
        return out

    def _first(self, term: Term) -> Floats:
        value = self.step * self.exact(term).reshape(self.shape)
        return value + self.offset * self.n if self.offset else value

    def _second(self, term: Term, left: Term, right: Term) -> Floats:
        value = self.step**2 * self.exact(term)
        if self.offset:
            firsts = self.step * self.exact(left) + self.step * self.exact(right)
            value += self.offset * (firsts + self.offset * self.exact(N))
        return value.reshape(self.shape)


@inline
def cross(a: float, b: float, c: float, d: float) -> float:
    """a·b − c·d, right to the last place even where the products nearly cancel (Kahan)."""
    rounded = np.float64(c) * np.float64(d)
    error = fused_multiply_add(-np.float64(c), d, rounded)
    return float(fused_multiply_add(a, b, -rounded) + error)


@kernel
def _scatter(n: Ints, square: Ints, total: Ints, unit: float, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = unit * cross(n[i], square[i], total[i], total[i]) / max(n[i], 1)
