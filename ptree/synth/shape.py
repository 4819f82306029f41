"""How many users and items there are, and how many ratings each has."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.errors import InputError

# Ratings, users and items. Sizes between these are interpolated, on logarithmic axes.
_SHAPES = np.array(
    [
        (1, 1, 1),
        (1_000, 80, 80),
        (100_000, 943, 1_682),
        (1_000_000, 6_040, 3_706),
        (10_000_000, 69_878, 10_677),
        (100_000_000, 480_189, 17_770),
        (100_480_507, 480_189, 17_770),
        (4_000_000_000, 15_000_000, 60_000),
    ]
)
# Normal scores, and the ratings of a member there. The least, the median, p90, p99 and the
# greatest are Netflix's; the knots between are set so that the mean and the sum of squares are too.
_USER_PROFILE = (
    (-4.6, -2.33, -1.28, 0, 0.67, 1.28, 2.33, 3.1, 4.6),
    (1, 3, 19, 96, 259, 541, 1_390, 2_500, 17_653),
)
_ITEM_PROFILE = (
    (-3.9, -2.33, -0.67, 0, 0.67, 1.28, 1.64, 2.33, 2.9, 3.9),
    (3, 67, 192, 561, 2_668, 12_304, 29_000, 97_128, 155_000, 232_944),
)
_MOST_ITEMS_RATED = 17_653 / 17_770
_MOST_USERS_RATING = 232_944 / 480_189
_LOG_RANGE = 100  # how far below 1 the factor on the weights is looked for


def shape_of(ratings: int, users: int | None, items: int | None) -> tuple[int, int]:
    """The numbers of users and items, with whichever is not given chosen to suit."""
    if not 1 <= ratings <= _SHAPES[-1, 0]:
        raise InputError(f"the number of ratings must be from 1 to {_SHAPES[-1, 0]:,}")
    if min(1 if given is None else given for given in (users, items)) < 1:
        raise InputError("there must be at least one user and one item")
    logs = np.log(_SHAPES)
    usual = [round(np.exp(np.interp(np.log(ratings), logs[:, 0], logs[:, k]))) for k in (1, 2)]
    users = users or min(ratings, max(usual[0], 4 * ratings // items if items else 0))
    items = items or min(ratings, max(usual[1], 4 * ratings // users))
    if not max(users, items) <= ratings <= users * items:
        raise InputError(
            f"{users:,} users and {items:,} items take from {max(users, items):,} "
            f"to {users * items:,} ratings, and not {ratings:,}"
        )
    return users, items


def user_counts(ratings: int, users: int, items: int, skew: float) -> Ints:
    return _counts(_profile(*_USER_PROFILE, users) ** skew, ratings, items, _MOST_ITEMS_RATED)


def item_counts(ratings: int, users: int, items: int, skew: float) -> Ints:
    return _counts(_profile(*_ITEM_PROFILE, items) ** skew, ratings, users, _MOST_USERS_RATING)


def _profile(knots: Sequence[float], counts: Sequence[float], members: int) -> Floats:
    scores = np.linspace(-6, 6, 2_401)
    shares = [NormalDist().cdf(score) for score in scores]
    own_scores = np.interp((np.arange(members) + 0.5) / members, shares, scores)
    return np.exp(np.interp(own_scores, knots, np.log(counts)))


def _counts(weights: Floats, total: int, others: int, most_share: float) -> Ints:
    """Ascending whole numbers from 1 up that add to `total`, in proportion to the weights."""
    mean = total / len(weights)
    is_dense = mean > others / 8  # then Netflix's cap would leave too little room
    most = int(np.ceil(max(most_share * others, (mean + others) / 2 if is_dense else 0)))
    low, high = 0.0, np.log(most) - np.log(weights[0]) + _LOG_RANGE
    for _ in range(60):
        middle = (low + high) / 2
        is_short = np.clip(weights * np.exp(middle - _LOG_RANGE), 1, most).sum() < total
        low, high = (middle, high) if is_short else (low, middle)
    exact = np.clip(weights * np.exp(high - _LOG_RANGE), 1, most)
    counts = exact.astype(np.int64)
    counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
    return np.sort(counts)
