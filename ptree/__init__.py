"""Collaborative filtering on vertical bit-sliced P-trees."""

from typing import TYPE_CHECKING

from ptree.runtime.lazy import exports

if TYPE_CHECKING:
    from ptree.bitmaps.tree import PTree as PTree
    from ptree.columns.column import Column as Column
    from ptree.columns.table import Table as Table
    from ptree.errors import InputError as InputError
    from ptree.readers.pairs import read_pairs as read_pairs
    from ptree.readers.ratings import read as read
    from ptree.runtime.threads import use_threads as use_threads
    from ptree.store.pairs import Pairs as Pairs
    from ptree.store.store import Store as Store
    from ptree.synth.generator import synthesize as synthesize

__version__ = "0.1.0"

__getattr__, __all__ = exports(
    {
        "Column": "ptree.columns.column",
        "InputError": "ptree.errors",
        "PTree": "ptree.bitmaps.tree",
        "Pairs": "ptree.store.pairs",
        "Store": "ptree.store.store",
        "Table": "ptree.columns.table",
        "read": "ptree.readers.ratings",
        "read_pairs": "ptree.readers.pairs",
        "synthesize": "ptree.synth.generator",
        "use_threads": "ptree.runtime.threads",
    }
)
