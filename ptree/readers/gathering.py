"""Several sources of ratings, joined into one store."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from ptree.errors import InputError
from ptree.readers.caltech import is_index, selected
from ptree.readers.documents import Document, in_files, in_memory, is_path
from ptree.readers.entries import records_of
from ptree.readers.files import File, files_at
from ptree.readers.folders import rating_files, titles_file
from ptree.readers.grids import is_grid, melted
from ptree.readers.options import Options
from ptree.readers.roles import roles_of
from ptree.readers.titles import titles_in
from ptree.runtime.progress import note
from ptree.store.build import Records, build, joined, records_in
from ptree.store.catalog import combined
from ptree.store.rows import Axis
from ptree.store.store import Store


def counted(store: Store) -> str:
    ratings = _so_many(len(store), "click" if store.clicks else "rating")
    return ", ".join([ratings, *(_so_many(len(store.ids(axis)), axis.noun) for axis in Axis)])


def _so_many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass
class Gathering:
    """What the sources have given so far."""

    options: Options
    finds_titles: bool
    records: list[Records] = field(default_factory=list)
    catalogs: list[pl.DataFrame | None] = field(default_factory=list)
    ranges: list[tuple[float, float]] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    columns: dict[str, None] = field(default_factory=dict)
    unrated: int = 0
    zeros: int = 0
    rated: int = 0

    def store(self, base: Store | None, sources: list[Any]) -> Store:
        """The base as it is, and then the sources under the options."""
        if base is not None:
            self._add_store(base, recode=False)
        for source in sources:
            self._add(source)
        self._check_zeros([s for s in (base, *sources) if isinstance(s, Store)])
        store = build(joined(self.records))
        if not len(store) and store.marks is None:
            raise InputError(f"there are no ratings in {self._name}")
        store = replace(
            store,
            catalog=combined(self.catalogs),
            declared_range=None if self.options.clicks else self._declared_range(store),
            clicks=self.options.clicks,
        )
        note(self._summary(store, is_addition=base is not None))
        return store

    @property
    def _name(self) -> str:
        more = len(self.names) - 1
        return self.names[0] + (f" and {more:,} more" if more else "")

    def _add(self, source: Any) -> None:
        if isinstance(source, Store):
            self.names.append("a store")
            self._add_store(source, self.options.would_change(source))
        elif is_path(source) and is_index(source):
            self.names.append(str(source))
            self._add_document(selected(source), self.options)
        elif is_path(source):
            self._add_files(files_at(source), str(source))
        else:
            self.names.append("the data")
            self._add_document(in_memory(source), self.options)

    def _add_store(self, store: Store, recode: bool) -> None:
        self.catalogs.append(store.catalog)
        self.ranges += [store.declared_range] if store.declared_range else []
        ratings, *marks = records_in(store)
        self.records += marks
        if recode:
            plain_options = replace(self.options, choice=None, is_grid=False)
            self._add_document(in_memory(store.pairs()), plain_options)
        else:
            self.records.append(ratings)

    def _add_files(self, files: list[File], place: str) -> None:
        chosen = rating_files(files, place)
        self.names += [file.name for file in chosen]
        for document in in_files(chosen, names=self.options.names):
            self._add_document(document, self.options)
        if self.finds_titles and len(files) > 1 and (titles := titles_file(files)):
            try:
                self.catalogs.append(titles_in(titles))
            except InputError as error:  # nobody asked for them
                note(f"left out the titles: {error}")

    def _add_document(self, document: Document, options: Options) -> None:
        is_melted = options.is_grid or (options.choice is None and is_grid(document))
        if is_melted:
            document = melted(document)
        roles = roles_of(document, options.choice, needs_ratings=not options.clicks)
        records, unrated = records_of(document, roles, options)
        for part in records:
            self.rated += len(part.codes)
            for code in np.flatnonzero(part.values == 0):
                self.zeros += int(np.count_nonzero(part.codes == code))
        self.records += records
        self.unrated += unrated
        self.columns["a grid" if is_melted else roles.describe(document)] = None

    def _check_zeros(self, stores: list[Store]) -> None:
        is_settled = self.options.zeros_are_settled or any(0 in store.values for store in stores)
        if 2 * self.zeros > self.rated and not is_settled:
            raise InputError(
                f"{self.zeros:,} of the {self.rated:,} ratings in {self._name} are 0: give "
                "--unrated 0 if that means no rating, or --unrated none if 0 is a rating"
            )

    def _declared_range(self, store: Store) -> tuple[float, float] | None:
        """A store's own range widens to take in what is added to it."""
        scale = self.options.scale
        if scale and len(store) and not scale[0] <= store.values[0] <= store.values[-1] <= scale[1]:
            raise InputError("the store holds ratings outside --scale")
        if scale or not self.ranges:
            return scale
        ends = np.concatenate([*self.ranges, store.values])
        return float(ends.min()), float(ends.max())

    def _summary(self, store: Store, is_addition: bool) -> str:
        facts = [f"{self.rated:,} added, to make " * is_addition + counted(store)]
        if len(store) and not store.clicks:
            facts.append("scale {:g} to {:g}".format(*store.rating_range))
        if store.marks is not None:
            facts.append(_so_many(store.marks.sizes(Axis.USER).sum(), "mark"))
        if self.unrated:
            facts.append(_so_many(self.unrated, "unrated pair") + " skipped")
        columns = f" ({'; '.join(self.columns)})" if self.columns else ""
        return f"read {self._name}{columns}: {', '.join(facts)}"
