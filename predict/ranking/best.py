"""The best few of many scores, for one block of users at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from ptree.arrays import Bools, Floats, Ints
from ptree.errors import InputError
from ptree.predict.ranking.audience import Audience
from ptree.runtime.jit import inline, kernel
from ptree.runtime.progress import task
from ptree.runtime.threads import chunks, parallel, thread_count, use_threads
from ptree.store.rows import ABSENT, Rows, row
from ptree.store.store import Store

Result = TypeVar("Result")

_SCORES_A_BLOCK = 1 << 22
_BLOCKS_A_THREAD = 8  # of results, held until the caller takes them


class Best(NamedTuple):
    """A row for each list, best first. Equal scores go by number."""

    numbers: Ints  # `ABSENT` after the end of a short list
    scores: Floats

    @classmethod
    def blank(cls, lists: int, top: int) -> "Best":
        return cls(np.full((lists, top), ABSENT), np.full((lists, top), -np.inf))


def in_blocks(
    store: Store, users: Ints, work: Callable[[Audience], Result], threads: int | None = None
) -> Iterator[Result]:
    """`work` of each block of users in turn, with only a few blocks' scores in memory."""
    blocks = chunks(len(users), max(_SCORES_A_BLOCK // len(store.items), 1))
    # The first block goes alone, so that whatever a model derives on first use is derived once.
    later = chunks(len(blocks) - 1, _BLOCKS_A_THREAD * (threads or thread_count()))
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
    best = Best.blank(len(scores), min(top, len(allowed)))
    scores = np.require(scores, requirements=["C", "W"])
    if not _best_unseen(scores, audience.rated, audience.unwanted, allowed, best):
        raise InputError("the model gave a score that is not a number: check its settings")
    return best


def best_entries(starts: Ints, scores: Floats, top: int) -> Best:
    """The positions, within each run of scores, of its greatest positive ones."""
    best = Best.blank(len(starts) - 1, top)
    _best_entries(starts, scores, scores > 0, best)
    return best


@kernel
def _best_unseen(scores: Floats, rated: Rows, unwanted: Rows, allowed: Bools, best: Best) -> bool:
    are_numbers = True
    for user in range(len(scores)):
        for rows in (rated, unwanted):
            for item in row(rows, user)[0]:
                scores[user, item] = -np.inf
        are_numbers &= _select(scores[user], allowed, best.numbers[user], best.scores[user])
    return are_numbers


@kernel
def _best_entries(starts: Ints, scores: Floats, allowed: Bools, best: Best) -> None:
    for run in range(len(starts) - 1):
        entries = slice(starts[run], starts[run + 1])
        _select(scores[entries], allowed[entries], best.numbers[run], best.scores[run])


@inline
def _select(scores: Floats, allowed: Bools, numbers: Ints, kept: Floats) -> bool:
    """Pass the scores through a heap with the worst on top, then sort it. False on a NaN."""
    worst = kept[0]
    for number in range(len(scores)):
        if not scores[number] <= worst and allowed[number]:
            if np.isnan(scores[number]):
                return False
            _replace_top(numbers, kept, len(kept), number, np.float64(scores[number]))
            worst = kept[0]
    for last in range(len(kept) - 1, 0, -1):
        number, score = numbers[last], kept[last]
        numbers[last], kept[last] = numbers[0], kept[0]
        _replace_top(numbers, kept, last, number, score)
    return True


@inline
def _replace_top(numbers: Ints, kept: Floats, size: int, number: int, score: float) -> None:
    place = 0
    while 2 * place + 1 < size:
        left, right = 2 * place + 1, min(2 * place + 2, size - 1)
        child = right if _is_worse(kept[right], numbers[right], kept[left], numbers[left]) else left
        if not _is_worse(kept[child], numbers[child], score, number):
            break
        numbers[place], kept[place], place = numbers[child], kept[child], child
    numbers[place], kept[place] = number, score


@inline
def _is_worse(score: float, number: int, other_score: float, other_number: int) -> bool:
    return score < other_score or (score == other_score and number > other_number)
