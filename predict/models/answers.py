"""What a model says of a list of pairs."""

from collections.abc import Mapping
from typing import NamedTuple

from ptree.arrays import Bools, Floats


class Estimates(NamedTuple):
    """A model's own word on cells whose user and item both have ratings."""

    scores: Floats
    answered: Bools | None = None  # false where the score is only a fallback
    evidence: Floats | None = None  # a row of features for each cell that bear on its error
    funnel: Mapping[str, float] | None = None  # the mean number of members left at each step


class Answers(NamedTuple):
    predictions: Floats  # clipped, and never NaN
    has_user: Bools
    has_item: Bools
    estimates: Estimates  # of the pairs that have both

    @property
    def answered(self) -> Bools:
        """Where the model itself answered, without falling back."""
        answered = self.has_user & self.has_item
        if self.estimates.answered is not None:
            answered[answered.copy()] = self.estimates.answered
        return answered
