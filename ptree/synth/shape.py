"""How many users and items there are, and how many ratings each has."""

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
# Ratings per member by normal score, from Netflix's least to its greatest. The median, p90 and
# p99 (scores 0, 1.28 and 2.33) are Netflix's; the knots between are set so that the mean and the
# sum of squares are too.
USER_PROFILE = {
    -4.6: 1,
    -2.33: 3,
    -1.28: 19,
    0: 96,
    0.67: 259,
    1.28: 541,
    2.33: 1_390,
    3.1: 2_500,
    4.6: 17_653,
}
ITEM_PROFILE = {
    -3.9: 3,
    -2.33: 67,
    -0.67: 192,
    0: 561,
    0.67: 2_668,
    1.28: 12_304,
    1.64: 29_000,
    2.33: 97_128,
    2.9: 155_000,
    3.9: 232_944,
}
_MOST_ITEMS_RATED = 17_653 / 17_770
_MOST_USERS_RATING = 232_944 / 480_189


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
    return _counts(_profile(USER_PROFILE, users) ** skew, ratings, items, _MOST_ITEMS_RATED)


def item_counts(ratings: int, users: int, items: int, skew: float) -> Ints:
    return _counts(_profile(ITEM_PROFILE, items) ** skew, ratings, users, _MOST_USERS_RATING)


def _profile(knots: dict[float, int], members: int) -> Floats:
    scores = np.linspace(-6, 6, 2_401)
    shares = [NormalDist().cdf(score) for score in scores]
    own_scores = np.interp((np.arange(members) + 0.5) / members, shares, scores)
    return np.exp(np.interp(own_scores, list(knots), np.log(list(knots.values()))))


def _counts(weights: Floats, total: int, others: int, most_share: float) -> Ints:
    """Ascending whole numbers from 1 up that add to `total`, in proportion to the weights."""
    mean = total / len(weights)
    most = min(
        others, int(np.ceil(max(most_share * others, (mean + others) / 2 * (mean > others / 8))))
    )
    low, high = 0.0, np.log(most) - np.log(weights[0]) + 100
    for _ in range(60):
        middle = (low + high) / 2
        is_short = np.clip(weights * np.exp(middle - 100), 1, most).sum() < total
        low, high = (middle, high) if is_short else (low, middle)
    exact = np.clip(weights * np.exp(high - 100), 1, most)
    counts = exact.astype(np.int64)
    counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
    return np.sort(counts)
