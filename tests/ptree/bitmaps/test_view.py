import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptree import InputError, PTree


def test_printed():
    assert repr(PTree([0, 1, 2, 3, 6], 7).view(fanout=2)).splitlines() == [
        "[0, 7)  5  mixed",
        "├─ [0, 4)  4  pure 1",
        "└─ [4, 7)  1  mixed",
        "   ├─ [4, 6)  0  pure 0",
        "   └─ [6, 7)  1  pure 1",
    ]


@given(st.lists(st.booleans(), max_size=90), st.integers(2, 5))
def test_counts_and_purity_equal_the_flags(backend, flags, fanout):
    nodes = PTree.from_flags(flags, backend).view(fanout, depth=9).nodes
    for node in nodes:
        part = flags[node.start : node.stop]
        assert node.ones == sum(part)
        assert (node.purity == "mixed") == (len(set(part)) == 2)
    leaves = [node for node in nodes if node.purity != "mixed"]
    assert [
        leaf.purity == "pure 1" for leaf in leaves for _ in range(leaf.start, leaf.stop)
    ] == flags


def test_the_plot_labels_each_node():
    view = PTree([0, 1, 2, 3, 6], 8).view(fanout=2)
    assert [text.get_text() for text in view.plot().axes[0].texts] == [
        str(count) for count in view.to_frame()["count"]
    ]


def test_limits():
    with pytest.raises(InputError, match="fan-out of at least 2"):
        PTree([1], 4).view(fanout=1)
    with pytest.raises(InputError, match="over 100,000 nodes"):
        PTree([1], 2**32).view(fanout=2**32)
