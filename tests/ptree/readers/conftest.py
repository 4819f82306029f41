import pytest

import ptree
from ptree.readers import blocks, documents, text
from tests.files import written


@pytest.fixture
def read_text_as(tmp_path):
    """Write a file, and read it as ratings."""

    def read(content, name="r.csv", **options):
        return ptree.read(written(tmp_path / name, content), **options)

    return read


@pytest.fixture
def small_pieces(monkeypatch):
    """Make a file of a few lines go the way of a large one."""
    for module in (text, blocks, documents):
        monkeypatch.setattr(module, "PIECE_BYTES", 200)
    monkeypatch.setattr(documents, "_FIRST_BYTES", 100)
    monkeypatch.setattr(documents, "_ROWS_A_BATCH", 7)
