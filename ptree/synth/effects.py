"""The planted effects, and the score that they give a rating before noise."""

from dataclasses import dataclass

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.store.rows import starts_of

FIRST_DAY = 10_906  # 1999-11-11, in days since 1970
LAST_DAY = 13_148  # 2005-12-31
FACTORS = 8
NOISE = 0.72

_TASTE_GROUPS = 32
_DRIFT_POWER = 0.4


@dataclass(frozen=True, repr=False)
class Effects:
    """By user and item number, in stars on a scale of five. Days count from 1970.

    score = user bias + item bias + user factors · item factors + the day's bias
          + user drift · sign(t − t_u)·|t − t_u|^0.4 + item drift · (t, scaled to −1…1)
    """

    user_biases: Floats
    item_biases: Floats
    user_factors: Floats
    item_factors: Floats
    user_drifts: Floats
    item_drifts: Floats
    mean_days: Floats  # t_u
    day_starts: Ints  # user u's part of the next two is `day_starts[u]:day_starts[u + 1]`
    days: Ints  # those on which a user may rate, ascending
    day_biases: Floats
    user_groups: Ints  # users of one group have like factors, and choose like items
    group_tastes: Floats  # a group chooses an item more often, the larger tastes · item factors

    def __repr__(self) -> str:
        return f"Effects({', '.join(self.__dataclass_fields__)})"

    def scores(self, users: Ints, items: Ints, visits: Ints) -> Floats:
        """The noiseless scores of ratings given on `days[visits]`."""
        days = self.days[visits].astype(np.float32)
        away = days - self.mean_days[users]
        era = (2 * days - (FIRST_DAY + LAST_DAY)) / (LAST_DAY - FIRST_DAY)
        user_factors, item_factors = (
            self.user_factors.take(users, 0),
            self.item_factors.take(items, 0),
        )
        return (
            self.user_biases[users]
            + self.item_biases[items]
            + np.einsum("ij,ij->i", user_factors, item_factors)
            + self.day_biases[visits]
            + self.user_drifts[users] * np.copysign(np.abs(away) ** _DRIFT_POWER, away)
            + self.item_drifts[items] * era
        )


def plant(user_sizes: Ints, item_sizes: Ints, random: np.random.Generator) -> Effects:
    def normal(spread: float, *shape: int) -> Floats:
        return spread * random.standard_normal(shape, np.float32)

    users, items = len(user_sizes), len(item_sizes)
    tastes, groups = normal(1, _TASTE_GROUPS, FACTORS), random.integers(_TASTE_GROUPS, size=users)
    tastes -= tastes.mean(axis=0)
    strengths = np.linspace(0.22, 0.1, FACTORS, dtype=np.float32)
    popularity = np.log(item_sizes, dtype=np.float32)
    popularity = (popularity - popularity.mean()) / (popularity.std() + 1e-6)
    day_starts, days = _visits(user_sizes, random)
    return Effects(
        user_biases=normal(0.43, users),
        item_biases=normal(0.47, items) + 0.18 * popularity,
        user_factors=0.8 * tastes[groups] + normal(0.6, users, FACTORS),
        item_factors=normal(1, items, FACTORS) * strengths,
        user_drifts=normal(0.015, users),
        item_drifts=normal(0.15, items),
        mean_days=(
            np.add.reduceat(days, day_starts[:-1], dtype=float) / np.diff(day_starts)
        ).astype(np.float32),
        day_starts=day_starts,
        days=days,
        day_biases=normal(0.2, len(days)),
        user_groups=groups,
        group_tastes=tastes,
    )


def _visits(sizes: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Each user's distinct days. Most users join late, as the service grows."""
    period = LAST_DAY - FIRST_DAY + 1
    counts = np.minimum(np.ceil(0.72 * sizes**0.78), period // 2).astype(np.int64)
    spare = ((period - counts) * random.beta(1, 2.5, len(sizes))).astype(np.int64)
    starts = starts_of(counts)
    steps = (np.arange(starts[-1]) - np.repeat(starts[:-1], counts)).astype(np.int32)
    idle = (steps + random.random(len(steps), np.float32)) * np.repeat(spare / counts, counts)
    firsts = (LAST_DAY + 1 - counts - spare).astype(np.int32)
    return starts, np.repeat(firsts, counts) + steps + idle.astype(np.int32)
