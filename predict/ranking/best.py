"""The best few of many scores, for one block of users at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from ptree.arrays import Bools, Floats, Ints
from ptree.errors import InputError
from ptree.predict.models.shortlists import best_of_each, ranked
from ptree.predict.ranking.audience import Audience
from ptree.runtime.jit import kernel
from ptree.runtime.progress import task
from ptree.runtime.threads import chunks, parallel, thread_count, use_threads
from ptree.store.rows import ABSENT, Rows, row
from ptree.store.store import Store

Result = TypeVar("Result")

_SCORES_A_BLOCK = 1 << 22
_USERS_SHARING = 1536  # more would gain little
_BLOCKS_A_THREAD = 8  # of results, held until the caller takes them


class Best(NamedTuple):
    """A row for each list, best first. Equal scores go by number."""

    numbers: Ints  # `ABSENT` after the end of a short list
    scores: Floats

    @classmethod
    def of(cls, starts: Ints, scores: Floats, top: int, lowest: float) -> "Best":
        chosen = ranked(best_of_each(starts, scores, top, lowest))
        is_filled = np.arange(top) < np.diff(chosen.starts)[:, None]
        best = cls(np.full(is_filled.shape, ABSENT), np.full(is_filled.shape, -np.inf))
        best.numbers[is_filled], best.scores[is_filled] = chosen.tags, chosen.keys
        return best


def in_blocks(
    store: Store,
    users: Ints,
    work: Callable[[Audience], Result],
    threads: int | None = None,
    shares_work: bool = False,
) -> Iterator[Result]:
    """`work` of each block of users in turn, with only a few blocks' scores in memory.

    Where users share work, blocks are larger and go one at a time, each on all the threads.
    """
    size = max(_SCORES_A_BLOCK // len(store.items), 1)
    blocks = chunks(
        len(users), int(np.clip(_USERS_SHARING, size, 4 * size)) if shares_work else size
    )
    together = 1 if shares_work else _BLOCKS_A_THREAD * (threads or thread_count())
    # The first block goes alone, so that whatever a model derives on first use is derived once.
    later = chunks(len(blocks) - 1, together)
    with task("ranking", len(users)) as advance:

        def run(block: slice) -> Result:
            result = work(Audience.of(store, users[block]))
            advance(block.stop - block.start)
            return result

        for batch in [blocks[:1], *(blocks[1:][run] for run in later)]:
            with use_threads(threads):
                results = parallel(run, batch)
            yield from results


def best_unseen(scores: Floats, audience: Audience, allowed: Bools, top: int) -> Best:
    """The best allowed items that each member has neither rated nor refused.

    The scores are overwritten.
    """
    if top < 1:
        raise InputError(f"a list must have at least 1 item, not {top}")
    scores = np.require(scores, requirements=["C", "W"])
    _strike_out(scores, audience.rated, audience.unwanted, np.flatnonzero(~allowed))
    if np.isnan(scores.max(initial=0)):
        raise InputError("the model gave a score that is not a number: check its settings")
    starts = np.arange(len(scores) + 1) * len(allowed)
    return Best.of(starts, scores.reshape(-1), min(top, len(allowed)), float(np.finfo(float).min))


def best_entries(starts: Ints, scores: Floats, top: int) -> Best:
    """The positions, within each run of scores, of its greatest positive ones."""
    return Best.of(starts, scores, top, float(np.finfo(float).tiny))


@kernel
def _strike_out(scores: Floats, rated: Rows, unwanted: Rows, barred: Ints) -> None:
    for user in range(len(scores)):
        for rows in (rated, unwanted):
            for item in row(rows, user)[0]:
                scores[user, item] = -np.inf
        for item in barred:
            scores[user, item] = -np.inf
