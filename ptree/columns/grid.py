"""Exact arithmetic on columns: levels on a grid, adders, and sums by root counts."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import chain, product
from operator import mul
from typing import NamedTuple

from ptree.bitmaps.backends import Backend, Bits
from ptree.columns.levels import Levels

Exact = int | Fraction
Term = tuple[Exact, Bits]  # a weight, added wherever the bitmap has a one


class Grid(NamedTuple):
    """value = offset + step · level, with a positive step."""

    offset: Exact
    step: Exact
    slack: Exact = 0  # a constant within this share of a step from a level is that level

    @property
    def denominator(self) -> int:
        """What makes every value whole."""
        return math.lcm(self.offset.denominator, self.step.denominator)

    def value(self, level: Exact) -> Exact:
        return self.offset + self.step * level

    def locate(self, value: Exact) -> tuple[int, bool]:
        """The last level at or below a value, and whether it is that value."""
        margin = self.slack and self.slack * self.step
        level, rest = divmod(value - self.offset + margin, self.step)
        return level, rest <= 2 * margin


class Measured(NamedTuple):
    levels: Levels
    grid: Grid

    def terms(self, factor: Exact = 1) -> list[Term]:
        """What the slices add to the offset, times a factor."""
        weight = self.grid.step * factor
        return [(weight * (1 << bit), bits) for bit, bits in enumerate(self.levels.slices)]


class CoMoments(NamedTuple):
    """Exact sums over the rows where two columns both have a value."""

    n: int
    x: Exact
    y: Exact
    xx: Exact
    yy: Exact
    xy: Exact


def simplest(value: Exact) -> Exact:
    """Whole values as `int`, which is far quicker than `Fraction`."""
    return value.numerator if value.denominator == 1 else value


def added(x: Measured, y: Measured, sign: int) -> Measured:
    """x + sign · y."""
    constant = x.grid.offset + sign * y.grid.offset
    step = _common_divisor([x.grid.step, y.grid.step])
    return _summed([x.levels, y.levels], constant, step, x.terms() + y.terms(sign))


def multiplied(x: Measured, y: Measured) -> Measured:
    terms = x.terms(y.grid.offset) + y.terms(x.grid.offset)
    partial = ((a * b, left & right) for (a, left), (b, right) in product(x.terms(), y.terms()))
    step = _common_divisor([x.grid.step * y.grid.step, *(weight for weight, _ in terms)])
    return _summed([x.levels, y.levels], x.grid.offset * y.grid.offset, step, chain(terms, partial))


def scaled(x: Measured, factor: Exact, constant: Exact) -> Measured:
    """factor · x + constant. For a positive factor only the grid changes."""
    step = simplest(max(factor, -factor) * x.grid.step) or 1
    return _summed([x.levels], x.grid.offset * factor + constant, step, x.terms(factor))


def rebased(x: Measured, lowest: int, highest: int) -> Measured:
    """The same values on levels that start at 0, given the lowest and highest that occur."""
    form, support, slices = x.levels
    adder = _Adder(form)
    for bit, bits in enumerate(slices):
        adder.add(1 << bit, bits)
    adder.add(-lowest & x.levels.top, support)  # two's complement
    kept = adder.slices()[: (highest - lowest).bit_length()]
    return Measured(Levels(form, support, kept), Grid(simplest(x.grid.value(lowest)), x.grid.step))


def _summed(
    operands: Sequence[Levels], constant: Exact, step: Exact, terms: Iterable[Term]
) -> Measured:
    """A constant plus terms whose weights are multiples of `step`, where no operand is null."""
    form, support = operands[0].form, operands[0].support
    for other in operands[1:]:
        support = support if other.support is support else support & other.support
    is_narrower = any(levels.support is not support for levels in operands)
    adder = _Adder(form)
    for weight, bits in terms:
        if weight < 0:  # −w·b = w·(1 − b) − w
            constant += weight
            adder.add(-weight // step, form.without(support, bits))
        elif weight:
            adder.add(weight // step, bits & support if is_narrower else bits)
    return Measured(Levels(form, support, adder.slices()), Grid(simplest(constant), step))


def _common_divisor(weights: Sequence[Exact]) -> Exact:
    numerator = math.gcd(*(weight.numerator for weight in weights))
    return simplest(Fraction(numerator, math.lcm(*(weight.denominator for weight in weights))))


class _Adder:
    """A carry-save sum of weighted bitmaps. At most two wait at each bit position."""

    def __init__(self, form: Backend) -> None:
        self._form, self._most = form, 0
        self._waiting: defaultdict[int, list[Bits]] = defaultdict(list)

    def add(self, weight: int, bits: Bits) -> None:
        self._most += weight
        while weight:
            self._push((weight & -weight).bit_length() - 1, bits)
            weight &= weight - 1

    def slices(self) -> list[Bits]:
        slices = []
        for bit in range(self._most.bit_length()):
            waiting = self._waiting[bit]
            if len(waiting) == 2:
                a, b = waiting
                waiting = [a ^ b]
                self._push(bit + 1, a & b)
            slices.append(waiting[0] if waiting else self._form.empty)
        return slices

    def _push(self, bit: int, bits: Bits) -> None:
        while len(self._waiting[bit]) == 2:
            a, b = self._waiting[bit]
            odd = a ^ b
            self._waiting[bit] = [odd ^ bits]
            bit, bits = bit + 1, a & b | odd & bits
        self._waiting[bit].append(bits)


def sums(
    within: Bits, columns: Sequence[Measured], products: Sequence[tuple[int, int]] = ()
) -> tuple[int, list[Exact], list[Exact]]:
    """The rows' count, each column's sum, and the sum of products of some pairs of columns.

    On levels, Σx = Σ 2^j · rootcount(X_j) and Σxy = Σ 2^(j+k) · rootcount(X_j AND Y_k).
    """
    slices = [column.levels.slices for column in columns]
    groups = [[(1, within, within)]]
    groups += [[(1 << j, within, bits) for j, bits in enumerate(own)] for own in slices]
    masked = {x: [within & bits for bits in slices[x]] for x, _ in products}
    groups += [_product_terms(masked[x], slices[y], x == y) for x, y in products]
    pairs = [(left, right) for group in groups for _, left, right in group]
    counts = iter(columns[0].levels.form.counts(pairs))
    n, *totals = (sum(map(mul, [term[0] for term in group], counts)) for group in groups)
    grids = [column.grid for column in columns]
    plain = [grid.offset * n + grid.step * totals[x] for x, grid in enumerate(grids)]
    crossed = [
        grids[x].offset * plain[y]
        + grids[x].step * (grids[y].offset * totals[x] + grids[y].step * total)
        for (x, y), total in zip(products, totals[len(columns) :], strict=True)
    ]
    return n, plain, crossed


def _product_terms(
    lefts: Sequence[Bits], rights: Sequence[Bits], is_square: bool
) -> list[tuple[int, Bits, Bits]]:
    """In a square, (j, k) and (k, j) have one count, so it is taken once and doubled."""
    return [
        (1 << (j + k + (is_square and j != k)), left, rights[k])
        for j, left in enumerate(lefts)
        for k in range(j if is_square else 0, len(rights))
    ]
