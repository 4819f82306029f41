"""What a user may say about how to read a file."""

import math
import re
from dataclasses import dataclass
from typing import Any

from ptree.errors import InputError
from ptree.readers.choice import Choice, Columns
from ptree.readers.dates import check_order
from ptree.store.store import Store

_NUMBER = r"\s*([+-]?(?:\d+(?:\.\d+)?|\.\d+))\s*"


@dataclass(frozen=True)
class Options:
    choice: Choice | None = None
    is_grid: bool = False
    scale: tuple[float, float] | None = None
    unrated: float | str | None = None  # a number, or a word such as NA
    zeros_are_settled: bool = False  # the user has said what stands for no rating
    step: float | None = None
    date_order: str | None = None
    clicks: bool = False

    @classmethod
    def of(
        cls,
        columns: Columns | None = None,
        scale: Any = None,
        unrated: Any = None,
        round: float | None = None,
        date_order: str | None = None,
        clicks: bool = False,
    ) -> "Options":
        check_order(date_order)
        if round is not None and not 0 < round < math.inf:
            raise InputError(f"--round takes a step above 0, such as 0.5, and not {round}")
        is_said = unrated is not None
        is_grid = isinstance(columns, str) and columns.strip().lower() == "grid"
        choice = None if columns is None or is_grid else Choice.of(columns)
        return cls(
            choice, is_grid, _range(scale), _unrated(unrated), is_said, round, date_order, clicks
        )

    @property
    def names(self) -> list[str]:
        """The words of `--columns`, by which a header is known even if the rows are all text."""
        return [w for w in self.choice.words.values() if not w.isdecimal()] if self.choice else []

    def would_change(self, store: Store) -> bool:
        """Whether a store has to be read again, rating by rating."""
        is_rescaled = self.scale not in (None, store.declared_range)
        is_recoded = self.step is not None or self.unrated is not None
        return is_rescaled or is_recoded or self.clicks > store.clicks


def _range(scale: Any) -> tuple[float, float] | None:
    if scale is None:
        return None
    text = ":".join(map(str, scale)) if isinstance(scale, tuple | list) else str(scale)
    ends = re.fullmatch(rf"{_NUMBER}(?:\.\.|[:,-]|to){_NUMBER}", text)
    if ends is None or float(ends[1]) >= float(ends[2]):
        raise InputError(f"--scale takes the lowest and highest rating, as in 1..5, not {scale!r}")
    return float(ends[1]), float(ends[2])


def _unrated(value: Any) -> float | str | None:
    word = str(value).strip().lower()
    if word == "none":
        return None
    return float(word) if re.fullmatch(_NUMBER, word) else word
