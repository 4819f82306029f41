"""Ratings from any source, as a store."""

from dataclasses import replace
from typing import Any

from ptree.errors import InputError
from ptree.files.container import is_container
from ptree.readers.choice import Columns
from ptree.readers.documents import is_path
from ptree.readers.frames import is_column
from ptree.readers.gathering import Gathering
from ptree.readers.options import Options
from ptree.readers.titles import read_titles
from ptree.runtime.progress import note
from ptree.store.catalog import combined
from ptree.store.store import Store


def read(
    source: Any,
    *more_sources: Any,
    columns: Columns | None = None,
    scale: str | tuple[float, float] | None = None,
    unrated: float | str | None = None,
    round: float | None = None,
    date_order: str | None = None,
    clicks: bool = False,
    titles: Any = None,
) -> Store:
    """The ratings in files, folders, stores, frames, arrays or sparse matrices.

    Of a pair that is given twice, the latest by date stays, and otherwise the last. The options
    are those of the command line: see docs/data.md.
    """
    options = Options.of(columns, scale, unrated, round, date_order, clicks)
    return _read(None, [source, *more_sources], options, titles)


def read_onto(base: Store, *sources: Any, titles: Any = None, **options: Any) -> Store:
    """A store with more ratings. `read`'s options bear only on those."""
    given = Options.of(**options)
    if given.clicks and not base.clicks:
        raise InputError("the store holds ratings, so --clicks cannot be added to it")
    return _read(base, list(sources), replace(given, clicks=base.clicks), titles)


def _read(base: Store | None, given: list[Any], options: Options, titles: Any) -> Store:
    sources = [Store.open(s) if is_path(s) and is_container(s) else s for s in _listed(given)]
    stores = [source for source in sources if isinstance(source, Store)]
    catalog = None if titles is None else read_titles(titles)
    if base is None and len(sources) == len(stores) == 1 and not options.would_change(stores[0]):
        store = stores[0]
    else:
        if not options.clicks and any(store.clicks for store in stores):
            raise InputError("one of the stores holds clicks: give --clicks to join it to others")
        store = Gathering(options, finds_titles=titles is None).store(base, sources)
    if catalog is None:
        return store
    if not catalog["item"].is_in(store.items.text.implode()).any():
        note("none of the titles' IDs is an item of the ratings")
    return replace(store, catalog=combined([store.catalog, catalog]))


def _listed(sources: list[Any]) -> list[Any]:
    """`read(users, items, ratings)` is one source, and a list of paths is several."""
    if len(sources) > 1 and all(map(is_column, sources)):
        return [tuple(list(part) if isinstance(part, tuple) else part for part in sources)]
    first = sources[0]
    if len(sources) == 1 and isinstance(first, list | tuple) and first and all(map(is_path, first)):
        return list(first)
    return sources
