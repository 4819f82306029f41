"""Dates are unsigned 32-bit seconds since 1970, in UTC."""

from typing import Any

import numpy as np

from ptree.arrays import Ints
from ptree.errors import InputError

NO_DATE = 2**32 - 1
SECONDS_A_DAY = 86_400


def as_dates(values: Any) -> Ints:
    """Dates from seconds since 1970, ISO text, or date objects. A missing one is `NO_DATE`."""
    given = np.atleast_1d(np.asarray(values))
    try:
        moments = given.astype("datetime64[s]")
    except (ValueError, TypeError) as error:
        raise InputError(f"cannot read the dates: {error}") from error
    seconds = np.where(np.isnat(moments), NO_DATE, moments.astype(np.int64))
    outside = (seconds < 0) | (seconds > NO_DATE)
    if outside.any():
        raise InputError(f"the date {given[outside.argmax()]} is not between 1970 and 2105")
    return seconds.astype(np.uint32)
