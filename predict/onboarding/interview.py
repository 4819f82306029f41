"""One new user's interview, under the user's own IDs."""

from typing import Any, NamedTuple

import polars as pl

from ptree.engines.kinds import EngineName
from ptree.errors import InputError
from ptree.predict.onboarding.questions import AdaptiveQuestions, Questions
from ptree.predict.ranking.names import item_name
from ptree.predict.ranking.newcomers import Answer, as_answers
from ptree.store.rows import Axis
from ptree.store.store import Store


class Question(NamedTuple):
    item: str
    title: str


class Interview:
    """Call `question` and `answer` in turn, and then `model.recommend(interview.answers)`."""

    def __init__(
        self, store: Store, adaptive: bool = True, engine: EngineName = EngineName.AUTO
    ) -> None:
        self._store, self._adaptive = store, adaptive
        self._questions = AdaptiveQuestions(store, engine) if adaptive else Questions(store)
        self._answers: dict[int, Answer] = {}

    def __repr__(self) -> str:
        return f"Interview({'adaptive' if self._adaptive else 'fixed'}, answers={self.answers})"

    @property
    def answers(self) -> dict[str, Answer]:
        return {self._store.items.text[item]: answer for item, answer in self._answers.items()}

    def question(self) -> Question | None:
        """The next item to ask about, or `None` once every item has been asked."""
        item = self._questions.after(self._answers)
        if item is None:
            return None
        return Question(self._store.items.text[item], item_name(self._store, item))

    def answer(self, item: Any, given: Any) -> None:
        """Take a rating, "not-seen" or "not-interested" for any item, or change an earlier one."""
        number = self._store.number(Axis.ITEM, item)
        [self._answers[number]] = as_answers(self._store, {item_name(self._store, number): given})


def fixed_list(store: Store, count: int = 20) -> pl.DataFrame:
    """The questions that serve everyone, with the two figures that choose them."""
    if count < 1:
        raise InputError(f"a list must have at least 1 question, not {count}")
    questions = Questions(store)
    items = questions.fixed[:count]
    table = store.titles[items].select("item", *["title"] * (store.catalog is not None))
    return table.with_columns(known=questions.chances[items], deviation=questions.deviations[items])
