"""The grid that turns ratings into the integer levels of their slices."""

from typing import NamedTuple

import numpy as np

from ptree.arrays import Floats, Ints
from ptree.errors import InputError

MOST_LEVELS = 1 << 16

_TOLERANCE = 1e-6  # of a step: what printing and parsing a decimal may leave


def off_grid() -> InputError:
    return InputError(
        f"the ratings lie on no grid of up to {MOST_LEVELS:,} evenly spaced levels: "
        "round them with --round STEP, such as --round 0.01"
    )


class Scale(NamedTuple):
    """rating = offset + step · level, for levels from 0 to `top`."""

    offset: float
    step: float
    top: int

    @classmethod
    def of(cls, values: Floats) -> "Scale":
        """The coarsest grid through distinct, ascending ratings."""
        if len(values) < 2:
            return cls(float(values[0]) if len(values) else 0.0, 1.0, 0)
        span = values[-1] - values[0]
        shares = (values - values[0]) / span
        tops = np.arange(len(values) - 1, MOST_LEVELS)
        while len(tops):
            levels = shares * tops[0]
            missed = np.abs(levels - np.rint(levels)) > _TOLERANCE
            if not missed.any():
                if np.diff(np.rint(levels)).min() == 0:
                    break
                return cls(float(values[0]), float(f"{span / tops[0]:.15g}"), int(tops[0]))
            # One rating that this grid misses rules out most other grids too.
            places = shares[missed.argmax()] * tops
            tops = tops[np.abs(places - np.rint(places)) <= _TOLERANCE]
        raise off_grid()

    @property
    def width(self) -> int:
        """The number of bit slices."""
        return self.top.bit_length()

    def levels(self, ratings: Floats) -> Ints:
        return np.rint((ratings - self.offset) / self.step).astype(np.uint16)
