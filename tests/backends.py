"""Every form that a P-tree's bits take, at the sizes that tests can afford."""

import pytest

from ptree.bitmaps import backends


@pytest.fixture(params=["roaring", "bitarray", "fused"])
def backend(request, monkeypatch):
    """A back end's name. "fused" is bitarray, with the kernels that long bitmaps get."""
    if request.param == "fused":
        monkeypatch.setattr(backends, "FEWEST_FUSED", 0)
    backends.backend_for.cache_clear()
    yield "roaring" if request.param == "roaring" else "bitarray"
    backends.backend_for.cache_clear()
