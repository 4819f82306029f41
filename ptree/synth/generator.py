"""Ratings of Netflix's shape at any size."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ptree.arrays import Floats, Ints
from ptree.errors import InputError
from ptree.runtime.progress import task
from ptree.runtime.threads import chunks, parallel
from ptree.store.dates import SECONDS_A_DAY, latest_entries
from ptree.store.ids import Ids
from ptree.store.pairs import Pairs
from ptree.store.rows import Rows, blank_rows
from ptree.store.scale import MOST_LEVELS
from ptree.store.sheet import MemorySheet
from ptree.store.store import Store
from ptree.synth.catalog import catalog_for
from ptree.synth.choices import OPEN, choose, urns_for
from ptree.synth.effects import NOISE, Effects, plant
from ptree.synth.shape import item_counts, shape_of, user_counts

_STAR_SHARES = np.array([4.6, 10.1, 28.7, 33.6, 23.1])
_IDS_A_USER = 2_649_429 / 480_189
_PROBE_SHARE = 1_408_395 / 100_480_507
_LAST_RATINGS = 9
_MOST_SKEW = 3.0


class Synthetic(NamedTuple):
    store: Store  # with a catalogue
    probe: Pairs  # by item, as Netflix's is; its ratings are in the store too
    effects: Effects


def synthesize(
    ratings: int,
    *,
    users: int | None = None,
    items: int | None = None,
    levels: int = 5,
    skew: float = 1.0,
    seed: int = 0,
) -> Synthetic:
    """Exactly this many ratings, from 1 to `levels`. Every user and every item has at least one.

    `skew` is the power on Netflix's counts per user and per item: 0 makes them all alike.
    """
    _check(levels, skew, seed)
    ratings = int(ratings)
    users, items = shape_of(ratings, users, items)
    random = np.random.default_rng(seed)
    user_sizes = random.permutation(user_counts(ratings, users, items, skew))
    item_sizes = random.permutation(item_counts(ratings, users, items, skew))
    effects = plant(user_sizes, item_sizes, random)
    rows = blank_rows(user_sizes)
    rows.numbers[:] = OPEN
    rows.numbers[random.choice(ratings, items, replace=False)] = np.arange(items)
    scores, dates, latest = _rate(rows, effects, item_sizes, seed)
    _grade(scores, levels, rows.codes)
    user_ids = np.sort(random.choice(int(users * _IDS_A_USER), users, replace=False)) + 1
    ids = [Ids(pl.Series(numbers).cast(pl.String)) for numbers in (user_ids, np.arange(items) + 1)]
    sheet = MemorySheet(rows, items, np.arange(1.0, levels + 1), dates)
    store = Store(
        ids[0], ids[1], sheet, catalog=catalog_for(ids[1].text, effects.item_factors, random)
    )
    size = min(len(latest), int(np.ceil(_PROBE_SHARE * ratings)))
    probe = random.choice(latest, size, replace=False)
    probe = probe[np.lexsort((probe, rows.numbers[probe]))]
    return Synthetic(store, replace(store.pairs(probe), in_blocks=True), effects)


def _check(levels: int, skew: float, seed: int) -> None:
    if not 2 <= levels <= MOST_LEVELS:
        raise InputError(f"the number of levels must be from 2 to {MOST_LEVELS:,}, not {levels}")
    if not 0 <= skew <= _MOST_SKEW:
        raise InputError(f"the skew must be from 0 to {_MOST_SKEW:g}, not {skew}")
    if seed < 0:
        raise InputError(f"the seed must not be negative, but is {seed}")


def _rate(rows: Rows, effects: Effects, item_sizes: Ints, seed: int) -> tuple[Floats, Ints, Ints]:
    """Choose the rows' items. Returns each entry's score and date, and the users' last entries."""
    urns = urns_for(effects, rows.sizes, item_sizes)
    scores, dates = np.empty(len(rows.numbers), np.float32), np.empty_like(rows.numbers)
    visit_counts = np.diff(effects.day_starts)

    def rate(run: slice) -> Ints:
        random, part = np.random.default_rng([seed, 1, run.start]), rows.part(run)
        entries = rows.entries(run)
        choose(part, effects.user_groups[run], urns, int(random.integers(2**63)))
        users = part.owners().astype(np.int64) + run.start
        visits = effects.day_starts[users] + random.integers(visit_counts[users])
        noise = NOISE * random.standard_normal(len(users), np.float32)
        scores[entries] = effects.scores(users, part.numbers.astype(np.int64), visits) + noise
        dates[entries] = effects.days[visits] * SECONDS_A_DAY
        advance(len(users))
        return entries.start + latest_entries(part, dates[entries], _LAST_RATINGS, random)

    with task("generating", len(scores)) as advance:
        return scores, dates, np.concatenate(parallel(rate, rows.tasks()))


def _grade(scores: Floats, levels: int, codes: Ints) -> None:
    """Cut the scores where Netflix's shares of stars fall, spread over any number of levels."""
    below = np.append(0, np.cumsum(_STAR_SHARES)) / _STAR_SHARES.sum()
    shares = np.interp(np.arange(1, levels) / levels, np.linspace(0, 1, len(below)), below)
    sample = np.sort(scores[:: len(scores) // 1_000_000 + 1])
    cuts = sample[(shares * len(sample)).astype(int)]

    def grade(run: slice) -> None:
        codes[run] = np.searchsorted(cuts, scores[run], "right")

    parallel(grade, chunks(len(scores), 1 << 20))
