"""Lists of (user, item) pairs, by ID and by number."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ptree.arrays import Array, Floats, Ints
from ptree.errors import InputError
from ptree.store.dates import NO_DATE, as_dates
from ptree.store.ids import as_ids


@dataclass(frozen=True)
class Pairs:
    """Pairs as the user names them, in the user's order."""

    users: pl.Series
    items: pl.Series
    dates: Ints  # NO_DATE where unknown
    ratings: Floats  # NaN where unknown
    in_blocks: bool = False  # read from the Netflix layout, which the answer then keeps

    @classmethod
    def of(cls, users: Any, items: Any, dates: Any = None, ratings: Any = None) -> "Pairs":
        """Pairs from sequences of equal length. A single user or item is repeated."""
        user_ids, item_ids = as_ids(users), as_ids(items)
        count = len(item_ids) if len(user_ids) == 1 else len(user_ids)
        columns: dict[str, Any] = {
            "users": user_ids,
            "items": item_ids,
            "dates": as_dates(NO_DATE if dates is None else dates),
            "ratings": np.atleast_1d(np.asarray(np.nan if ratings is None else ratings, float)),
        }
        for name, column in columns.items():
            if len(column) not in (1, count):
                raise InputError(f"there are {count} pairs but {len(column)} {name}")
        first = np.zeros(count, np.uint32)
        repeated: list[Any] = [c if len(c) == count else c[first] for c in columns.values()]
        return cls(*repeated)

    def __len__(self) -> int:
        return len(self.users)

    def take(self, positions: Ints) -> "Pairs":
        return replace(
            self,
            users=self.users.gather(positions),
            items=self.items.gather(positions),
            dates=self.dates[positions],
            ratings=self.ratings[positions],
        )


class Cells(NamedTuple):
    """Pairs as a store numbers them. `cells[axis]` is the users or the items."""

    users: Ints  # int32, UNKNOWN for an ID that the store lacks
    items: Ints
    dates: Ints  # uint32, NO_DATE where unknown

    @classmethod
    def of(cls, users: Ints, items: Ints, dates: Ints | None = None) -> "Cells":
        known = np.full(len(users), NO_DATE, np.uint32) if dates is None else dates
        return cls(users.astype(np.int32, copy=False), items.astype(np.int32, copy=False), known)

    @property
    def size(self) -> int:
        return len(self.users)

    def take(self, which: Array | slice) -> "Cells":
        return Cells(self.users[which], self.items[which], self.dates[which])
