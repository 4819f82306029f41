"""Columns against lists of Python's own integers, which cannot overflow."""

import operator
import statistics
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptree import Column, InputError, PTree, use_threads

LOWEST, HIGHEST = -(2**63), 2**63 - 1
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def near(*edges):
    values = st.builds(operator.add, st.sampled_from(edges), st.integers(-2, 2))
    return values.map(lambda value: min(max(value, LOWEST), HIGHEST))


families = st.sampled_from(
    [
        st.integers(0, 5),
        st.integers(-40, 40).map(lambda value: 12 * value + 5),
        near(0, 4096, -4096, 65_536),
        near(2**31, -(2**31), 2**32),
        near(HIGHEST),
        near(0, LOWEST, HIGHEST),
        st.integers(LOWEST, HIGHEST),
    ]
)


@st.composite
def samples(draw):
    """Two lists with nulls, and flags, of one length."""
    size = draw(st.sampled_from([0, 1, 2, 5, 9, 66]))
    lists = []
    for _ in range(2):
        family = draw(families)
        cells = family | st.none() if draw(st.booleans()) else family
        lists.append(draw(st.lists(cells, min_size=size, max_size=size)))
    return *lists, draw(st.lists(st.booleans(), min_size=size, max_size=size))


def rows_where(test, *lists):
    rows = enumerate(zip(*lists, strict=True))
    return [row for row, cells in rows if None not in cells and test(*cells)]


@given(samples(), st.integers(-1, 1))
def test_comparisons(backend, sample, nudge):
    xs, ys, _ = sample
    x, y = Column(xs, backend), Column(ys, backend)
    constants = [value + nudge for value in xs[:3] if value is not None] + [0, 2.5, 2**64, -np.inf]
    assert x.to_series().to_list() == xs
    for compare in COMPARISONS:
        assert compare(x, y).ids() == rows_where(compare, xs, ys)
        for c in constants:
            assert compare(x, c).ids() == rows_where(compare, xs, [c] * len(xs))
            assert compare(c, x).ids() == rows_where(compare, [c] * len(xs), xs)
    low, high = sorted(constants[:2])
    assert x.between(low, high).ids() == rows_where(lambda v: low <= v <= high, xs)
    for wanted in (constants, [], range(-4, 4), range(3000, 4097), {*xs, *range(99)} - {None}):
        assert x.isin(wanted).ids() == rows_where(wanted.__contains__, xs)


@given(samples(), st.booleans(), st.integers(0, 7), st.sampled_from([0, 0.1, 0.5, 0.75, 1]))
def test_aggregates(backend, sample, is_masked, k, share):
    xs, _, flags = sample
    x, mask = Column(xs, backend), PTree.from_flags(flags) if is_masked else None
    rows = [(row, xs[row]) for row in rows_where(lambda _, f: f or not is_masked, xs, flags)]
    values = sorted(value for _, value in rows)
    assert (x.count(mask), x.sum(mask)) == (len(values), sum(values))
    assert (x.min(mask), x.max(mask)) == (min(values, default=None), max(values, default=None))
    assert x.value_counts(mask).rows() == list(Counter(values).items())
    assert x.to_frame(mask).rows() == rows
    assert x.top(k, mask).rows() == sorted(rows, key=lambda row: -row[1])[:k]
    assert x.top(k, mask, largest=False).rows() == sorted(rows, key=lambda row: row[1])[:k]
    if not values:
        assert x.mean(mask) is x.variance(mask) is x.quantile(share, mask) is None
        return
    exact = list(map(Fraction, values))
    assert x.mean(mask) == float(statistics.mean(exact))
    assert x.variance(mask) == float(statistics.pvariance(exact))
    assert x.variance(mask, ddof=1) == (float(statistics.variance(exact)) if exact[1:] else None)
    rank, beyond = divmod(Fraction(str(share)) * (len(values) - 1), 1)
    below, above = exact[rank], exact[min(rank + 1, len(exact) - 1)]
    assert x.quantile(share, mask) == float(below + beyond * (above - below))


@given(
    samples(), st.sampled_from([operator.add, operator.sub, operator.mul]), near(0, 4096, LOWEST)
)
def test_arithmetic_is_exact_or_an_error(backend, sample, operation, c):
    xs, ys, _ = sample
    x, y, cs = Column(xs, backend), Column(ys, backend), [c] * len(xs)
    for operands, lists in [((x, y), (xs, ys)), ((x, x), (xs, xs)), ((c, x), (cs, xs))]:
        expected = [None if None in pair else operation(*pair) for pair in zip(*lists, strict=True)]
        if all(LOWEST <= value <= HIGHEST for value in expected if value is not None):
            result = operation(*operands)
            assert result.to_series().to_list() == expected
            assert result.sum() == sum(filter(None, expected))
            assert (result > 0).ids() == rows_where(lambda value: value > 0, expected)
        else:
            with pytest.raises(InputError, match="overflow"):
                operation(*operands)


@given(samples())
def test_co_moments(backend, sample):
    xs, ys, flags = sample
    x, y, mask = Column(xs, backend), Column(ys), PTree.from_flags(flags, backend)
    rows = rows_where(lambda _, __, flag: flag, xs, ys, flags)
    a, b = [xs[row] for row in rows], [ys[row] for row in rows]
    products = [sum(map(operator.mul, *pair)) for pair in ((a, a), (b, b), (a, b))]
    assert x.co_moments(y, mask) == (len(rows), sum(a), sum(b), *products)
    assert x.dot(y, mask) == products[2]
    if len(set(a)) < 2 or len(set(b)) < 2:
        assert x.correlation(y, mask) is None
    else:
        centred = [[float(value - values[0]) for value in values] for values in (a, b)]
        assert x.correlation(y, mask) == pytest.approx(np.corrcoef(centred)[0, 1], abs=1e-12)


@pytest.mark.parametrize("name", ["roaring", "bitarray"])
def test_long_columns_equal_numpy(name):
    random = np.random.default_rng(1)
    a, b = random.integers(-9, 4090, 2_200_003), random.integers(0, 23, 2_200_003)
    a[-1] = 4096
    x, y, chosen = Column(a, name), Column(b, name), (b < 3) | (a == 5)
    with use_threads(3):
        mask = (y < 3) | (x == 5)
        assert (x.sum(mask), x.max(), x.dot(y)) == (a[chosen].sum(), 4096, a @ b)
        assert x.quantile(0.3, mask) == np.quantile(a[chosen], 0.3)
        assert np.array_equal((x * y - x).to_numpy(), a * b - a)
        assert np.array_equal(x.to_numpy(x == 5), a[a == 5])
        assert np.array_equal(x.isin(range(0, 4096, 3)).flags(), (a >= 0) & (a % 3 == 0))
        assert np.array_equal(x.top(700)["row"], np.argsort(-a, kind="stable")[:700])
        for column, values in ((x, a), (y, b)):
            assert np.array_equal(column.value_counts().to_numpy().T, np.unique_counts(values))


def test_twelve_bits_take_three_quarters_of_sixteen():
    values = np.arange(1_000_000, dtype=np.int64) % 4096
    assert Column(values).nbytes < 0.76 * 2 * len(values)


def test_a_step_that_only_a_late_row_breaks():
    values = [*range(0, 30_000, 6), 9]
    assert Column(values).to_series().to_list() == values


def test_comp_takes_nulls_in_and_comparisons_do_not(backend):
    x = Column([1, None, 2], backend)
    assert (x != 1).ids() == [2]
    assert (~(x == 1)).ids() == [1, 2]
