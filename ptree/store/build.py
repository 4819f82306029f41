"""From ratings in any order, with repeats, to a store."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ptree.arrays import Floats, Ints
from ptree.errors import InputError
from ptree.runtime.jit import kernel
from ptree.runtime.progress import note, task
from ptree.runtime.threads import chunks, parallel
from ptree.store.dates import NO_DATE
from ptree.store.ids import Ids
from ptree.store.pairs import Pairs
from ptree.store.rows import Axis, Rows, starts_of, tally
from ptree.store.scale import MOST_LEVELS, off_grid
from ptree.store.sheet import MemorySheet, Sheet
from ptree.store.store import Mark, Store

_FEW_VALUES = 32


class Records(NamedTuple):
    """Ratings in the order that they were given."""

    user_ids: Ids
    item_ids: Ids
    users: Ints  # uint32 numbers
    items: Ints
    codes: Ints  # uint16 positions in `values`; `len(values) + mark` for a mark
    values: Floats  # distinct and ascending
    dates: Ints | None


def coded(ratings: Floats) -> tuple[Ints, Floats]:
    """Each rating's position among the distinct ratings, and those."""
    values = pl.Series(ratings).unique().sort().to_numpy() + 0.0  # no negative zero
    if not np.isfinite(values).all():
        raise InputError(f"rating {np.isfinite(ratings).argmin()} is not a finite number")
    if len(values) > MOST_LEVELS:
        raise off_grid()
    if len(values) > _FEW_VALUES:
        return np.searchsorted(values, ratings).astype(np.uint16), values
    codes = np.zeros(len(ratings), np.uint8)
    for value in values[1:]:  # no branch to mispredict, as a search has
        codes += (ratings >= value).view(np.uint8)
    return codes.astype(np.uint16), values


def store_of(users: Any, items: Any, ratings: Any, dates: Any = None) -> Store:
    """A store from sequences of equal length."""
    pairs = Pairs.of(users, items, dates, ratings)
    user_ids, item_ids = Ids.of(pairs.users), Ids.of(pairs.items)
    numbers = user_ids.numbers(pairs.users), item_ids.numbers(pairs.items)
    users, items = (array.view(np.uint32) for array in numbers)
    return build(Records(user_ids, item_ids, users, items, *coded(pairs.ratings), pairs.dates))


def records_in(store: Store) -> list[Records]:
    """A store's ratings, and then its marks if it has any."""

    def records(sheet: Sheet) -> Records:
        rows = sheet.rows(Axis.USER)
        users = rows.owners().view(np.uint32)
        return Records(store.users, store.items, users, *rows[1:], sheet.values, sheet.dates)

    if store.marks is None:
        return [records(store.sheet)]
    marks = records(store.marks)
    codes = marks.values.astype(np.uint16)[marks.codes]
    return [records(store.sheet), marks._replace(codes=codes, values=np.empty(0))]


def joined(parts: list[Records]) -> Records:
    """Records end to end, under one set of IDs and values. The list is emptied, to save memory."""
    (user_ids, user_numbers), (item_ids, item_numbers) = (
        _united([part[axis] for part in parts]) for axis in Axis
    )
    values = coded(np.concatenate([part.values for part in parts]))[1]
    end = sum(len(part.codes) for part in parts)
    users, items, codes = (
        np.empty(end, np.uint32),
        np.empty(end, np.uint32),
        np.empty(end, np.uint16),
    )
    dates = np.empty(end, np.uint32) if any(part.dates is not None for part in parts) else None
    while parts:
        part = parts.pop()
        run = slice(end - len(part.codes), end)
        recoded = np.append(
            np.searchsorted(values, part.values), len(values) + np.arange(len(Mark))
        )
        renumber(part.users, user_numbers[part.user_ids], users[run])
        renumber(part.items, item_numbers[part.item_ids], items[run])
        renumber(part.codes, recoded.astype(np.uint32), codes[run])
        if dates is not None:
            dates[run] = NO_DATE if part.dates is None else part.dates
        end = run.start
    return Records(user_ids, item_ids, users, items, codes, values, dates)


