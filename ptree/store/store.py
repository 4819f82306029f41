"""The rating store."""

import hashlib
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from pyroaring import FrozenBitMap

from ptree.arrays import Array, Bools, Floats, Ints
from ptree.errors import InputError
from ptree.files.atomic import PathLike
from ptree.files.container import Container, json_section, write_container
from ptree.store.catalog import SCHEMA, aligned
from ptree.store.dates import NO_DATE
from ptree.store.ids import UNKNOWN, Ids
from ptree.store.pairs import Cells, Pairs
from ptree.store.rows import ABSENT, Axis, Rows
from ptree.store.scale import Scale
from ptree.store.sheet import FileSheet, Sheet

if TYPE_CHECKING:
    from ptree.columns.column import Column


class Mark(IntEnum):
    """What a user may say of an item instead of rating it."""

    NOT_SEEN = 0
    NOT_INTERESTED = 1


@dataclass(frozen=True, eq=False, repr=False)
class Store:
    """Ratings as P-trees, for every user and every item. It never changes.

    An *entry* is a rating's position in `rows(Axis.USER)`: by user, then by item.
    """

    users: Ids
    items: Ids
    sheet: Sheet
    marks: Sheet | None = None  # its values are those of `Mark`
    catalog: pl.DataFrame | None = None  # `catalog.SCHEMA`; it may list unrated items
    declared_range: tuple[float, float] | None = None
    clicks: bool = False  # pairs without ratings, all held as 1

    def __len__(self) -> int:
        return int(self.sizes(Axis.USER).sum())

    def __repr__(self) -> str:
        noun = "clicks" if self.clicks else "ratings"
        return f"Store({len(self):,} {noun}, {len(self.users):,} users, {len(self.items):,} items)"

    @property
    def values(self) -> Floats:
        """The distinct ratings, ascending. A row's codes are positions in them."""
        return self.sheet.values

    @property
    def scale(self) -> Scale:
        return self.sheet.scale

    @property
    def rating_range(self) -> tuple[float, float]:
        return self.declared_range or (float(self.values[0]), float(self.values[-1]))

    @property
    def histogram(self) -> Ints:
        """How often each of `values` was given."""
        return self.sheet.histogram

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.histogram))

    @property
    def deviation(self) -> float:
        """The ratings' standard deviation."""
        return float(np.sqrt(np.average((self.values - self.mean) ** 2, weights=self.histogram)))

    @property
    def dates(self) -> Ints | None:
        """Each entry's date, if any has one."""
        return self.sheet.dates

    @cached_property
    def titles(self) -> pl.DataFrame:
        """Item, title, year and genres by item number, null where unknown."""
        return aligned(self.catalog, self.items.text)

    @cached_property
    def digest(self) -> str:
        """A hash of the IDs, ratings and dates, whatever form and order they came in."""
        digest = hashlib.sha256()
        ids = [json_section(self.ids(axis).text.to_list()) for axis in Axis]
        for array in (*ids, self.values, *self.rows(Axis.USER), self.dates):
            digest.update(b"" if array is None else array.data)
        return digest.hexdigest()[:16]

    def ids(self, axis: Axis) -> Ids:
        return self.items if axis == Axis.ITEM else self.users

    def sizes(self, axis: Axis) -> Ints:
        """How many ratings each user or item has. After a hold-out, some may have none."""
        return self.sheet.sizes(axis)

    def rows(self, axis: Axis) -> Rows:
        return self.sheet.rows(axis)

    def number(self, axis: Axis, id: Any) -> int:
        """The number of one ID that must exist."""
        number = int(self.ids(axis).numbers(id)[0])
        if number == UNKNOWN:
            raise InputError(f"there is no {axis.noun} {str(id)!r} in the data")
        return number

    def item(self, id: Any) -> "Column":
        """An item's ratings, as a bit-sliced column over the users."""
        from ptree.store.columns import rating_column

        return rating_column(self, Axis.ITEM, self.number(Axis.ITEM, id))

    def user(self, id: Any) -> "Column":
        """A user's ratings, as a bit-sliced column over the items."""
        from ptree.store.columns import rating_column

        return rating_column(self, Axis.USER, self.number(Axis.USER, id))

    def support(self, axis: Axis, number: int) -> FrozenBitMap:
        return self.sheet.slices(axis).bitmap(number, 0)

    def marked(self, user: int, mark: Mark) -> FrozenBitMap:
        """The items that a user gave a mark."""
        if self.marks is None or mark not in self.marks.values:
            return FrozenBitMap()
        slices = self.marks.slices(Axis.USER)
        support = slices.bitmap(user, 0)
        if slices.trees == 1:
            return support
        unwanted = slices.bitmap(user, 1)
        return unwanted if mark == Mark.NOT_INTERESTED else support - unwanted

    def cells(self, pairs: Pairs) -> Cells:
        return Cells(self.users.numbers(pairs.users), self.items.numbers(pairs.items), pairs.dates)

    def find(self, cells: Cells) -> Ints:
        """The entry of each cell, or `ABSENT`."""
        return self.rows(Axis.USER).find(cells.users, cells.items)

    def holds(self, cells: Cells) -> Bools:
        """Which cells are rated. Of a file, only their users are read if that is quicker."""
        rows = self.sheet.rows_with(Axis.USER, np.unique(cells.users[cells.users != UNKNOWN]))
        return rows.find(cells.users, cells.items) != ABSENT

    def has_ratings(self, axis: Axis, numbers: Ints) -> Bools:
        """Which members are known and have a support."""
        return (numbers != UNKNOWN) & (self.sizes(axis)[numbers] > 0)

    def knows_both(self, cells: Cells) -> Bools:
        """The cells whose user and item both have ratings."""
        return self.has_ratings(Axis.USER, cells.users) & self.has_ratings(Axis.ITEM, cells.items)

    def entries(self, which: Ints | None = None) -> tuple[Cells, Floats]:
        """The cells and ratings of some entries, or of all."""
        rows = self.rows(Axis.USER)
        users = rows.owners() if which is None else np.searchsorted(rows.starts, which, "right") - 1
        chosen = slice(None) if which is None else which
        dates = None if self.dates is None else self.dates[chosen]
        return Cells.of(users, rows.numbers[chosen], dates), self.values[rows.codes[chosen]]

    def pairs(self, which: Ints | None = None) -> Pairs:
        """Some entries, or all, under their IDs."""
        cells, ratings = self.entries(which)
        return Pairs(self.users[cells.users], self.items[cells.items], cells.dates, ratings)

    def keep(self, entries: Bools) -> "Store":
        """A store of only some entries, with the same IDs and numbers."""
        return replace(self, sheet=self.sheet.keep(entries))

    def without(self, entries: Ints) -> "Store":
        """A store less some entries. `ABSENT` ones are ignored."""
        present = entries[entries != ABSENT]
        if not len(present):
            return self
        kept = np.ones(len(self), bool)
        kept[present] = False
        return self.keep(kept)

    def completed(self, pairs: Pairs) -> Pairs:
        """The pairs, with this store's dates and ratings wherever they lack their own."""
        if not self.holds(self.cells(pairs)).any():
            return pairs
        entries = self.find(self.cells(pairs))
        present = entries != ABSENT
        cells, stored = self.entries(entries[present])
        dates, ratings = pairs.dates.copy(), pairs.ratings.copy()
        dates[present] = np.where(dates[present] == NO_DATE, cells.dates, dates[present])
        ratings[present] = np.where(np.isnan(ratings[present]), stored, ratings[present])
        return replace(pairs, dates=dates, ratings=ratings)

    def save(self, path: PathLike) -> None:
        write_container(path, "store", *self.contents())

    def contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The facts and sections of a file that holds this store."""
        facts = {"digest": self.digest, "range": self.declared_range, "clicks": self.clicks}
        sections = {
            f"ids/{axis.noun}": json_section(self.ids(axis).text.to_list()) for axis in Axis
        }
        sections |= self.sheet.sections("ratings")
        if self.marks is not None:
            sections |= self.marks.sections("marks")
        if self.catalog is not None:
            sections["catalog"] = json_section(self.catalog.to_dict(as_series=False))
        return {"store": facts}, sections

    @classmethod
    def open(cls, source: PathLike | Container) -> "Store":
        """The store in a store file or a model file. Ratings are read when first needed."""
        file = source if isinstance(source, Container) else Container(source)
        if "store" not in file.facts:
            raise InputError(f"{file.path} is a {file.kind} file, which holds no ratings")
        facts = file.facts["store"]
        users, items = (Ids(pl.Series(file.json(f"ids/{a.noun}"), dtype=pl.String)) for a in Axis)
        store = cls(
            users,
            items,
            FileSheet(file, "ratings"),
            FileSheet(file, "marks") if "marks/values" in file else None,
            pl.DataFrame(file.json("catalog"), schema=SCHEMA) if "catalog" in file else None,
            tuple(facts["range"]) if facts["range"] else None,
            facts["clicks"],
        )
        if store.sheet.shape != (len(users), len(items)):
            raise file.damaged("its sections disagree")
        vars(store)["digest"] = facts["digest"]
        return store
