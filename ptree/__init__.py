"""Collaborative filtering on vertical bit-sliced P-trees."""

from typing import TYPE_CHECKING

from ptree.runtime.lazy import exports

if TYPE_CHECKING:
    from ptree.bitmaps.tree import PTree as PTree
    from ptree.columns.column import Column as Column
    from ptree.columns.table import Table as Table
    from ptree.datasets.fetching import fetch as fetch
    from ptree.datasets.splits import split as split
    from ptree.datasets.stores import append as append
    from ptree.datasets.writing import export as export
    from ptree.errors import InputError as InputError
    from ptree.readers.pairs import read_pairs as read_pairs
    from ptree.readers.ratings import read as read
    from ptree.readers.tables import read_table as read_table
    from ptree.readers.titles import read_titles as read_titles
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
        "append": "ptree.datasets.stores",
        "export": "ptree.datasets.writing",
        "fetch": "ptree.datasets.fetching",
        "read": "ptree.readers.ratings",
        "read_pairs": "ptree.readers.pairs",
        "read_table": "ptree.readers.tables",
        "read_titles": "ptree.readers.titles",
        "split": "ptree.datasets.splits",
        "synthesize": "ptree.synth.generator",
        "use_threads": "ptree.runtime.threads",
    }
)