def _united(all_ids: list[Any]) -> tuple[Ids, dict[Ids, Ints]]:
    """The union of sets of IDs, and each set's numbers in it."""
    distinct = list(dict.fromkeys(all_ids))
    if len(distinct) == 1:
        return distinct[0], {distinct[0]: np.arange(len(distinct[0]), dtype=np.uint32)}
    union = Ids.of(pl.concat([ids.text for ids in distinct]))
    return union, {ids: union.numbers(ids.text).view(np.uint32) for ids in distinct}


@kernel
def renumber(old: Ints, numbers: Ints, new: Ints) -> None:
    """`new[:] = numbers[old]`, without a 64-bit copy of `old`."""
    for i in range(len(old)):
        new[i] = numbers[old[i]]


def build(records: Records) -> Store:
    """Of a repeated pair the latest by date stays, and among equals the last given."""
    by_user, dates = _ordered(records)
    latest = np.ones(len(by_user.numbers), bool)
    repeats = _drop_repeats(by_user, np.empty(0, np.uint32) if dates is None else dates, latest)
    if repeats:
        note(f"{repeats:,} repeated pair{'s' * (repeats > 1)}: kept the latest rating of each")
    is_mark = by_user.codes >= len(records.values)

    def sheet(rows: Rows, kept: Any, values: Floats) -> MemorySheet:
        if kept.all():
            return MemorySheet(rows, len(records.item_ids), values, _if_any(dates))
        kept_dates = None if dates is None else dates[kept]
        return MemorySheet(rows.keep(kept), len(records.item_ids), values, _if_any(kept_dates))

    marks = None
    if (latest & is_mark).any():
        recoded = by_user._replace(codes=by_user.codes - np.uint16(len(records.values)))
        marks = sheet(recoded, latest & is_mark, np.array(list(Mark), float))
    ratings = sheet(by_user, latest & ~is_mark, records.values)
    return Store(records.user_ids, records.item_ids, ratings, marks)


def _if_any(dates: Ints | None) -> Ints | None:
    return None if dates is None or dates.min(initial=NO_DATE) == NO_DATE else dates


def _ordered(records: Records) -> tuple[Rows, Ints | None]:
    """By user, item and order given: a counting sort by item, and then a transposition."""
    with task("sorting", 3) as advance:
        sizes = np.zeros(len(records.item_ids), np.int64)
        tally(records.items, sizes)
        starts, order = starts_of(sizes), np.empty(len(records.items), np.uint32)
        _place(records.items, starts.copy(), order)
        by_item = Rows(starts, _taken(records.users, order), np.empty(0, np.uint16))
        advance()
        starts, items, order = by_item.transpose(len(records.user_ids), order)
        del by_item
        advance()
        dates = None if records.dates is None else _taken(records.dates, order)
        return Rows(starts, items, _taken(records.codes, order)), dates


def _taken(array: Ints, order: Ints) -> Ints:
    """`array[order]`, on threads and without a 64-bit copy of the whole order."""
    taken = np.empty(len(order), array.dtype)
    parallel(
        lambda run: array.take(order[run], out=taken[run], mode="clip"), chunks(len(order), 1 << 17)
    )
    return taken


@kernel
def _place(keys: Ints, cursors: Ints, order: Ints) -> None:
    for i in range(len(keys)):
        order[cursors[keys[i]]] = i
        cursors[keys[i]] += 1


@kernel
def _drop_repeats(rows: Rows, dates: Ints, latest: Any) -> int:
    repeats = 0
    for user in range(len(rows.starts) - 1):
        best = rows.starts[user]
        for entry in range(best + 1, rows.starts[user + 1]):
            if rows.numbers[entry] != rows.numbers[best]:
                best = entry
                continue
            repeats += 1
            if len(dates) and dates[entry] < dates[best] < NO_DATE:
                latest[entry] = False
            else:
                latest[best], best = False, entry
    return repeats
