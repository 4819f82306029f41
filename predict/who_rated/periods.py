"""A cut-off divides dated ratings into a history and the period that follows."""

import math
from typing import Any, NamedTuple

import numpy as np

from ptree.arrays import Ints
from ptree.errors import InputError
from ptree.readers.dates import one_date
from ptree.runtime.progress import note
from ptree.store.build import Records, build
from ptree.store.dates import NO_DATE, SECONDS_A_DAY
from ptree.store.ids import Ids
from ptree.store.rows import Axis
from ptree.store.store import Store

_HISTORY_SHARE = 0.9


class Period(NamedTuple):
    """From `start`, the cut-off, to just before `stop`, in seconds since 1970."""

    start: int
    stop: int

    def __str__(self) -> str:
        return f"{day_of(self.start)} to {day_of(self.stop - 1)}"

    @property
    def length(self) -> int:
        return self.stop - self.start


def day_of(seconds: int) -> str:
    return str(np.datetime64(seconds, "s").astype("datetime64[D]"))


def dates_of(store: Store) -> Ints:
    if store.dates is None:
        raise InputError("who-rated needs dates, and these ratings have none")
    return store.dates


def dated(store: Store) -> Store:
    """The store less the ratings that belong on neither side of a cut-off."""
    undated = np.flatnonzero(dates_of(store) == NO_DATE)
    if len(undated):
        note(f"left out {len(undated):,} ratings without a date")
    return store.without(undated)


def usual_cutoff(store: Store) -> int:
    """The start of the day on which the last tenth of the ratings begins."""
    dates = dates_of(store)
    moment = int(np.quantile(dates[dates != NO_DATE], _HISTORY_SHARE))
    midnight = moment - moment % SECONDS_A_DAY
    return midnight if midnight > dates.min() else moment


def period_of(store: Store, cutoff: Any, days: float | None) -> Period:
    """By default it starts after the last rating.

    Without `days` it lasts as long as the data does, or else as long as its last tenth took.
    """
    end = int(dates_of(store).max()) + 1
    start = end if cutoff is None else one_date(cutoff)
    if start == NO_DATE:
        raise InputError(f"the cut-off {cutoff!r} is not a date")
    if days is None:
        return Period(start, end if start < end else start + end - usual_cutoff(store))
    if not 0 < days < NO_DATE / SECONDS_A_DAY:
        raise InputError(f"the period cannot last {days:g} days")
    return Period(start, start + math.ceil(days * SECONDS_A_DAY))


def history_before(store: Store, cutoff: int) -> Store:
    """The earlier ratings, numbered afresh, so that not even an ID from later leaves a trace."""
    past = store.keep(dates_of(store) < cutoff)
    if not len(past):
        first = day_of(int(dates_of(store).min()))
        raise InputError(
            f"no rating is before the cut-off, {day_of(cutoff)}: they start on {first}"
        )
    users, items = (Ids.of(past.ids(axis)[np.flatnonzero(past.sizes(axis))]) for axis in Axis)
    rows = past.rows(Axis.USER)
    owners = np.repeat(users.numbers(past.users.text).view(np.uint32), rows.sizes)
    numbers = items.numbers(past.items.text).view(np.uint32)[rows.numbers]
    return build(Records(users, items, owners, numbers, rows.codes, past.values, past.dates))
