"""What a history says of a user, of an item, and of the two together."""

from typing import Any

import numpy as np
import polars as pl

from ptree.arrays import Floats, Ints
from ptree.engines.kinds import EngineName
from ptree.predict.who_rated.affinity import pair_features
from ptree.predict.who_rated.periods import dates_of, history_before
from ptree.store.dates import SECONDS_A_DAY
from ptree.store.ids import UNKNOWN
from ptree.store.pairs import Pairs
from ptree.store.rows import Axis
from ptree.store.store import Store

# The newest shares of the history. Unlike days, they suit a site at any pace.
_WINDOWS = (0.01, 0.05, 0.2)


class History:
    """The ratings before a cut-off. Nothing later is kept, so nothing later can leak."""

    def __init__(
        self, store: Store, cutoff: int, seed: int = 0, engine: EngineName = EngineName.AUTO
    ) -> None:
        self.store = history_before(store, cutoff)
        self._cutoff, self._seed, self._engine = cutoff, seed, engine

    def features(self, pairs: Pairs) -> pl.DataFrame:
        """A row for each pair. Those of a user or an item without a history are null."""
        cells = self.store.cells(pairs)
        sides = [_gathered(self._side(axis), cells[axis]) for axis in Axis]
        both = (cells.users != UNKNOWN) & (cells.items != UNKNOWN)
        together = pair_features(self.store, cells.take(both), self._seed, self._engine)
        places = np.where(both, np.cumsum(both) - 1, UNKNOWN)
        return pl.concat([*sides, _gathered(together, places)], how="horizontal")

    def _side(self, axis: Axis) -> pl.DataFrame:
        store, rows = self.store, self.store.rows(axis)
        by_user, dates = store.rows(Axis.USER), dates_of(store)
        if axis == Axis.ITEM:
            dates = by_user.transpose(len(store.items), dates)[2]

        def reduced(operation: np.ufunc, entries: Any, dtype: Any = None) -> Floats:
            return operation.reduceat(entries, rows.starts[:-1], dtype=dtype).astype(float)

        # A user's count means the same in a longer history. An item's grows with the audience.
        unit = 1.0 if axis == Axis.USER else len(store) / len(store.items)
        first, last = (reduced(extreme, dates) for extreme in (np.minimum, np.maximum))
        columns = {
            "count": np.log(rows.sizes / unit),
            "mean": reduced(np.add, store.values.astype(np.float32)[rows.codes]) / rows.sizes,
            "age": _log_days(self._cutoff - first),
            "recency": _log_days(self._cutoff - last),
            "span": _log_days(last - first),
        }
        for window, since in zip(_WINDOWS, np.quantile(dates, 1 - np.array(_WINDOWS)), strict=True):
            recent = reduced(np.add, dates >= int(since), np.uint32)
            columns[f"count_{window:.0%}"] = np.log((recent + 0.5) / unit)
            columns[f"trend_{window:.0%}"] = (recent + window) / (rows.sizes + 1)
        return pl.DataFrame({f"{axis.noun}_{name}": column for name, column in columns.items()})


def _log_days(seconds: Floats) -> Floats:
    return np.log1p(seconds / SECONDS_A_DAY)


def _gathered(table: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    return table.select(pl.all().gather(pl.Series(rows).replace(UNKNOWN, None)))
