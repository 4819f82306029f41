import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyroaring import BitMap

from ptree import InputError, Pairs, Store
from ptree.store.build import store_of
from ptree.store.rows import Axis, Rows, blank_rows, starts_of
from ptree.store.scale import Scale
from ptree.store.slices import decode, encode
from tests.samples import SCALES, sample_store

WIDTH = 200_000
EDGES = [0, 1, 4095, 4096, 4097, 65_535, 65_536, 70_000]


def rows_of(sets, codes):
    numbers = np.array([number for members in sets for number in sorted(members)], np.uint32)
    starts = starts_of(np.array([len(members) for members in sets]))
    return Rows(starts, numbers, (numbers * 7 % codes).astype(np.uint16))


runs = st.builds(lambda start, size: range(start, start + size), *[st.sampled_from(EDGES)] * 2)
supports = st.builds(lambda run, few: set(run) | few, runs, st.sets(st.integers(0, WIDTH - 1)))


@given(st.lists(supports, min_size=1, max_size=3), st.sampled_from([1, 5, 300]))
def test_slices_are_pyroarings_bitmaps_and_decode_again(sets, codes):
    rows = rows_of(sets, codes)
    slices = encode(rows, np.arange(codes))
    for member, members in enumerate(sets):
        assert slices.bitmap(member, 0) == BitMap(members)
        for bit in range(slices.trees - 1):
            assert slices.bitmap(member, bit + 1) == BitMap(
                n for n in members if n * 7 % codes >> bit & 1
            )
    decoded = blank_rows(rows.sizes)
    assert decode(slices, np.arange(512), WIDTH, decoded)
    assert all(map(np.array_equal, decoded, rows))


def test_malformed_slices_never_give_a_number_out_of_bounds():
    rows, random = rows_of([{1, 5, 70_000}, set(range(5000)), {3}], 5), np.random.default_rng(0)
    slices, refused = encode(rows, np.arange(5)), 0
    for _ in range(500):
        shorts, decoded = slices.shorts.copy(), blank_rows(rows.sizes)
        shorts[random.integers(0, 90)] = random.integers(0, 1 << 16)
        if decode(slices._replace(shorts=shorts), np.r_[0:5, -1, -1, -1], 70_001, decoded):
            assert decoded.numbers.max() <= 70_000
            assert decoded.codes.max() < 5
        else:
            refused += 1
    assert refused > 100


@given(st.lists(st.sets(st.integers(0, 40)), min_size=1, max_size=9))
def test_rows_transpose_and_find_as_sets_do(sets):
    rows = rows_of(sets, 5)
    columns = rows.transposed(41)
    for number in range(41):
        assert columns.numbers[columns.extent(number)].tolist() == [
            r for r, s in enumerate(sets) if number in s
        ]
    assert all(map(np.array_equal, columns.transposed(len(sets)), rows))
    entries = {
        cell: entry for entry, cell in enumerate(zip(rows.owners(), rows.numbers, strict=True))
    }
    owners, numbers = np.indices((len(sets) + 1, 43)).reshape(2, -1) - 1
    assert rows.find(owners, numbers).tolist() == [
        entries.get(c, -1) for c in zip(owners, numbers, strict=True)
    ]


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([1, 2, 5], (1, 1, 4)),
        ([0.5, 2, 4.5], (0.5, 0.5, 8)),
        ([-10, -9.999, 3.142, 10], (-10, 0.001, 20_000)),
        ([6, 8, 10], (6, 2, 2)),
        ([3.3], (3.3, 1, 0)),
        ([0, 1, 65_535], (0, 1, 65_535)),
    ],
)
def test_the_scale_is_the_coarsest_grid(values, scale):
    assert Scale.of(np.array(values, float)) == pytest.approx(scale)


@pytest.mark.parametrize(
    "values", [[0, 1, 65_536], [1, 2, np.pi, 3.5, 5 - np.e / 7], [0, 1e-12, 1]]
)
def test_ratings_on_no_grid_are_refused(values):
    with pytest.raises(InputError, match="--round"):
        Scale.of(np.array(values, float))


@pytest.mark.parametrize("scale", SCALES)
def test_a_store_opens_as_it_was_saved(scale, tmp_path):
    store = sample_store(scale=scale)
    store.save(tmp_path / "store")
    opened = Store.open(tmp_path / "store")
    assert (opened.mean, opened.digest, len(opened)) == (store.mean, store.digest, len(store))
    assert not opened.sheet._rows
    assert np.array_equal(opened.dates, store.dates)
    for axis in Axis:
        assert opened.ids(axis).text.equals(store.ids(axis).text)
        assert all(map(np.array_equal, opened.rows(axis), store.rows(axis)))


def test_a_held_out_rating_leaves_no_trace():
    stores = [store_of([1, 1, 2, 2], [*"abab"], [1, 2, 3, last]) for last in (2, np.pi)]
    first, second = (store.without(store.find(store.cells(Pairs.of(2, "b")))) for store in stores)
    assert (first.digest, first.scale, first.rating_range) == (second.digest, second.scale, (1, 3))
