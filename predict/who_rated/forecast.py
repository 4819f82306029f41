"""The forecaster. It learns by rehearsal: from earlier cut-offs, whose sequel is in its history."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from sklearn.isotonic import IsotonicRegression

from ptree.arrays import Floats
from ptree.engines.kinds import EngineName
from ptree.errors import InputError, unknown_name
from ptree.predict.who_rated.features import History
from ptree.predict.who_rated.network import Network
from ptree.predict.who_rated.periods import Period, dated, dates_of, day_of, period_of
from ptree.predict.who_rated.sampling import SAMPLERS, Sample, corrected
from ptree.runtime.progress import task
from ptree.store.pairs import Pairs
from ptree.store.rows import ABSENT
from ptree.store.store import Store

_REHEARSALS = 5
# The most of the history's ratings that lie between two rehearsals' ends, and within one.
_STAGGER, _LONGEST = 0.05, 0.3


class WhoRated:
    """The chance that a user rates an item in the `days` from a cut-off on.

    Without a cut-off, all of the store is history. `pairs` are drawn in all to learn from.
    """

    def __init__(
        self,
        store: Store,
        cutoff: Any = None,
        days: float | None = None,
        *,
        sampling: str = "contest",
        pairs: int = 150_000,
        seed: int = 0,
        engine: EngineName = EngineName.AUTO,
    ) -> None:
        if sampling not in SAMPLERS:
            raise unknown_name("sampling", sampling, SAMPLERS)
        self.store = dated(store)
        self.period = period_of(self.store, cutoff, days)
        self.sampling, self.pairs, self.seed, self._engine = sampling, pairs, seed, engine
        self.history = History(self.store, self.period.start, seed, engine)
        tables, samples = self._rehearsed()
        features, rated = pl.concat(tables), np.concatenate([sample.rated for sample in samples])
        self._odds = float(np.concatenate([s.weights for s in samples])[rated].mean())
        users = self.history.store.users.numbers(pl.concat(s.pairs.users for s in samples))
        self._network = Network(features, rated, users, seed)
        self._calibration = IsotonicRegression(out_of_bounds="clip").fit(_product(features), rated)

    def __repr__(self) -> str:
        return f"WhoRated({self.period}, from {len(self.history.store):,} earlier ratings)"

    def predict(self, users: Any, items: Any) -> Floats:
        """The chance of each pair of IDs."""
        return self.answer(Pairs.of(users, items))["probability"].to_numpy()

    def answer(self, pairs: Pairs) -> pl.DataFrame:
        """Chances with their flags. A pair that is already rated has none."""
        features, past = self.history.features(pairs), self.history.store
        is_rated = past.find(past.cells(pairs)) != ABSENT
        chances = self.network_chances(features) if len(pairs) else np.empty(0)
        return pl.DataFrame(
            {
                "user": pairs.users,
                "item": pairs.items,
                "probability": np.where(is_rated, 0.0, chances),
                "already_rated": is_rated,
                "unknown_user": features["user_count"].is_null(),
                "unknown_item": features["item_count"].is_null(),
            }
        )

    def network_chances(self, features: pl.DataFrame) -> Floats:
        return corrected(self._network.chances(features), self._odds)

    def product_chances(self, features: pl.DataFrame) -> Floats:
        """Popularity × activity, calibrated on the pairs that the network learned from."""
        return corrected(self._calibration.predict(_product(features)), self._odds)

    def sample(self, store: Store, period: Period, size: int) -> Sample:
        random = np.random.default_rng([self.seed, *period])
        return SAMPLERS[self.sampling](store, period, size, random)

    def _rehearsed(self) -> tuple[list[pl.DataFrame], list[Sample]]:
        past, tables, samples = self.history.store, [], []
        with task("rehearsing", _REHEARSALS) as advance:
            for period in self._rehearsals():
                sample = self.sample(past, period, self.pairs // _REHEARSALS)
                if sample.has_both:
                    earlier = History(past, period.start, self.seed, self._engine)
                    tables.append(earlier.features(sample.pairs))
                    samples.append(sample)
                advance()
        if not samples:
            raise InputError(
                f"the {len(past):,} ratings before {day_of(self.period.start)} are too few, or on "
                "too few dates, to learn from: give a later cut-off or a longer period"
            )
        return tables, samples

    def _rehearsals(self) -> Iterator[Period]:
        """Staggered periods at the history's end, as long as the real one where there is room."""
        dates, length = dates_of(self.history.store), self.period.length
        for back in range(_REHEARSALS):
            last = 1 - back * _STAGGER
            earliest_start, earliest_end = np.quantile(dates, [last - _LONGEST, last]).astype(int)
            stop = max(int(dates.max()) - back * length, int(earliest_end)) + 1
            start = max(stop - length, int(earliest_start))
            if start > dates.min():
                yield Period(start, stop)


def _product(features: pl.DataFrame) -> Floats:
    return (features["user_count"] + features["item_count"]).exp().fill_null(0).to_numpy()
