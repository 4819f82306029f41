import operator
import pickle
import struct

import numpy as np
import pytest
from bitarray import bitarray
from hypothesis import given
from hypothesis import strategies as st
from pyroaring import BitMap

from ptree import InputError, PTree, use_threads

OPERATORS = [operator.and_, operator.or_, operator.xor, operator.sub]

sizes = st.sampled_from([0, 1, 63, 64, 65, 2048, 4096, 4097, 65_535, 65_536, 65_537, 140_000])


@st.composite
def members(draw, size):
    """Runs and strides that start and end about where containers change their form."""
    edges = st.sampled_from([0, 64, 4096, 65_536, 131_072, size])
    lengths = st.sampled_from([1, 2, 17, 4095, 4096, 4097])
    pieces = draw(
        st.lists(st.tuples(edges, st.integers(-2, 2), lengths, st.integers(-3, 3)), max_size=3)
    )
    found = set()
    for edge, shift, length, stride in pieces:
        found |= set(range(edge + shift, edge + shift + length * (stride or 1), stride or 1))
    return {number for number in found if 0 <= number < size}


@given(st.data(), sizes)
def test_expressions_equal_sets(backend, data, size):
    sets = [data.draw(members(size)) for _ in range(3)]
    trees = [PTree(numbers, size, backend) for numbers in sets]
    for _ in range(data.draw(st.integers(1, 12))):
        operation = data.draw(st.sampled_from(OPERATORS))
        i, j = (-data.draw(st.integers(1, len(sets))) for _ in range(2))
        sets.append(operation(sets[i], sets[j]))
        trees.append(operation(trees[i], trees[j]))
    tree, expected = trees[-1], sorted(sets[-1])
    assert [tree.count() for tree in trees] == [len(numbers) for numbers in sets]
    assert list(tree) == expected == list(tree.to_roaring()) == list(tree.to_bitarray().search(1))
    assert tree.any() == bool(expected)
    assert tree.first(3).ids() == expected[:3]
    assert (~tree).count() == size - len(expected)
    assert np.array_equal((~tree).numbers(), np.setdiff1d(np.arange(size), expected))
    assert set(PTree.union(*trees)) == set().union(*sets)
    for number in (-1, 0, 4096, size - 1, size):
        assert (number in tree) == (number in sets[-1])


@given(st.data(), sizes)
def test_back_ends_convert_and_mix(backend, data, size):
    left, right = data.draw(members(size)), data.draw(members(size))
    for other in ("roaring", "bitarray"):
        a, b = PTree(BitMap(left), size, backend), PTree(right, size, other)
        assert set(a ^ b) == left ^ right
        assert (a ^ b).backend == backend
        assert a.on(other) == a == PTree.from_flags(a.flags(), other)
        assert (a == b) == (left == right)


@pytest.mark.parametrize("threads", [1, 3])
def test_long_trees_equal_numpy(threads):
    flags = np.random.default_rng(0).random((6, 9_000_017), np.float32) < 0.6
    trees = [PTree.from_flags(row, "bitarray") for row in flags]

    def formula(a, b, c, d, e, f):
        for _ in range(4):
            a = (~(a & b | c) & ~d | e & f) ^ c
        return a

    with use_threads(threads):
        tree, expected = formula(*trees), formula(*flags)
        assert tree.count() == expected.sum()
        assert np.array_equal(tree.flags(), expected)
        assert np.array_equal(tree.on("roaring").on("bitarray").numbers(), expected.nonzero()[0])


def test_a_long_loop_keeps_little_waiting():
    tree = PTree([], 300_000, "bitarray")
    for number in range(2000):
        tree |= PTree([number], 300_000, "bitarray")
    assert tree.bits.gates < 1000
    assert tree.ids() == list(range(2000))


def test_the_largest_universe():
    last = 2**32 - 1
    tree = PTree([0, last], 2**32)
    assert (~tree).count() == 2**32 - 2
    assert tree.ids() == [0, last]
    assert [node.ones for node in tree.view(2, 1).nodes] == [2, 1, 1]
    with pytest.raises(InputError, match="positions"):
        PTree([], 2**32 + 1)


def test_a_tree_is_not_changed_through_what_went_in_or_came_out(backend):
    bitmap, bits = BitMap([1, 2]), bitarray("0110")
    trees = PTree(bitmap, 4, backend), PTree.from_flags(bits, backend)
    bitmap.add(3)
    bits[0] = 1
    for tree in trees:
        tree.to_bitarray().setall(1)
        assert tree.ids() == [1, 2]


def test_pickled(backend):
    tree = ~PTree([1, 5], 7, backend) & PTree([0, 1, 2], 7, backend)
    copy = pickle.loads(pickle.dumps(tree))
    del tree
    assert (~copy).ids() == [1, 3, 4, 5, 6]


@pytest.mark.parametrize("numbers", [[5], [-1], [1.5], [True], ["1"], BitMap([5]), [2**70]])
def test_bad_positions_are_refused(numbers):
    with pytest.raises(InputError):
        PTree(numbers, 5)


def test_misuse_is_named():
    with pytest.raises(InputError, match="over 5 rows with one over 6 rows"):
        PTree([], 5) & PTree([], 6)
    with pytest.raises(TypeError, match="between"):
        bool(PTree([1], 5))
    with pytest.raises(InputError, match="nearest is 'roaring'"):
        PTree([], 5, "roar")


def test_repr():
    assert repr(PTree([], 1)) == "PTree(0 of 1 row: {})"
    assert repr(PTree(range(9), 10)) == "PTree(9 of 10 rows: {0, 1, 2, 3, 4, 5, 6, 7, ...})"


def test_portable_files_written_from_the_specification(backend, tmp_path):
    arrays = struct.pack("<II HH I HH", 12346, 1, 1, 1, 16, 5, 9)
    runs = struct.pack("<HH B HH H HH", 12347, 0, 1, 0, 9, 1, 100, 9)
    for data, expected in ((arrays, [65_541, 65_545]), (runs, list(range(100, 110)))):
        (tmp_path / "in").write_bytes(data)
        tree = PTree.open(tmp_path / "in", backend=backend)
        assert tree.ids() == expected
        tree.save(tmp_path / "out")
        assert list(BitMap.deserialize((tmp_path / "out").read_bytes())) == expected


@pytest.mark.parametrize("data", [b"", b"1,2,3", BitMap(range(0, 99, 2)).serialize()[:-2]])
def test_other_files_are_refused(data, tmp_path):
    (tmp_path / "in").write_bytes(data)
    with pytest.raises(InputError, match="not a 32-bit portable roaring"):
        PTree.open(tmp_path / "in")
