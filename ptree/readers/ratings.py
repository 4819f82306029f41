"""Ratings from any source, as a store."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from ptree.errors import InputError
from ptree.files.container import is_container
from ptree.readers.documents import Document, in_files, in_memory, is_path
from ptree.readers.entries import records_of
from ptree.readers.files import files_at
from ptree.readers.folders import rating_files, titles_file
from ptree.readers.frames import is_column
from ptree.readers.grids import GRID, is_grid, melted
from ptree.readers.options import Options
from ptree.readers.roles import Columns, roles_of
from ptree.readers.titles import read_titles, titles_in
from ptree.runtime.progress import note
from ptree.store.build import Records, build, joined, records_in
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
    sources = [_opened(one) for one in _listed([source, *more_sources])]
    catalog = None if titles is None else read_titles(titles)
    if len(sources) == 1 and isinstance(sources[0], Store) and not _changes(sources[0], options):
        store = sources[0]
    else:
        store = _Gathering(options, wants_titles=titles is None).store(sources)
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


def _opened(source: Any) -> Any:
    return Store.open(source) if is_path(source) and is_container(source) else source


def _changes(store: Store, options: Options) -> bool:
    is_rescaled = options.scale not in (None, store.declared_range)
    is_recoded = options.step is not None or options.unrated is not None
    return is_rescaled or is_recoded or options.clicks > store.clicks


@dataclass
class _Gathering:
    """What the sources have given so far."""

    options: Options
    wants_titles: bool
    records: list[Records] = field(default_factory=list)
    catalogs: list[pl.DataFrame | None] = field(default_factory=list)
    ranges: list[tuple[float, float]] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    columns: dict[str, None] = field(default_factory=dict)
    unrated: int = 0

    def store(self, sources: list[Any]) -> Store:
        if any(isinstance(source, Store) and source.clicks for source in sources):
            self._expect_clicks(sources)
        for source in sources:
            self._add(source)
        store = replace(
            build(joined(self.records)),
            catalog=combined(self.catalogs),
            clicks=self.options.clicks,
        )
        if not len(store) and store.marks is None:
            raise InputError(f"there are no ratings in {self._name}")
        store = replace(store, declared_range=self._declared_range(store))
        note(self._summary(store))
        return store

    @property
    def _name(self) -> str:
        more = len(self.names) - 1
        return self.names[0] + (f" and {more:,} more" if more else "")

    def _expect_clicks(self, sources: list[Any]) -> None:
        if not self.options.clicks and any(isinstance(s, Store) and not s.clicks for s in sources):
            raise InputError(
                "one store holds clicks and another ratings: give --clicks to join them"
            )
        self.options = replace(self.options, clicks=True)

    def _add(self, source: Any) -> None:
        first = len(self.records)
        if isinstance(source, Store):
            self._add_store(source)
            return
        if is_path(source):
            self._add_files(source)
        else:
            self.names.append("the data")
            self._add_document(in_memory(source), self.options)
        if not self.options.zeros_are_ratings:
            _refuse_mostly_zeros(self.records[first:], self._name)

    def _add_store(self, store: Store) -> None:
        self.names.append("a store")
        self.catalogs.append(store.catalog)
        self.ranges += [store.declared_range] if store.declared_range else []
        ratings, *marks = records_in(store)
        self.records += marks
        if _changes(store, self.options):
            pairs = store.pairs()
            dates = pl.Series(pairs.dates).replace(2**32 - 1, None).cast(pl.Int64) * 1000
            table = pairs.users, pairs.items, pairs.ratings, dates.cast(pl.Datetime("ms"))
            self._add_document(in_memory(table), replace(self.options, columns=None))
        else:
            self.records.append(ratings)

    def _add_files(self, path: Any) -> None:
        files = files_at(path)
        chosen = rating_files(files, str(path))
        self.names += [file.name for file in chosen]
        for document in in_files(chosen):
            self._add_document(document, self.options)
        if self.wants_titles and len(files) > 1 and (titles := titles_file(files)):
            self.catalogs.append(titles_in(titles))

    def _add_document(self, document: Document, options: Options) -> None:
        columns = options.columns
        is_melted = is_grid(document) if columns is None else columns == GRID
        if is_melted:
            document, columns = melted(document), None
        roles = roles_of(document, columns, needs_ratings=not options.clicks)
        records, unrated = records_of(document, roles, options)
        self.records += records
        self.unrated += unrated
        self.columns["a grid" if is_melted else roles.describe(document)] = None

    def _declared_range(self, store: Store) -> tuple[float, float] | None:
        """A store's own range widens to take in what is added to it."""
        if self.options.clicks or self.options.scale or not self.ranges:
            return None if self.options.clicks else self.options.scale
        ends = np.concatenate([*self.ranges, store.values])
        return float(ends.min()), float(ends.max())

    def _summary(self, store: Store) -> str:
        facts = [repr(store).removeprefix("Store(").removesuffix(")")]
        if len(store) and not store.clicks:
            facts.append("scale {:g} to {:g}".format(*store.rating_range))
        if store.marks is not None:
            facts.append(f"{store.marks.sizes(0).sum():,} marks")
        if self.unrated:
            facts.append(f"{self.unrated:,} unrated pairs skipped")
        columns = f" ({'; '.join(self.columns)})" if self.columns else ""
        return f"read {self._name}{columns}: {', '.join(facts)}"


def _refuse_mostly_zeros(records: list[Records], name: str) -> None:
    zeros = sum(
        np.count_nonzero(part.codes == code)
        for part in records
        for code in np.flatnonzero(part.values == 0)
    )
    total = sum(len(part.codes) for part in records)
    if 2 * zeros > total:
        raise InputError(
            f"{zeros:,} of the {total:,} ratings in {name} are 0: give --unrated 0 if that "
            "means no rating, or --unrated none if 0 is a rating"
        )
